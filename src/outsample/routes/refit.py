"""The route that takes any estimator: fit it, and ask it."""

from typing import Any

import numpy as np
from sklearn.base import clone

from outsample.data import Data, Features, own_copy, require_numbers, widened
from outsample.errors import InputError
from outsample.models.fitting import fit_model
from outsample.numerics.arrays import Floats, Indices
from outsample.routes.path import Path


class Refit(Path):
    """One estimator, fitted for real. ``estimator`` itself stays unfitted."""

    def __init__(self, estimator: Any, data: Data, widen: bool = False) -> None:
        super().__init__(data, 1)
        self.widen = widen
        self.estimator = clone(estimator, safe=False)
        try:
            fit_model(self.estimator, data.with_features(self._own_copy(data.X)))
        except (TypeError, ValueError) as error:
            if "could not convert string" in str(error):
                require_numbers(data.X)
            raise

    def predict(self, X: Features) -> Floats:
        predicted = np.asarray(self.estimator.predict(self._own_copy(X)), dtype=np.float64)
        if predicted.size != X.shape[0]:
            raise InputError(
                f"predict returned the shape {predicted.shape} for {X.shape[0]} rows; "
                "it must give one value per row."
            )
        return predicted.reshape(1, -1)

    def df(self) -> Floats:
        return np.array([self._attribute("df_", np.nan)], dtype=np.float64)

    def chosen_columns(self, candidate: int) -> Indices | None:
        support = self._attribute("support_", None)
        return None if support is None else np.flatnonzero(support)

    def _own_copy(self, X: Features) -> Features:
        return own_copy(widened(X) if self.widen else X)

    def _attribute(self, attribute: str, default: Any) -> Any:
        """Read an attribute whose meaning is known only for our own estimators."""
        is_ours = type(self.estimator).__module__.startswith("outsample.")
        return getattr(self.estimator, attribute, default) if is_ours else default
