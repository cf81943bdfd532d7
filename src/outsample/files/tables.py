"""Read a table from a file."""

import warnings
from pathlib import Path

import pandas as pd

from outsample.errors import InputError, listing


def read_table(path: Path) -> pd.DataFrame:
    """Read a comma-separated UTF-8 file whose first line names the columns."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("error", pd.errors.ParserWarning)
            frame = pd.read_csv(path, index_col=False, low_memory=False)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, pd.errors.ParserWarning) as error:
        raise InputError(
            f"Cannot read {path} as CSV: {str(error).strip()} "
            "Save it as comma-separated UTF-8, with the column names in the first line."
        ) from error
    if frame.shape[1] < 2:
        raise InputError(
            f"{path} has only the column {listing(map(repr, frame.columns))}. "
            "Save it with commas between the columns."
        )
    return frame


def require_one_kind(frame: pd.DataFrame) -> None:
    """Refuse a column of numbers with a stray word, which would otherwise pass for categories."""
    for name, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        counts = column.value_counts()
        is_word = pd.to_numeric(counts.index.to_series().astype(str), errors="coerce").isna()
        if 0 < counts[is_word].sum() < counts.sum() / 2 and is_word.sum() < (~is_word).sum() / 2:
            row = int(column.isin(counts.index[is_word]).to_numpy().argmax())
            raise InputError(
                f"Column {name!r} holds numbers, but its row {row} (counting from 0) is "
                f"{column.iloc[row]!r}. Correct the cell, or empty it if the value is missing."
            )
