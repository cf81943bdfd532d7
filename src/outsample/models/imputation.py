"""The step that ``missing="impute"`` puts before a model."""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from outsample.data import text_columns
from outsample.inputs import read_features


class FillMissing(TransformerMixin, BaseEstimator):
    """Fill each gap with the training rows' mean, or for text their most frequent value.

    Unlike `SimpleImputer` it treats both kinds of column and keeps a frame a frame, which
    formulas and column transformers need.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = _as_frame(X)
        text = set(text_columns(frame))
        self.values_ = {
            name: column.mode().iloc[0] if name in text else column.mean()
            for name, column in frame.items()
            if column.notna().any()
        }
        self.values_ |= {name: 0.0 for name in frame if name not in self.values_.keys() | text}
        return self

    def transform(self, X: Any) -> Any:
        filled = _as_frame(X).fillna(self.values_)
        return filled if hasattr(X, "columns") else filled.to_numpy(dtype=np.float64)


def _as_frame(X: Any) -> pd.DataFrame:
    X = read_features(X)
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X)
