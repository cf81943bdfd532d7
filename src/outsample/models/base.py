"""What our regressors share: reading X, y and the weights as scikit-learn expects."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from outsample.data import as_matrix, require_numbers
from outsample.errors import InputError
from outsample.numerics.arrays import Floats, Sample


class Regressor(RegressorMixin, BaseEstimator):
    """Subclasses see only finite doubles, in `_fit` and `_predict`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to the rows of X. A row of weight 0 takes no part."""
        self._fit(self._read(X, y, sample_weight).weighted_rows())
        return self

    def predict(self, X: Any) -> Floats:
        """Return one prediction for each row of X."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)
        return self._predict(as_matrix(X))

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Sample:
        require_numbers(X)
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, y_numeric=True)
        return Sample(as_matrix(X), y.astype(np.float64), read_fit_weights(sample_weight, len(y)))

    def _fit(self, sample: Sample) -> None:
        raise NotImplementedError

    def _predict(self, X: Floats) -> Floats:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def read_fit_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise InputError(f"sample_weight has the shape {weights.shape}; it must be ({n_rows},).")
    if weights.min() < 0 or not weights.any():
        raise InputError("sample_weight must hold no negative weight, and not be all zero.")
    return weights


def is_count(value: Any, least: int = 0) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def is_number(value: Any, least: float = 0.0) -> bool:
    return isinstance(value, Real) and least <= float(value) < np.inf


def require_count(name: str, value: Any, least: int = 0) -> int:
    if not is_count(value, least):
        raise InputError(f"{name}={value!r} must be a whole number, {least} or more.")
    return int(value)
