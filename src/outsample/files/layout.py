"""Find the table among titles, blank rows, repeated headers and totals."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from statistics import median_low

import numpy as np
import pandas as pd

from outsample.errors import InputError
from outsample.files.cells import MISSING_NUMBER, PATTERNS
from outsample.files.sheet import Sheet

ROWS_LOOKED_AT = 200
MOST_FOOTER_ROWS = 20
NUMBER = re.compile("|".join(PATTERNS.values()))
SUMMARY = re.compile(r"(?i)((grand|sub) ?)?(totals?|sum|summe|gesamt|mean|average)\s*:?")
Rows = Sequence[Sequence[str]]


def find_header(rows: Rows) -> int:
    """Return the first of the fullest rows that come before any numbers."""
    filled = [_n_filled(row) for row in rows]
    if not any(filled):
        raise InputError("it is empty.")
    usual = median_low(sorted(filter(None, filled))[sum(map(bool, filled)) // 2 :])
    is_wide = [count > usual / 2 for count in filled]
    has_number = [any(NUMBER.fullmatch(cell.strip()) for cell in row) for row in rows]
    body = next((i for i in range(len(rows)) if is_wide[i] and has_number[i]), len(rows))
    above = [i for i in range(body) if is_wide[i]]
    names = [i for i in above if not rows[i][0].startswith("#")] or above
    if names:
        return min(names, key=lambda i: (-min(filled[i], usual), filled[i] > usual + 1))
    if not _could_name_columns(rows[body], rows[body + 1 :]):
        raise InputError(
            f"its line {body + 1} looks like data, not like the columns' names. Add a line of "
            f"names, or pass --skip {body} if these are the names."
        )
    return body


def _n_filled(row: Sequence[str]) -> int:
    """Count the cells, and with them a blank corner above row names."""
    count = sum(bool(cell.strip()) for cell in row)
    return count + (count > 1 and not row[0].strip())


def _could_name_columns(row: Sequence[str], below: Rows) -> bool:
    """Numbers can be names if they rise, as years do, or if a word heads a column of numbers."""
    is_number = [bool(NUMBER.fullmatch(cell.strip())) for cell in row]
    second = next((each for each in below if _n_filled(each)), row)
    if any(
        len(cell) and not own and NUMBER.fullmatch(under.strip())
        for cell, own, under in zip(row, is_number, second, strict=False)
    ):
        return True
    numbers = [cell.strip() for cell, own in zip(row, is_number, strict=True) if own]
    steps = set(np.diff([int(each) for each in numbers])) if all(map(str.isdigit, numbers)) else ()
    return len(steps) == 1 and min(steps) > 0


def tidy(body: pd.DataFrame, header: Sequence[str]) -> Sheet:
    """Name the columns of the rows below a header, and leave out the rows that are no data."""
    names = [clean_name(name) for name in header]
    sheet = Sheet(body)
    for column, cells in body.select_dtypes(exclude="number").items():
        body[column] = cells.mask(cells.astype("str").str.fullmatch(r"\s*"))
    _drop(sheet, _holds_nothing(body), "")
    names = _fit_names(sheet, names)
    texts = sheet.frame.select_dtypes(exclude=["number", "bool"]).astype("str")
    named = [column for column in sheet.frame if names[column]]
    if named and set(named) <= set(texts):
        repeats = np.all([texts[c].str.strip() == names[c] for c in named], axis=0)
        _drop(sheet, repeats, "repeats the header")
    _drop(sheet, _units(sheet.frame), "holds units")
    _drop(sheet, _footer(sheet.frame), "is a total or a note")
    kept = [c for c in sheet.frame if names[c] or sheet.frame[c].notna().any()]
    sheet.frame = sheet.frame[kept].set_axis(
        _distinct([names[c] for c in kept], kept, sheet), axis=1
    )
    return sheet


def clean_name(name: object) -> str:
    return unicodedata.normalize("NFC", " ".join(str(name).lstrip("\ufeff").split()))


def _holds_nothing(frame: pd.DataFrame) -> np.ndarray:
    empty = np.ones(len(frame), dtype=bool)
    for _, column in frame.items():
        if not (empty := empty & column.isna().to_numpy()).any():
            break
    return empty


def _drop(sheet: Sheet, rows: np.ndarray, why: str) -> None:
    if rows.any():
        places = sheet.frame.index[rows][:MOST_FOOTER_ROWS] if why else []
        sheet.notes += [
            f"{sheet.place(place).capitalize()} {why}, and was left out." for place in places
        ]
        sheet.frame = sheet.frame[~rows]


def _fit_names(sheet: Sheet, names: list[str]) -> list[str]:
    frame = sheet.frame
    beyond = frame.iloc[:, len(names) :].notna()
    if beyond.shape[1] == 1 and beyond.mean().item() > 0.5 and frame[0].is_unique:
        return ["", *names]  # R's write.table gives its row names no heading
    if beyond.any(axis=None):
        raise InputError(
            f"{sheet.place(beyond.any(axis=1).idxmax())} has more cells than the header's "
            f"{len(names)}. Put quotes around text and numbers that hold the separator, or pass "
            "--sep or --skip."
        )
    return [*names, *[""] * beyond.shape[1]]


def _units(frame: pd.DataFrame) -> np.ndarray:
    """Mark a first row without numbers, if several of its words stand above numbers."""
    marked = np.zeros(len(frame), dtype=bool)
    if len(frame) > 2:
        cells = frame.head(2).astype("str").fillna("").T
        first, second = (cells[row].str.strip().str.fullmatch(NUMBER) for row in cells)
        is_word = ~cells.iloc[:, 0].str.strip().str.fullmatch(f"{MISSING_NUMBER.pattern}|")
        marked[0] = not first.any() and (is_word & second).sum() > 1
    return marked


def _footer(frame: pd.DataFrame) -> np.ndarray:
    """Mark the last rows that are a lone text, or that a word such as Total labels."""
    marked = np.zeros(len(frame), dtype=bool)
    for row in range(len(frame) - 1, max(len(frame) - MOST_FOOTER_ROWS, 0), -1):
        cells = frame.iloc[row].dropna()
        label = str(cells.iloc[0]).strip()
        stands_alone = list(cells.index) == [0] and frame.iloc[0].count() > 1
        is_apart = SUMMARY.fullmatch(label) or (stands_alone and not NUMBER.fullmatch(label))
        if not is_apart or (frame[cells.index[0]] == cells.iloc[0]).sum() > 1:
            break
        marked[row] = True
    return marked


def _distinct(names: list[str], places: list[int], sheet: Sheet) -> list[str]:
    seen: Counter[str] = Counter()
    distinct = []
    for name, place in zip(names, places, strict=True):
        seen[name] += 1
        distinct.append(name or f"Unnamed: {place}")
        if name and seen[name] > 1:
            distinct[-1] = f"{name} ({seen[name]})"
            sheet.faults[distinct[-1]] = sheet.faults[name] = (
                f"More than one column is named {name!r}. Rename them, or leave them out."
            )
    return distinct
