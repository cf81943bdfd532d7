"""The rows that every candidate sees."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import compress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.errors import InputError, listing
from outsample.numerics.arrays import Floats, Indices, Mask, Sample, require_small_if_sparse

Features: TypeAlias = Any
"""A two-dimensional array, a CSR matrix or a pandas frame."""

MOST_DENSITY = 0.06
FEWEST_SPARSE_COLUMNS = 20
MOST_CROSSED_COLUMNS = 5000


@dataclass(frozen=True)
class Data:
    """Checked inputs. ``rows`` gives each row's position in what the user passed."""

    X: Features
    y: Floats
    rows: Indices
    weights: Floats | None = None
    groups: Indices | None = None
    terms: Indices | None = None
    """For columns made by a formula, the term that each belongs to."""
    classes: Any = None
    """For a classification, the sorted labels; ``y`` then holds places in this array."""
    is_resample: bool = False
    """Whether the groups are only the copies of each row in a bootstrap resample."""

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices) -> "Data":
        return replace(
            self,
            X=take_rows(self.X, rows),
            y=self.y[rows],
            rows=self.rows[rows],
            weights=None if self.weights is None else self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
        )

    @property
    def w(self) -> Floats:
        """The weights, or ones."""
        return np.ones(len(self)) if self.weights is None else self.weights

    @property
    def units(self) -> Indices:
        """Number the things that splits and resamples keep whole: the groups, or else the rows."""
        if self.groups is None:
            return np.arange(len(self))
        return np.unique(self.groups, return_inverse=True)[1]

    def resample(self, counts: Indices) -> "Data":
        """Take each row as often as its count says."""
        return self.take(np.repeat(np.arange(len(self)), counts))

    def with_response(self, y: Floats) -> "Data":
        return replace(self, y=y)

    def as_drawn(self) -> "Data":
        """Make each row a group, so that its copies in a resample stay together in any split."""
        return replace(self, groups=self.units, is_resample=self.groups is None)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    @property
    def labels(self) -> Any:
        """The response as estimators are to see it, in an array of their own."""
        return self.y.copy() if self.classes is None else self.classes[self.y.astype(np.intp)]

    @property
    def numbers(self) -> Floats:
        """The response as columns of numbers: itself, or each class's indicator."""
        y = self.y[:, None]
        return y if self.classes is None else (y == np.arange(self.n_classes)) * 1.0

    def no_predictions(self, *shape: int) -> Floats:
        """Return NaN in the form of predictions, which for classes have a further axis."""
        return np.full(shape if self.classes is None else (*shape, self.n_classes + 1), np.nan)

    def with_features(self, X: Features) -> "Data":
        return replace(self, X=X)

    def with_terms(self, terms: Indices | None) -> "Data":
        return replace(self, terms=terms)

    @cached_property
    def sample(self) -> Sample:
        """The rows as plain arrays, for the kernels."""
        return Sample(as_matrix(self.X), self.y, self.weights)

    @cached_property
    def lean_sample(self) -> Sample:
        """Like `sample`, for linear fits: a tall sparse X stays sparse where that is quicker."""
        if not stays_sparse(self.X):
            return self.sample
        return Sample(lean_matrix(self.X), self.y, self.weights)

    @property
    def n_weighted(self) -> int:
        """The number of rows that count: those of weight 0 do not."""
        return len(self) if self.weights is None else int(np.count_nonzero(self.weights))

    def mean(self, values: Floats) -> float:
        """Average one value per row, by the weights."""
        return weighted_mean(values, self.weights)


def with_labels(probabilities: Floats, by: Floats | None = None) -> Floats:
    """Return predictions of classes: each one's probability and, last, the predicted class.

    That is the first class with the largest probability, or value of ``by``, rounding aside.
    """
    scores = probabilities if by is None else by
    by_class = np.moveaxis(scores, -1, 0)  # NumPy is slow to reduce along a short last axis
    least = reduce(np.maximum, by_class) - 1e-12
    predictions = np.empty((*least.shape, len(by_class) + 1))
    labels, is_later = 0 * least, np.ones(least.shape, dtype=bool)
    for code, each in enumerate(by_class):
        predictions[..., code] = probabilities[..., code]
        is_later &= each < least
        labels += is_later
    predictions[..., -1] = labels
    return predictions


def are_finite(predictions: Floats) -> Mask:
    """Mark the entries along the first axis that are wholly finite."""
    return np.asarray(np.isfinite(predictions).reshape(len(predictions), -1).all(axis=1))


def weighted_mean(values: Floats, weights: Floats | None) -> float:
    if weights is None:
        return float(values.sum() / len(values))
    return float(np.einsum("i,i->", values, weights) / weights.sum())


def take_rows(X: Features, rows: Indices) -> Features:
    """Return a copy of some rows."""
    return X.take(rows, axis=0) if isinstance(X, pd.DataFrame) else X[rows]


def stack_rows(parts: list[Features]) -> Features:
    if isinstance(parts[0], pd.DataFrame):
        return pd.concat(parts, ignore_index=True)
    return sparse.vstack(parts).tocsr() if sparse.issparse(parts[0]) else np.concatenate(parts)


def columns_of(X: Features) -> list[Any]:
    """Return a frame's names, or an array's positions."""
    if isinstance(X, pd.DataFrame):
        return list(X.columns.tolist())
    return list(range(X.shape[1])) if X.ndim == 2 else []


def columns_where(X: Features, test: Callable[[Any], bool]) -> list[Any]:
    """Return the names of a frame's columns whose dtype passes a test."""
    if not isinstance(X, pd.DataFrame):
        return []
    passed = list(map(test, X.dtypes.tolist()))
    return list(compress(columns_of(X), passed)) if any(passed) else []


def text_columns(X: Features) -> list[Any]:
    """Return the names of a frame's columns that are not numbers."""
    return columns_where(X, lambda dtype: dtype.kind not in "biuf")


def as_matrix(X: Features) -> Floats:
    """Return dense numbers, without a copy where there is no need for one."""
    if sparse.issparse(X):
        require_small_if_sparse(X)
        X = X.toarray()
    if isinstance(X, pd.DataFrame):
        require_numbers(X)
        return X.to_numpy(dtype=np.float64)
    matrix = np.asarray(X)
    return matrix if matrix.dtype.kind == "f" else matrix.astype(np.float64)


def is_thin(X: Features) -> bool:
    """Tell whether X is sparse, and enough so that products are quicker in that form."""
    if not sparse.issparse(X) or X.shape[1] < FEWEST_SPARSE_COLUMNS:
        return False
    return bool(X.nnz <= MOST_DENSITY * X.shape[0] * X.shape[1])


def stays_sparse(X: Features) -> bool:
    """Tell whether linear fits can work from the cross-products of a sparse X."""
    return is_thin(X) and X.shape[1] < min(X.shape[0], MOST_CROSSED_COLUMNS)


def lean_matrix(X: Features) -> Floats:
    """Like `as_matrix`, for linear functions, which take a sparse X as it is."""
    matrix: Floats = sparse.csr_array(X, dtype=np.float64) if sparse.issparse(X) else as_matrix(X)
    return matrix


def require_numbers(X: Features) -> None:
    if names := text_columns(X):
        raise InputError(
            f"X has text or dates in {listing(map(repr, names))}, and this model takes only "
            'numbers. Give a formula such as "y ~ .", wrap the model as Formula("y ~ .", model), '
            "or encode those columns in a pipeline."
        )


def widened(X: Features) -> Features:
    """Return X with its floats in double precision, which is what every route computes in."""
    if isinstance(X, pd.DataFrame):
        narrow = columns_where(X, lambda dtype: dtype.kind == "f" and dtype.itemsize < 8)
        return X.astype(dict.fromkeys(narrow, np.float64)) if narrow else X
    return X.astype(np.float64) if X.dtype in (np.float32, np.float16) else X


def own_copy(X: Features) -> Features:
    """Return features that an estimator may overwrite, as those with ``copy=False`` do."""
    return X.copy(order="K") if isinstance(X, np.ndarray) else X.copy()
