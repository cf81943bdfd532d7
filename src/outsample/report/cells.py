"""Numbers and users' text as they are shown."""

import math
import unicodedata
from collections.abc import Sequence
from statistics import median_low

BLANK = "-"
DIGITS = 4


def plain(text: str) -> str:
    """Escape what a terminal would act on instead of showing."""
    if text.isprintable():
        return text
    return "".join(
        c.encode("unicode_escape").decode()
        if unicodedata.category(c) in ("Cc", "Cf", "Zl", "Zp")
        else c
        for c in text
    )


def spreadsheet_text(text: str) -> str:
    """Keep a spreadsheet from reading a cell as a formula."""
    shown = plain(text)
    return f"'{shown}" if shown.lstrip().startswith(("=", "+", "-", "@")) else shown


def number(value: float) -> str:
    return numbers([value])[0]


def numbers(values: Sequence[float], digits: int = DIGITS) -> list[str]:
    """Format a column with the same decimals throughout, enough for its typical entry."""
    sizes = [abs(value) for value in values if math.isfinite(value) and value]
    decimals = max(0, digits - 1 - math.floor(math.log10(median_low(sizes)))) if sizes else 0

    def cell(value: float) -> str:
        if not math.isfinite(value):
            return BLANK
        fits = decimals <= 6 and 10**-decimals <= abs(value) < 10 ** (8 - decimals)
        return f"{value:,.{decimals}f}" if fits else f"{value:.{digits - 1}g}"

    return [cell(value) for value in values]


def alike(values: Sequence[float]) -> list[str]:
    """Format related values to the precision of the largest, so that rounding noise shows as 0."""
    largest = max((abs(value) for value in values if math.isfinite(value)), default=0) or 1
    decimals = (
        max(0, DIGITS - 1 - math.floor(math.log10(largest))) if not 0.01 < largest < 10 else DIGITS
    )
    if decimals > 8 or largest >= 1e9:
        return numbers(values)
    return [f"{value:z,.{decimals}f}" if math.isfinite(value) else BLANK for value in values]


def percentage(value: float) -> str:
    if not math.isfinite(value):
        return BLANK
    return f"{value:z.1%}" if value > -100 else f"{100 * value:.0e}%"


def degrees(value: float) -> str:
    if not math.isfinite(value):
        return BLANK
    return f"{value:.0f}" if abs(value - round(value)) < 1e-9 else f"{value:.2f}"
