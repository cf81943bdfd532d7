"""A formula as an estimator. formulaic is imported on first use."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import InputTags, Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from outsample.data import Data, Features
from outsample.errors import InputError
from outsample.inputs import read_features
from outsample.models.base import read_fit_weights
from outsample.models.design import FormulaDesign, column_names, formula_frame, read_formula
from outsample.models.fitting import final_estimator, fit_model
from outsample.models.linear import LeastSquares
from outsample.numerics.arrays import Floats

if TYPE_CHECKING:
    from outsample.models.terms import Terms


def response_of(terms: "Terms", X: Features) -> pd.Series:
    """Evaluate a formula's left side."""
    from outsample.models.encoding import evaluate

    if terms.response is None:
        raise InputError(f"The formula {terms.text!r} has no left side. Add one, or pass y.")
    names = terms.response_columns(column_names(X))
    if names == [terms.response_name] and names[0] in getattr(X, "columns", ()):
        return pd.Series(X[names[0]])
    return pd.Series(evaluate(terms.response[0].factors[0], formula_frame(X, names)))


def _estimator_has(method: str) -> Any:
    return available_if(lambda formula: hasattr(formula.estimator, method))


class Formula(BaseEstimator):
    """An estimator fitted to the columns that a formula makes from a data frame.

    Text columns become indicators. A level that training lacked gets the frequency-weighted
    mean of the other levels' effects. A formula may call Python, so never take one from an
    untrusted source.

    Parameters
    ----------
    formula : str
        In formulaic's syntax, such as ``"log(y) ~ a * site + poly(b, 3)"``.
    estimator : estimator, default LeastSquares()
        Its ``fit_intercept``, if it has one, is set to whether the formula has an intercept.

    Attributes
    ----------
    estimator_ : estimator
        The fitted estimator.
    columns_ : ndarray of str
        The names of the columns that it was fitted to.
    """

    def __init__(self, formula: str, estimator: Any = None) -> None:
        self.formula = formula
        self.estimator = estimator

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None) -> Self:
        """Fit to a frame. ``y``, if given, stands for the value of the formula's left side."""
        X = read_features(X)
        terms = read_formula(self.formula, X)
        y = np.asarray(response_of(terms, X) if y is None else y)
        weights = read_fit_weights(sample_weight, X.shape[0])
        self.design_ = FormulaDesign(self.formula)
        design = self.design_.fit_transform(X, y, weights)
        self.columns_ = self.design_.get_feature_names_out()
        self.estimator_ = estimator_for(terms, self.estimator)
        codes = None if groups is None else pd.factorize(np.asarray(groups), sort=True)[0]
        rows = Data(design, y, np.arange(len(y)), weights, codes, self.design_.terms())
        fit_model(self.estimator_, rows)
        return self

    def predict(self, X: Any) -> Any:
        """Predict the formula's left side for each row of a frame."""
        design = self._design(X)
        return self.estimator_.predict(design)

    @_estimator_has("predict_proba")
    def predict_proba(self, X: Any) -> Any:
        """Return the probability of each class for each row."""
        design = self._design(X)
        return self.estimator_.predict_proba(design)

    @_estimator_has("decision_function")
    def decision_function(self, X: Any) -> Any:
        """Return the estimator's score for each row."""
        design = self._design(X)
        return self.estimator_.decision_function(design)

    @property
    def classes_(self) -> Any:
        return self.estimator_.classes_

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return the estimator's own score: R², or for a classifier the accuracy."""
        design = self._design(X)
        y = response_of(self.design_.terms_, read_features(X)) if y is None else y
        return float(self.estimator_.score(design, y, sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Tags:
        inner = get_tags(LeastSquares() if self.estimator is None else self.estimator)
        return replace(inner, input_tags=InputTags(categorical=True, string=True))

    def _design(self, X: Any) -> Floats:
        check_is_fitted(self, "estimator_")
        return self.design_.transform(read_features(X))


def estimator_for(terms: "Terms", estimator: Any) -> Any:
    """Return a fresh estimator that has an intercept exactly when the formula has one."""
    fresh = LeastSquares() if estimator is None else clone(estimator)
    last = final_estimator(fresh)
    if hasattr(last, "fit_intercept"):
        last.fit_intercept = terms.has_intercept
    return fresh
