"""Read the columns of any kind of X, one at a time."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.data import Features
from outsample.numerics.arrays import Indices


def column_of(X: Features, name: Any, rows: Indices) -> np.ndarray:
    """Return numbers as floats, and anything else as whole-number codes of its levels."""
    if sparse.issparse(X):
        return np.asarray(X[rows, [name]], dtype=np.float64).ravel()
    values = X[name].iloc[rows] if isinstance(X, pd.DataFrame) else X[rows, name]
    if values.dtype.kind in "biuf":
        return np.asarray(values, dtype=np.float64)
    # As text, even lists and other cells that cannot be hashed have levels.
    return pd.factorize(values.astype(str), use_na_sentinel=False)[0]


def is_text(values: np.ndarray) -> bool:
    return values.dtype.kind == "i"


def some_rows(n_rows: int, most: int) -> Indices:
    """Return at most ``most`` rows in a random order, the same on every call."""
    return np.random.default_rng(0).choice(n_rows, min(n_rows, most), replace=False)
