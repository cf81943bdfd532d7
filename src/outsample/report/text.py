"""An assessment as text of at most 100 columns, and as CSV."""

import csv
import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from outsample.errors import listing
from outsample.findings import Check
from outsample.report import cells
from outsample.report.facts import Facts

WIDTH = 100
MOST_ROWS = 30
SHOWN_PER_GRID = 5
HEADINGS = {"train_error": "train", "r2": "R²", "cv_r2": "cv R²", "cp": "Cp", "cv_se": "± se"}
HEADINGS |= {"aic": "AIC", "bic": "BIC", "gcv": "GCV", "cv_error": "cv error"}
HEADINGS |= {"cv_zero_one": "cv 0/1", "cv_auc": "cv AUC"}
ONE_FIT = ("df", "train_error", "r2", "cp", "aic", "bic", "gcv", "loo")
HELD_OUT = ("cv_error", "cv_se", "cv_r2", "cv_zero_one", "cv_auc", "route")

Row = Mapping[str, Any]


def as_text(facts: Facts) -> str:
    rows = _rows_to_show(facts)
    marks = {facts.minimum: "<", facts.best: "*"}
    labels = [f"{marks.get(row['name'], ' ')} {cells.plain(row['name'])}" for row in rows]
    columns = {
        key: _column(key, rows)
        for key in (*ONE_FIT, *HELD_OUT)
        if any(not _is_blank(row.get(key)) for row in rows)
    }
    if all(row["loo"] == row["cv_error"] or _is_blank(row["loo"]) for row in rows):
        columns.pop("loo", None)

    tables = [list(columns)]
    if max(map(cell_len, labels)) + _width(list(columns.values())) > WIDTH:
        tables = [[key for key in keys if key in columns] for keys in (ONE_FIT, ("df", *HELD_OUT))]
    classes = f" ({len(facts.classes)} classes: {listing(facts.classes)})" if facts.classes else ""
    heading = f"{facts.response}{classes}: {facts.n_rows:,} rows, {facts.loss} by {facts.scheme}"
    legend = "* chosen" + (", < lowest cv error" if facts.minimum != facts.best else "") + "."
    if len(rows) < len(facts.table):
        legend += f" {len(facts.table) - len(rows):,} more candidates are in .table, CSV and JSON."
    blocks = [
        paragraph(heading),
        *("\n".join(_table(labels, [columns[key] for key in keys])) for keys in tables),
        "\n".join(
            paragraph(f"{row['name']} uses {row['columns']}") for row in rows if row.get("columns")
        ),
        "\n".join(map(paragraph, [legend, *facts.notes])),
        "\n".join(paragraph(f"! {check.message}") for check in facts.checks),
        paragraph(facts.verdict),
    ]
    return "\n\n".join(filter(None, blocks))


def validation_text(
    heading: str, keys: Sequence[str], rows: Mapping[str, Sequence[float]], checks: Sequence[Check]
) -> str:
    shown = [cells.alike(values) for values in rows.values()]
    columns = [_aligned([key, *column]) for key, *column in zip(keys, *shown, strict=True)]
    notes = [
        "corrected = apparent - optimism, and estimates performance on new data. oob uses only the "
        "rows that a resample lacked; point632 and point632plus blend it with apparent, and are "
        "not defined for the calibration line.",
        *(f"! {check.message}" for check in checks),
    ]
    table = "\n".join(_table([f"  {name}" for name in rows], columns, "measure"))
    return "\n\n".join([paragraph(heading), table, "\n".join(map(paragraph, notes))])


def paragraph(text: str, indent: str = "  ") -> str:
    """Wrap by the width on screen, which for some scripts is twice the number of characters."""
    lines = Text(cells.plain(text)).wrap(Console(), WIDTH - len(indent))
    return f"\n{indent}".join(line.plain.rstrip() for line in lines)


def as_csv(facts: Facts) -> str:
    """Return the whole table at full precision, with the chosen row marked."""
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow([*facts.table[0], "chosen"])
    for row in facts.table:
        writer.writerow([*map(_csv_cell, row.values()), row["name"] == facts.best])
    return output.getvalue()


def _csv_cell(value: Any) -> Any:
    if _is_blank(value):
        return ""
    return cells.spreadsheet_text(value) if isinstance(value, str) else value


def _is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def _rows_to_show(facts: Facts) -> list[Row]:
    """Thin each long grid to its ends and the points around its best."""
    if len(facts.table) <= MOST_ROWS:
        return list(facts.table)
    grids: dict[str, list[Row]] = {}
    for row in facts.table:
        grids.setdefault(row["grid"] or row["name"], []).append(row)
    shown = {facts.best, facts.minimum}
    for rows in grids.values():
        errors = [math.inf if _is_blank(row["cv_error"]) else row["cv_error"] for row in rows]
        lowest = errors.index(min(errors))
        kept = [rows[0], *rows[max(lowest - 1, 0) : lowest + 2], rows[-1]]
        shown.update(row["name"] for row in (kept if len(rows) > 2 * SHOWN_PER_GRID else rows))
    return [row for row in facts.table if row["name"] in shown]


def _column(key: str, rows: Sequence[Row]) -> list[str]:
    values = [row[key] for row in rows]
    if key in ("r2", "cv_r2", "cv_zero_one", "df"):
        values = list(map(cells.degrees if key == "df" else cells.percentage, values))
    elif key != "route":
        values = cells.numbers(values, 2 if key == "cv_se" else cells.DIGITS + (key == "bic"))
    return _aligned([HEADINGS.get(key, key), *values], str.ljust if key == "route" else str.rjust)


def _aligned(column: Sequence[str], pad: Callable[[str, int], str] = str.rjust) -> list[str]:
    width = max(map(len, column))
    return [pad(cell, width) for cell in column]


def _width(columns: Sequence[Sequence[str]]) -> int:
    return sum(len(column[0]) + 2 for column in columns)


def _table(
    labels: Sequence[str], columns: Sequence[Sequence[str]], corner: str = "model"
) -> Iterator[str]:
    room = min(max(len(corner) + 2, *map(cell_len, labels)), WIDTH - _width(columns))
    for label, *entries in zip([f"  {corner}", *labels], *columns, strict=True):
        if cell_len(label) > room:  # a long name gets lines of its own, and is never cut
            yield paragraph(label, indent="    ")
            label = ""
        yield "  ".join([label + " " * (room - cell_len(label)), *entries]).rstrip()
