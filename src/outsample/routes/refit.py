"""The route that takes any estimator: fit it, and ask it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.utils import get_tags

from outsample.data import Data, Features, own_copy, require_numbers, widened
from outsample.errors import InputError
from outsample.models.fitting import final_estimator, fit_model, fresh_copy, has_parts
from outsample.numerics.arrays import Floats, Indices
from outsample.routes.glm import TINY
from outsample.routes.path import Path


class Template:
    """Call it with rows to fit a copy of ``estimator``, which itself stays unfitted."""

    def __init__(self, estimator: Any, widen: bool = False) -> None:
        self.estimator, self.widen, self.has_parts = estimator, widen, has_parts(estimator)
        self.is_pairwise = (
            isinstance(estimator, BaseEstimator) and get_tags(estimator).input_tags.pairwise
        )
        self.has_valid_settings = False

    def __call__(self, data: Data) -> "Refit":
        fit = Refit(self, data)
        # Checking the same settings again in every fit takes a twentieth of a small tree's time.
        self.has_valid_settings |= not (self.has_parts or fit.has_one_class)
        return fit


class Refit(Path):
    """One estimator, fitted for real."""

    def __init__(self, template: Template, data: Data) -> None:
        super().__init__(data, 1)
        self.estimator, self.widen = fresh_copy(template.estimator), template.widen
        self.is_pairwise = template.is_pairwise
        # Estimators refuse a fold with one class, where all that can be predicted is that class.
        self.has_one_class = data.classes is not None and np.ptp(data.y) == 0
        try:
            if not self.has_one_class:
                rows = data.with_features(self._own_copy(data.X))
                fit_model(self.estimator, rows, is_checked=template.has_valid_settings)
        except (TypeError, ValueError) as error:
            if "could not convert string" in str(error):
                require_numbers(data.X)
            raise

    def predict(self, X: Features) -> Floats:
        if self.data.classes is not None:
            return self._predict_classes(X)[None]
        predicted = np.asarray(self.estimator.predict(self._own_copy(X)), dtype=np.float64)
        if predicted.size != X.shape[0]:
            raise InputError(
                f"predict returned the shape {predicted.shape} for {X.shape[0]} rows; "
                "it must give one value per row."
            )
        return predicted.reshape(1, -1)

    def _predict_classes(self, X: Features) -> Floats:
        """Where there are no probabilities, scores or 0s and 1s stand in for them in the AUC."""
        estimator, all_classes = self.estimator, pd.Index(self.data.classes)
        predictions = np.zeros((X.shape[0], len(all_classes) + 1))
        predictions[:, -1] = self.data.y[0]
        if not self.has_one_class:
            codes = all_classes.get_indexer(np.ravel(estimator.predict(self._own_copy(X))))
            predictions[:, -1] = np.where(codes < 0, np.nan, codes)
        scores = None if self.has_one_class else self._scores(X)
        if scores is None or scores.shape[1] != len(estimator.classes_):
            predictions[:, :-1] = predictions[:, -1:] == np.arange(len(all_classes))
        else:
            predictions[:, all_classes.get_indexer(estimator.classes_)] = scores
        return predictions

    def _scores(self, X: Features) -> Floats | None:
        estimator = self.estimator
        is_logistic = type(final_estimator(estimator)) is LogisticRegression
        has_decisions = hasattr(estimator, "decision_function")
        if hasattr(estimator, "predict_proba") and not (is_logistic and has_decisions):
            return np.asarray(estimator.predict_proba(self._own_copy(X)))
        if not has_decisions:
            return None
        scores = np.asarray(estimator.decision_function(self._own_copy(X)), dtype=np.float64)
        scores = np.column_stack([-scores / 2, scores / 2]) if scores.ndim == 1 else scores
        # predict_proba takes 1 - p, which rounds a small probability to 0.
        return np.maximum(softmax(scores, axis=1), TINY) if is_logistic else scores

    def df(self) -> Floats:
        return np.array([self._attribute("df_", np.nan)], dtype=np.float64)

    def chosen_columns(self, candidate: int) -> Indices | None:
        support = self._attribute("support_", None)
        return None if support is None else np.flatnonzero(support)

    def _own_copy(self, X: Features) -> Features:
        if self.is_pairwise:  # a precomputed kernel has a column for each row that was given
            return np.asarray(X)[:, self.data.rows]
        return own_copy(widened(X) if self.widen else X)

    def _attribute(self, attribute: str, default: Any) -> Any:
        """Read an attribute whose meaning is known only for our own estimators."""
        is_ours = type(self.estimator).__module__.startswith("outsample.")
        return getattr(self.estimator, attribute, default) if is_ours else default
