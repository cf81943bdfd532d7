"""Turn what users pass into arrays and frames, or say what is wrong with it."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.data import Features, columns_where, text_columns
from outsample.errors import InputError, counted, listing, suggestion
from outsample.numerics.arrays import Floats, Mask

FEWEST_COLUMNS_TO_SUM = 30


def names_an_identifier(name: Any) -> bool:
    """Tell whether a column's name is, or ends in, a word such as "id": ``user_id``, ``CaseID``."""
    words = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", str(name))
    return bool(words) and words[-1].casefold() in ("id", "uuid", "guid", "identifier")


def read_features(X: Any) -> Features:
    """Return a frame, a CSR matrix or a two-dimensional array. The input is never changed."""
    if hasattr(X, "get_columns"):  # polars, whose own conversion to pandas needs pyarrow
        if len(kinds := set(X.dtypes)) == 1 and kinds.pop().is_numeric():
            X = pd.DataFrame(X.to_numpy(), columns=X.columns, copy=False)
        else:
            X = {column.name: column.to_numpy() for column in X.get_columns()}
    if isinstance(X, Mapping | pd.Series) and not sparse.issparse(X):
        X = pd.DataFrame(X)
    if isinstance(X, pd.DataFrame):
        features = _read_frame(X)
    elif sparse.issparse(X):
        features = X.tocsr()
    else:
        features = _read_array(X)
    if features.shape[0] == 0:
        raise InputError("X has no rows.")
    return features


def _read_frame(X: pd.DataFrame) -> pd.DataFrame:
    if X.columns.has_duplicates:
        repeated = listing(map(repr, X.columns[X.columns.duplicated()].unique()))
        raise InputError(f"X has more than one column named {repeated}. Rename them.")
    X = X.infer_objects()
    nullable = columns_where(X, lambda kind: not isinstance(kind, np.dtype) and kind.kind in "biuf")
    return X.astype(dict.fromkeys(nullable, np.float64)) if nullable else X


def _read_array(X: Any) -> Features:
    try:
        array = np.ma.filled(X.astype(float), np.nan) if np.ma.isMaskedArray(X) else np.asarray(X)
    except ValueError as error:
        raise InputError("X has rows of different lengths; it must be a table.") from error
    if array.ndim not in (1, 2) or array.dtype.kind == "c":
        raise InputError(
            f"X must be a table of real numbers, with one row per observation; got a "
            f"{type(X).__name__} of shape {array.shape} and dtype {array.dtype}."
        )
    if array.dtype.kind in "OUS":
        # A column of documents must stay one-dimensional, as text vectorisers expect.
        return array.astype(object) if array.ndim == 1 else _read_frame(pd.DataFrame(array))
    return array[:, None] if array.ndim == 1 else array


def read_column(argument: str, value: Any, X: Features) -> pd.Series:
    """Return one value per row: ``value`` itself, or the column of X that it names."""
    if isinstance(value, str):
        if not isinstance(X, pd.DataFrame):
            raise InputError(
                f"{argument}={value!r} names a column, but X has no column names. "
                "Pass a data frame, or the values themselves."
            )
        if value not in X.columns:
            raise InputError(
                f"{argument}={value!r} is not a column of X. {suggestion(value, X.columns)}"
            )
        return X[value]
    if not isinstance(value, pd.Series):
        array = value if isinstance(value, np.ndarray) else np.asarray(value, dtype=object)
        array = np.asarray(array) if isinstance(array, np.matrix) else array
        if array.ndim == 2 and array.shape[1] == 1:
            array = array[:, 0]
        if array.ndim != 1:
            raise InputError(
                f"{argument} must have one value per row; got the shape {array.shape}."
            )
        value = pd.Series(array, copy=False)
    if len(value) != X.shape[0]:
        raise InputError(
            f"{argument} has {counted(len(value), 'value')} but X has "
            f"{counted(X.shape[0], 'row')}. Pass one value per row."
        )
    return pd.Series(value).infer_objects()


def read_numbers(argument: str, column: pd.Series, remedy: str = "") -> Floats:
    """Return a copy as floats, with NaN for what is missing. Infinities and text are refused."""
    if column.dtype.kind not in "biuf":
        numbers = pd.to_numeric(column.astype(object), errors="coerce")
        unreadable = np.flatnonzero(numbers.isna().to_numpy() & column.notna().to_numpy())
        if len(unreadable):
            row = unreadable[0]
            raise InputError(
                f"{argument} must be numbers, but row {row} is {column.iloc[row]!r}.{remedy}"
            )
        column = numbers
    values = column.to_numpy(dtype=np.float64, na_value=np.nan, copy=True)
    _refuse_infinities(argument, values)
    return values


def read_weights(column: pd.Series) -> Floats:
    weights = read_numbers("sample_weight", column)
    if (weights < 0).any():
        row = int(np.argmax(weights < 0))
        raise InputError(
            f"sample_weight is {weights[row]:g} in row {row}. Weights must be 0 or more."
        )
    return weights


def find_gaps(X: Features, columns: list[Any]) -> dict[Any, Mask]:
    """Return the missing cells of each of these columns that has any. Infinities are refused."""
    if isinstance(X, pd.DataFrame):
        # Column by column needs no copy, but is slow for many short ones.
        if text_columns(X) or len(columns) < X.shape[1] or len(X) > 20_000:
            gaps = {name: _gaps_in(name, X[name]) for name in _suspects(X, columns)}
            return {name: mask for name, mask in gaps.items() if mask.any()}
        X = X.to_numpy(dtype=np.float64)
    if X.dtype.kind != "f":
        return {}
    # One sum clears the usual case, without a mask as large as X.
    with np.errstate(invalid="ignore", over="ignore"):
        if np.isfinite(X.sum()):
            return {}
        suspects = np.flatnonzero(~np.isfinite(X.sum(axis=0)))
    names = columns if len(columns) == X.shape[1] else range(X.shape[1])
    gaps = {
        names[j]: _gaps_in(names[j], X[:, [j]].toarray()[:, 0] if sparse.issparse(X) else X[:, j])
        for j in suspects
        if names[j] in columns
    }
    return {name: mask for name, mask in gaps.items() if mask.any()}


def _suspects(X: pd.DataFrame, columns: list[Any]) -> list[Any]:
    """Clear many columns of numbers at once, by their sums."""
    if len(columns) < FEWEST_COLUMNS_TO_SUM:
        return columns
    with np.errstate(invalid="ignore", over="ignore"):
        sums = X.sum(numeric_only=True, skipna=False)
    cleared = set(sums.index[np.isfinite(sums.to_numpy(np.float64))].tolist())
    return [name for name in columns if name not in cleared]


def _gaps_in(name: Any, values: Any) -> Mask:
    if values.dtype.kind == "f":
        if np.isfinite(values := np.asarray(values)).all():
            return np.zeros(0, dtype=bool)
        _refuse_infinities(f"Column {name!r} of X", values)
    return np.asarray(pd.isna(values))


def _refuse_infinities(what: str, values: Floats) -> None:
    infinite = np.flatnonzero(np.isinf(values))
    if len(infinite):
        raise InputError(
            f"{what} is {values[infinite[0]]} in row {infinite[0]}. "
            "Correct the value, or replace it with NaN to treat it as missing."
        )
