"""Fits as linear maps of the response, which serve any number of responses at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.blocks import BLOCK_CELLS, overlapped

TARGETS_PER_BLOCK = 256
ROWS_PER_BLOCK = 2048


@dataclass(frozen=True)
class Maps:
    """Candidate c takes y to ``left @ (gains[c] * (right.T @ y))``, and adds ``own * y``.

    Without ``right``, y goes straight to the gains.
    """

    left: Floats
    gains: Floats
    right: Floats | None
    own: float = 0.0

    @classmethod
    def of_matrix(cls, matrix: Floats) -> "Maps":
        return cls(matrix, np.ones((1, matrix.shape[1])), None)

    def with_mean(self, shares: Floats) -> "Maps":
        """Add the mean of y, weighted by ``shares``, to every value."""
        assert self.right is not None
        left, gains = (np.column_stack([a, np.ones(len(a))]) for a in (self.left, self.gains))
        return Maps(left, gains, np.column_stack([self.right, shares]))

    def residuals(self) -> "Maps":
        return Maps(self.left, -self.gains, self.right, own=1.0)

    def project(self, Y: Floats) -> Floats:
        return Y if self.right is None else self.right.T @ Y

    def apply(self, Y: Floats) -> Floats:
        """Map each column of Y. The result has the shape (candidates, rows, columns)."""
        assert not self.own
        return self.left @ (self.gains[:, :, None] * self.project(Y))

    def matrix(self, candidate: int) -> Floats:
        matrix = self.left * self.gains[candidate]
        matrix = matrix if self.right is None else matrix @ self.right.T
        if self.own:
            matrix[np.diag_indices(len(matrix))] += self.own
        return matrix

    def diagonal(self) -> Floats:
        assert self.right is not None
        return self.gains @ (self.left * self.right).T + self.own


def held_out_tasks(
    maps: Maps, Y: Floats, train: Indices, tests: Sequence[Indices], weights: Floats, sums: Floats
) -> list[Callable[[], None]]:
    """Return tasks that put weighted squared errors in ``sums``: (tests, candidates, targets).

    The maps take the ``train`` rows to the rows of all the ``tests``, end to end.
    """
    ends = np.cumsum([len(test) for test in tests])
    parts = [
        _Test.of(replace(maps, left=left), test, weights, Y.shape[1])
        for test, left in zip(tests, np.split(maps.left, ends[:-1]), strict=True)
    ]

    def fill(columns: slice) -> None:
        training = Y[train, columns].astype(np.float64, copy=False)
        projected = maps.project(training) if any(p.matrices is None for p in parts) else training
        for total, part in zip(sums[..., columns], parts, strict=True):
            observed = Y[part.rows, columns] * part.roots
            if part.basis is not None:
                within = part.basis.T @ observed
                total += _column_squares(observed - part.basis @ within)
                observed = within
            for candidate, gains in enumerate(maps.gains):
                if part.matrices is None:
                    errors = part.left @ (gains[:, None] * projected)
                else:
                    errors = part.matrices[candidate] @ training
                errors -= observed
                total[candidate] += _column_squares(errors)

    return _by_targets(fill, Y)


@dataclass(frozen=True)
class _Test:
    """Weighted maps to some rows, in the form that is quickest for so many targets.

    With many rows, all predictions lie in the small span of ``basis``, and the rest of y is an
    error that all candidates share. With a rank near the training rows', ``matrices`` are cheaper.
    """

    rows: Indices
    roots: Floats
    left: Floats
    basis: Floats | None = None
    matrices: list[Floats] | None = None

    @classmethod
    def of(cls, maps: Maps, rows: Indices, weights: Floats, n_targets: int) -> "_Test":
        roots, (size, rank) = np.sqrt(weights[rows])[:, None], maps.gains.shape
        test, n = (
            cls(rows, roots, maps.left * roots),
            rank if maps.right is None else len(maps.right),
        )
        if size * (len(rows) - rank) > 3 * len(rows) and n_targets > rank:
            basis, left = np.linalg.qr(test.left)
            return replace(test, left=left, basis=basis)
        stacked = size * len(rows)
        if stacked * n * (n_targets + rank) < rank * n_targets * (n + stacked):
            return replace(test, matrices=[maps.matrix(c) * roots for c in range(size)])
        return test


def loo_squares(residuals: Maps, Y: Floats, weights: Floats) -> Floats:
    """Return each candidate's weighted sum of squared leave-one-out errors, for each column."""
    shares = weights / np.square(residuals.diagonal())
    sums = np.zeros((len(shares), Y.shape[1]))

    def fill(columns: slice) -> None:
        block = np.ascontiguousarray(Y[:, columns], dtype=np.float64)
        projected, room = residuals.project(block), np.empty_like(block[:ROWS_PER_BLOCK])
        for candidate, gains in enumerate(residuals.gains):
            coefficients = gains[:, None] * projected
            for first in range(0, len(block), ROWS_PER_BLOCK):
                rows = slice(first, first + ROWS_PER_BLOCK)
                errors = np.matmul(residuals.left[rows], coefficients, out=room[: len(block[rows])])
                if residuals.own:
                    errors += block[rows]
                sums[candidate, columns] += shares[candidate, rows] @ np.square(errors, out=errors)

    overlapped([_by_targets(fill, Y)], is_worth_threads(Y))
    return sums


def nested_loo_squares(residuals: Maps, Y: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """For each row: its squared error, and the sum of those of leave-one-out among the others.

    With N the map from y to the leave-one-out errors e, the error of row j once row i has left
    too is ``(e[j] - N[j, i] e[i]) / (1 - N[i, j] N[j, i])``. Both results have the shape
    (rows, candidates, columns of Y).
    """
    outer, inner = np.empty((2, len(Y), len(residuals.gains), Y.shape[1]))
    with np.errstate(all="ignore"):
        for candidate, diagonal in enumerate(residuals.diagonal()):
            to_errors = residuals.matrix(candidate) / diagonal[:, None]
            errors, pulls = to_errors @ Y, to_errors.T
            slack = 1 - to_errors * pulls
            np.fill_diagonal(slack, np.inf)
            shares = weights / np.square(np.where(slack > 1e-6, slack, np.nan))
            own = errors * (shares * pulls**2).sum(axis=1)[:, None] - 2 * (shares * pulls) @ errors
            inner[:, candidate] = shares @ errors**2 + errors * own
            outer[:, candidate] = weights[:, None] * errors**2
    return outer, inner


def _column_squares(values: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", values, values))


def is_worth_threads(Y: Floats) -> bool:
    return bool(Y.shape[1] > 2 * TARGETS_PER_BLOCK and Y.size > BLOCK_CELLS)


def _by_targets(fill: Callable[[slice], None], Y: Floats) -> list[Callable[[], None]]:
    def quietly(first: int) -> None:
        with np.errstate(all="ignore"):  # an incomplete target spoils only its own column
            fill(slice(first, first + TARGETS_PER_BLOCK))

    return [partial(quietly, first) for first in range(0, Y.shape[1], TARGETS_PER_BLOCK)]
