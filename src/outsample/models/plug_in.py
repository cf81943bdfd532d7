"""A classifier from any regressor."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags, check_array, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from outsample.data import Data, with_labels
from outsample.models.base import read_fit_weights
from outsample.models.fitting import fit_model
from outsample.numerics.arrays import Floats


def from_indicators(fits: Floats) -> Floats:
    """Turn each class's fitted indicator, along the last axis, into probabilities and a label."""
    shares = np.clip(fits, 0, 1)
    totals = shares.sum(axis=-1, keepdims=True)
    shares = np.where(
        totals > 0, shares / np.where(totals > 0, totals, 1), shares + 1 / fits.shape[-1]
    )
    return with_labels(shares, by=fits)


class PlugIn(ClassifierMixin, BaseEstimator):
    """Regress each class's 0/1 indicator, and predict the class whose fit is largest.

    A tie goes to the first class in sorted order. The probabilities are the fits, cut to
    between 0 and 1 and rescaled to sum to 1.

    Parameters
    ----------
    regressor : estimator
        In `assess`, its route becomes the classifier's.

    Attributes
    ----------
    classes_ : ndarray
    regressors_ : list
        One fitted regressor for each class.
    """

    def __init__(self, regressor: Any) -> None:
        self.regressor = regressor

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, terms: Any = None
    ) -> Self:
        """Fit the regressors. The other arguments go to those that take them."""
        y = column_or_1d(validate_data(self, X, y, skip_check_array=True)[1], warn=True)
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = read_fit_weights(sample_weight, len(y))
        self.regressors_ = [clone(self.regressor) for _ in self.classes_]
        for code, regressor in enumerate(self.regressors_):
            fit_model(
                regressor, Data(X, (codes == code) * 1.0, np.arange(len(y)), weights, groups, terms)
            )
        return self

    def predict(self, X: Any) -> Any:
        """Return the class of each row."""
        codes = self._predict(X)[:, -1].astype(int)
        return self.classes_[codes]

    def predict_proba(self, X: Any) -> Floats:
        """Return the probability of each class for each row."""
        return self._predict(X)[:, :-1]

    def _predict(self, X: Any) -> Floats:
        check_is_fitted(self)
        return from_indicators(np.column_stack([each.predict(X) for each in self.regressors_]))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.regressor).input_tags
        return tags
