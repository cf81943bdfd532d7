"""The array types and small values that every kernel takes."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from outsample.errors import InputError

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]

EPS = float(np.finfo(np.float64).eps)
MOST_CELLS_TO_DENSIFY = 50_000_000


def require_small_if_sparse(X: Any) -> None:
    if sparse.issparse(X) and X.shape[0] * X.shape[1] > MOST_CELLS_TO_DENSIFY:
        raise InputError(
            f"X is sparse and too large ({X.shape[0]:,} x {X.shape[1]:,}) to make dense. "
            "Use an estimator that takes sparse input, such as Ridge."
        )


def dense(X: Any) -> Floats:
    return np.asarray(X.toarray() if sparse.issparse(X) else X)


def shifted(X: Any, origin: Floats) -> Any:
    """Return ``X - origin``. A sparse X stays so, since most of its columns' origins are 0."""
    if not sparse.issparse(X):
        return X - origin
    return X - sparse.csr_array(origin[None])[np.zeros(X.shape[0], np.intp)] if origin.any() else X


def rows_by_label(labels: Indices) -> list[Indices]:
    """Return the rows of each label that is present, in the labels' order."""
    order = np.argsort(labels, kind="stable")
    return list(np.split(order, np.flatnonzero(np.diff(labels[order])) + 1))


@dataclass(frozen=True)
class Sample:
    """Rows to fit. ``X`` may have any numeric dtype: kernels widen it a block at a time.

    Linear fits to more rows than columns also take it as a CSR array.
    """

    X: Floats
    y: Floats
    weights: Floats | None = None

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices | Mask | slice) -> "Sample":
        weights = None if self.weights is None else self.weights[rows]
        return Sample(self.X[rows], self.y[rows], weights)

    def with_columns(self, X: Floats) -> "Sample":
        return Sample(X, self.y, self.weights)

    @cached_property
    def w(self) -> Floats:
        """The weights, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    def weighted_rows(self) -> "Sample":
        """Leave out the rows of weight 0, which take no part in a fit."""
        return self if self.weights is None or self.weights.all() else self.take(self.weights > 0)


@dataclass(frozen=True)
class Folds:
    """The held-out rows of every fold, end to end.

    Fold ``i`` holds ``rows[starts[i]:starts[i + 1]]``. A "position" indexes ``rows``, and
    so also any array of held-out predictions.
    """

    rows: Indices
    starts: Indices

    @staticmethod
    def of_single_rows(n_rows: int) -> "Folds":
        return Folds(np.arange(n_rows), np.arange(n_rows + 1))

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> Indices:
        return np.diff(self.starts)

    def positions(self, fold: int) -> slice:
        return slice(int(self.starts[fold]), int(self.starts[fold + 1]))

    def test(self, fold: int) -> Indices:
        return self.rows[self.positions(fold)]

    def fold_of_position(self) -> Indices:
        return np.repeat(np.arange(len(self)), self.sizes)

    def equal_sized(self, most_rows: int) -> Iterator[Indices]:
        """Yield positions shaped (folds, size), so that small folds are solved in stacks."""
        sizes = self.sizes
        for size in np.unique(sizes):
            starts = self.starts[:-1][sizes == size]
            step = max(1, most_rows // int(size))
            for first in range(0, len(starts), step):
                yield starts[first : first + step, None] + np.arange(size)
