"""Which of a file's columns are features, and in what form."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from itertools import compress

import pandas as pd

from outsample.errors import InputError, listing, suggestion
from outsample.files.layout import clean_name
from outsample.files.sheet import Sheet
from outsample.inputs import names_an_identifier

UNNAMED = re.compile(r"Unnamed: \d+(\.\d+)?|\.\.\.1|X(\.\d)?|__index_level_0__")
ROW_NUMBER = re.compile(r"(?i)index|level_0|row ?\.?(names?|number|no)?|no\.?|nr\.?|#|obs")
DAY = r"\d{4}-\d\d(-\d\d)?|\d{1,4}[-/.]\d\d?[-/.]\d{1,4}"
MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
DATE = rf"(?i)({DAY}|\d\d?[- ]{MONTH}[-, ]+\d+|{MONTH} \d\d?,? \d+)([T, ]+\d\d?:\d\d.*)?"
DATE_NAME = re.compile(r"(?i)(^|[\s_.])(date|datum|timestamp)$")
GENOTYPE = r"(?i)((.)\2)+"  # AA, Aa and aa differ
ROWS_LOOKED_AT = 2000
FEWEST_LEVELS_OF_A_LABEL = 10
MOST_LEVELS = 500


def find_column(option: str, name: str, columns: Iterable[str]) -> str:
    """Return the column of that name, in whatever letter case and spacing."""
    known, wanted = list(columns), clean_name(name)
    found: list[str] = []
    for fold in (str, str.casefold, lambda text: re.sub(r"[\s_.-]+", " ", text.casefold())):
        found = found or [column for column in known if fold(column) == fold(wanted)]
    if len(found) > 1:
        raise InputError(f"{option} {name!r} could mean {listing(map(repr, found))}. Say which.")
    if not found:
        raise InputError(f"{option} {name!r} is not in the file. {suggestion(name, known)}")
    return found[0]


class Unused(StrEnum):
    """Why a column is no feature, in the words of a report."""

    EMPTY = "mostly empty"
    DATES = "dates"
    CONSTANT = "constant"
    ROW_NUMBERS = "row numbers"
    IDENTIFIER = "an identifier"
    FREE_TEXT = "text with too many different values"


def why_left_out(name: str, column: pd.Series, is_first: bool) -> Unused | None:
    """Say why a column is no feature unless it is asked for by name."""
    some = column.head(ROWS_LOOKED_AT).dropna()
    if column.isna().mean() > 0.5:
        return Unused.EMPTY
    if is_date(some) or (DATE_NAME.search(name) and some.dtype.kind in "iuf"):
        return Unused.DATES
    if some.nunique() < 2 and column.nunique() < 2:
        return Unused.CONSTANT
    counts_up = some.dtype.kind in "iuf" and some.is_unique and not (some % 1).any()
    is_unnamed = UNNAMED.fullmatch(name) and (name[0] != "X" or some.is_monotonic_increasing)
    if counts_up and (is_unnamed or ROW_NUMBER.fullmatch(name)) and (is_first or name[0] != "X"):
        return Unused.ROW_NUMBERS
    if names_an_identifier(name):
        return Unused.IDENTIFIER
    if some.dtype.kind not in "biuf":
        n_levels, n_rows = column.nunique(), column.count()
        if n_levels > min(max(n_rows / 2, FEWEST_LEVELS_OF_A_LABEL), MOST_LEVELS, n_rows - 1):
            return Unused.FREE_TEXT
    return None


def is_date(column: pd.Series) -> bool:
    some = column.head(ROWS_LOOKED_AT).dropna()
    if some.dtype.kind in "biufM":
        return bool(some.dtype.kind == "M")
    return bool(some.astype("str").str.fullmatch(DATE).mean() > 0.9)


def usable(sheet: Sheet, names: Sequence[str], categorical: Sequence[str]) -> pd.DataFrame:
    """Return these columns as models take them: numbers or text, and dates as days since 1970."""
    frame = sheet.frame[list(names)]
    for name, column in frame.items():
        if name in categorical:
            is_whole = column.dtype.kind == "f" and not (column.dropna() % 1).any()
            frame[name] = (column.astype("Int64") if is_whole else column).astype("str")
        elif name in sheet.faults:
            raise InputError(sheet.faults[name])
        elif is_date(column):
            frame[name] = _in_days(column, sheet)
        elif column.dtype.kind == "f" and (infinite := column.abs() == float("inf")).any():
            raise InputError(
                f"Column {name!r} is infinite in {sheet.place(infinite.idxmax())}. Correct the "
                "cell, or empty it if the value is missing."
            )
        elif column.dtype == "str":
            frame[name] = _one_spelling(column, sheet, column)
    return frame


def like(sheet: Sheet, names: Sequence[str], model: pd.DataFrame) -> pd.DataFrame:
    """Return these columns under the names of ``model``'s, and of the same kinds."""
    is_text = [dtype.kind not in "biuf" for dtype in model.dtypes]
    frame = usable(sheet, names, list(compress(names, is_text)))
    for name, column in frame.loc[:, [not each for each in is_text]].items():
        if column.dtype.kind not in "biuf" and column.notna().any():
            place, cell = sheet.place(column.first_valid_index()), column.dropna().iloc[0]
            raise InputError(f"Column {name!r} should hold numbers, but {place} has {cell!r}.")
        frame[name] = column if column.dtype.kind in "biuf" else float("nan")
    for name, known in compress(zip(names, model, strict=True), is_text):
        frame[name] = _one_spelling(frame[name], sheet, model[known].astype("str"))
    return frame.set_axis(model.columns, axis=1)


def _in_days(column: pd.Series, sheet: Sheet) -> pd.Series:
    dates = pd.to_datetime(column, format="ISO8601", errors="coerce", utc=True)
    if (unread := dates.isna() & column.notna()).any():
        raise InputError(
            f"Column {column.name!r} has {column[unread].iloc[0]!r} in "
            f"{sheet.place(unread.idxmax())}, where the order of day and month may be in doubt. "
            "Write dates as 2024-01-31, or name the column in --categorical."
        )
    return (dates - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)


def _one_spelling(column: pd.Series, sheet: Sheet, known: pd.Series) -> pd.Series:
    """Merge levels that differ only as typing does, under the commonest spelling in ``known``."""
    levels = pd.Series([*known.value_counts().index, *column.dropna().unique()], dtype="str")
    keys = levels.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True).str.rstrip(".")
    if not all(re.fullmatch(GENOTYPE, level) for level in levels):
        keys = keys.str.casefold()
    usual = levels.groupby(keys).transform("first")
    if not (changes := dict(zip(levels[levels != usual], usual[levels != usual], strict=True))):
        return column
    told = listing(f"{old!r} as {new!r}" for old, new in changes.items())
    sheet.notes.append(f"In column {column.name!r}, read {told}.")
    return column.replace(changes)
