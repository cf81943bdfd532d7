"""The penalised loss of a generalised linear model, for many weightings of the rows at once.

A fold, a left-out row and a bootstrap resample are each a row of weights. Coefficients have the
shape (problems, outputs * columns), and ``penalties`` (problems, columns).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack

from outsample.numerics.arrays import Floats
from outsample.numerics.blas import one_thread_unless_large
from outsample.numerics.blocks import row_blocks
from outsample.numerics.families import Family

SINGULAR = 1e-11
LARGE = 40


@dataclass(frozen=True)
class Glm:
    """``columns``, of order 1, has the shape (columns, rows), and ``y`` (outputs, rows)."""

    columns: Floats
    y: Floats
    family: Family

    @property
    def size(self) -> int:
        """The number of coefficients."""
        return len(self.y) * len(self.columns)

    @cached_property
    def reach(self) -> float:
        """The most that a step of length 1 can move a predictor."""
        return float(np.sqrt(np.einsum("ji,ji->i", self.columns, self.columns).max()))

    @cached_property
    def _coupling(self) -> Floats:
        # Of three or more classes, each has penalised slopes, and the log odds are differences.
        outputs = len(self.y)
        return np.asarray(np.eye(outputs) - (outputs > 1) / (outputs + 1))

    def predictors(self, coefficients: Floats, columns: Floats) -> Floats:
        flat = coefficients.reshape(-1, len(columns)) @ columns
        return flat.reshape(*coefficients.shape[:-1], len(self.y), -1)

    def means(self, coefficients: Floats) -> Floats:
        return self.family.mean(self.predictors(coefficients, self.columns))

    def evaluate(
        self, weights: Floats, penalties: Floats, coefficients: Floats, with_values: bool
    ) -> tuple[Floats, Floats]:
        """Return the gradients and, if asked, the values. One row of coefficients serves all."""
        width = len(self.columns)
        by_output = coefficients.reshape(len(coefficients), -1, width)
        gradients = (self._coupling @ by_output) * penalties[:, None]
        values = (gradients * by_output).sum(axis=(1, 2)) / 2
        for rows in row_blocks(self.y.shape[1], 3 * len(weights) * len(self.y), 256):
            columns, y, w = self.columns[:, rows], self.y[:, rows], weights[:, rows]
            predictors = self.predictors(coefficients, columns)
            errors = self.family.mean(predictors)
            if with_values:
                losses = self.family.cumulant(predictors, errors)
                losses = losses - np.einsum("bmi,mi->bi", predictors, y)
                values += np.einsum("bi,bi->b", w, losses)
            errors -= y
            room = predictors if len(predictors) == len(w) else None
            weighted = np.multiply(errors, w[:, None], out=room).reshape(-1, w.shape[1])
            gradients += (weighted @ columns.T).reshape(gradients.shape)
        return gradients.reshape(len(weights), -1), values

    def hessians(self, weights: Floats, means: Floats, columns: Floats | None = None) -> Floats:
        """Return the loss's Hessians. ``columns`` may give each problem some rows of its own."""
        columns = self.columns[None] if columns is None else columns
        n_problems, n_rows = weights.shape
        means, columns = (np.broadcast_to(a, (n_problems, *a.shape[1:])) for a in (means, columns))
        hessians = np.zeros((n_problems, self.size, self.size))
        for rows in row_blocks(n_rows, self.size, 2 * self.size):
            for some in row_blocks(n_problems, self.size * (rows.stop - rows.start), 1):
                hessians[some] += self._hessians(
                    weights[some, None, rows], means[some, :, rows], columns[some, None, :, rows]
                )
        return hessians

    def _hessians(self, weights: Floats, means: Floats, columns: Floats) -> Floats:
        def squared(roots: Floats) -> Floats:
            return np.asarray(roots @ roots.swapaxes(-1, -2))

        within = squared(columns * np.sqrt(weights * self.family.variance(means))[:, :, None])
        n_problems, outputs, width, _ = within.shape
        if outputs == 1:
            return within[:, 0]
        # Two classes' indicators have the covariance -p q.
        roots = (columns * (np.sqrt(weights) * means)[:, :, None]).reshape(
            n_problems, self.size, -1
        )
        hessians, each = -squared(roots), np.arange(outputs)
        hessians.reshape(-1, outputs, width, outputs, width)[:, each, :, each] = within.swapaxes(
            0, 1
        )
        return hessians

    def inverses(self, hessians: Floats, penalties: Floats) -> Floats:
        """Invert each penalised Hessian; NaN for one that is singular to working precision."""
        (outputs, width), diagonal = (len(self.y), len(self.columns)), np.arange(self.size)
        scale = hessians[:, diagonal, diagonal].max(axis=1)
        usable = np.isfinite(scale) & (scale > 0)
        systems = np.where(usable[:, None, None], hessians, np.eye(self.size))
        systems[:, diagonal, diagonal] += 1e-3 * SINGULAR * np.where(usable, scale, 0)[:, None]
        blocks, each = systems.reshape(-1, outputs, width, outputs, width), diagonal[:width]
        blocks[:, :, each, :, each] += penalties.T[:, :, None, None] * self._coupling
        inverses = np.linalg.inv(systems) if self.size < LARGE else _by_cholesky(systems)
        largest = np.abs(inverses[:, diagonal, diagonal]).max(axis=1)
        inverses[~(usable & (largest * scale < 1 / SINGULAR))] = np.nan
        return inverses

    def trace(self, inverse: Floats, penalties: Floats) -> float:
        """Return the smoother's trace: the number of coefficients, less what the penalty takes."""
        blocks = inverse.reshape(2 * (len(self.y), len(self.columns)))
        return float(self.size - np.einsum("ajbj,ab,j->", blocks, self._coupling, penalties))


def _by_cholesky(systems: Floats) -> Floats:
    """Invert in place, in a third of the operations of NumPy's inverse."""
    with one_thread_unless_large(systems.shape[1]):
        for system in systems:
            lower, failed = lapack.dpotrf(system.T, lower=True, overwrite_a=True)
            half = np.nan * lower if failed else lapack.dpotri(lower, True, overwrite_c=True)[0]
            system[:] = half + half.T
            system.flat[:: len(system) + 1] /= 2
    return systems
