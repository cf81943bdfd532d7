"""Numbers, and the lack of them, as people type them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from outsample.errors import InputError
from outsample.files.sheet import Sheet

MISSING = ("", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N")
# These could be levels, so among text they are missing only if they are so among numbers too.
MISSING_NUMBER = re.compile(
    "(?i)[-\u2013\u2014.?]+|" r"n[./]?[ad]\.?|nan|null|none|nil|missing|unknown|k\.a\.|#[\w/]+[!?]?"
)
MISSING_LEVEL = ("?", ".", "-", "--", "\u2013", "\u2014", "n.a.", "N.A.", "#DIV/0!", "#VALUE!")
CURRENCY = r"(?:[$€£¥₹]|EUR|USD|GBP|CHF)"
DECORATIONS = [
    (r"^'", ""),
    ("[\u00a0\u202f]", " "),
    ("\u2212", "-"),
    (rf"\s*{CURRENCY}\s*", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^(.*[0-9])-$", r"-\1"),
    (r"\s*%$", "e-2"),
]


def _pattern(decimal: str) -> str:
    gap = "[" + {".": ",", ",": "."}[decimal] + " '\u2019]"
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{2}})*(?:{gap}[0-9]{{3}})+|[0-9]+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][+-]?[0-9]+)?"


PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}


def as_numbers(texts: pd.Series) -> dict[str, pd.Series]:
    """Read the texts with each decimal mark. What is no number that way is NaN."""
    for decoration, plain in DECORATIONS:
        texts = texts.str.replace(decoration, plain, regex=True)
    readings = {}
    for decimal, pattern in PATTERNS.items():
        valid = texts.where(texts.str.fullmatch(pattern))
        digits = valid.str.replace(f"[^0-9eE+{decimal}-]", "", regex=True).str.replace(",", ".")
        infinite = texts.where(texts.str.fullmatch(r"(?i)[+-]?inf(inity)?"))
        readings[decimal] = digits.fillna(infinite).astype(np.float64)
    return readings


def decimal_mark(cells: Iterable[str], usual: str | None) -> str:
    """Tell the decimal mark from the cells that only one mark can read."""
    texts = pd.Series(list({cell.strip(): None for cell in cells}), dtype="str")
    point, comma = as_numbers(texts).values()
    if (by_point := (point.notna() & comma.isna()).sum()) + (
        by_comma := (comma.notna() & point.isna()).sum()
    ):
        return "." if by_point >= by_comma else ","
    if usual is None and len(unclear := texts[point.notna() & (point != comma)]):
        raise InputError(
            f"{unclear.iloc[0]!r} could have a decimal mark or a thousands separator. "
            'Say which mark is the decimal one: --decimal "." or --decimal ",".'
        )
    return usual or "."


def read_cells(sheet: Sheet, decimal: str) -> None:
    """Turn each column of text into numbers if most of it is numbers, and trim the others."""
    frame, spellings = sheet.frame, set(MISSING)
    levels: dict[str, tuple[np.ndarray, pd.Series]] = {}
    for name, column in frame.select_dtypes(exclude=["number", "bool", "datetime"]).items():
        codes, distinct = pd.factorize(column.astype("str"))
        texts = pd.Series(distinct).str.strip().str.normalize("NFC")
        counts = np.bincount(codes[codes >= 0], minlength=len(texts))
        lacking = (texts.isin(MISSING) | texts.str.fullmatch(MISSING_NUMBER)).to_numpy()
        numbers = _consistent(as_numbers(texts), decimal)
        if numbers.isna().all() and (unit := _shared_unit(texts[~lacking])):
            numbers = _consistent(as_numbers(texts.str.removesuffix(unit).str.strip()), decimal)
            sheet.notes.append(f"Column {name!r} was read as numbers of {unit!r}.")
        is_word = numbers.isna().to_numpy() & ~lacking
        n_words, n_numbers = counts[is_word].sum(), counts[numbers.notna()].sum()
        if n_numbers and not n_words:
            frame[name] = _spread(numbers, codes)
            spellings.update(texts[lacking])
            continue
        levels[str(name)] = codes, texts
        if n_numbers >= n_words > 0:
            first = int(np.append(is_word, False)[codes].argmax())
            sheet.faults[str(name)] = (
                f"Column {name!r} holds numbers, but {sheet.place(frame.index[first])} has "
                f"{texts[codes[first]]!r}. Correct the cell, empty it if the value is missing, or "
                "name the column in --categorical."
            )
    for name, (codes, texts) in levels.items():
        is_signs = (texts == "+").any()
        texts = texts.mask(texts.isin([*spellings, *MISSING_LEVEL * (not is_signs)]))
        is_logical = codes.min(initial=0) >= 0 and texts.str.lower().isin(["true", "false"]).all()
        frame[name] = _spread(texts.str.lower() == "true" if is_logical else texts, codes)


def _shared_unit(texts: pd.Series) -> str | None:
    """Return the unit, such as kg, if every text is a number and that unit."""
    pattern = f"(?:{'|'.join(PATTERNS.values())}) ?([^0-9]{{1,8}})"
    if len(texts) < 3 or not (first := re.fullmatch(pattern, texts.iloc[0])):
        return None
    is_shared = texts.str.fullmatch(pattern.replace("([^0-9]{1,8})", re.escape(first[1]))).all()
    return first[1] if is_shared else None


def _consistent(readings: dict[str, pd.Series], decimal: str) -> pd.Series:
    """Let a column depart from the file's mark, unless that leaves a cell like 1,234 in doubt."""
    own, other = readings[decimal], readings["," if decimal == "." else "."]
    needs_own, needs_other = own.notna() & other.isna(), other.notna() & own.isna()
    if not needs_other.any():
        return own
    if not needs_own.any():
        return other
    return own.fillna(other).mask(own.notna() & other.notna() & (own != other))


def _spread(values: pd.Series, codes: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return values.array.take(codes, allow_fill=True)
