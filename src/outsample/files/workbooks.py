"""Read Excel and OpenDocument workbooks."""

from pathlib import Path

import pandas as pd

from outsample.errors import InputError, listing, suggestion
from outsample.files.cells import decimal_mark, read_cells
from outsample.files.layout import ROWS_LOOKED_AT, find_header, tidy
from outsample.files.sheet import Reading, Sheet


def read_workbook(path: Path, reading: Reading) -> Sheet:
    """Read the sheet asked for, or else the one with the most cells. Formulas give their values."""
    with pd.ExcelFile(path, engine="calamine") as book:
        names = [n for n in book.sheet_names if (reading.sheet or n).casefold() == n.casefold()]
        if not names:
            hint = suggestion(reading.sheet, book.sheet_names)
            raise InputError(f"it has no sheet {reading.sheet!r}. {hint}")
        grids = pd.read_excel(
            book, names, header=None, dtype=object, keep_default_na=False, na_values=[""]
        )
    name = max(grids, key=lambda each: grids[each].count().sum())
    grid = grids[name].set_axis(pd.RangeIndex(1, 1 + len(grids[name]), name="row"))
    rows = grid.head((reading.skip or 0) + ROWS_LOOKED_AT).astype("str").fillna("").to_numpy()
    header = find_header(rows.tolist()) if reading.skip is None else reading.skip
    if header + 1 >= len(rows):
        raise InputError("it has no rows below the columns' names.")
    sheet = tidy(grid.iloc[header + 1 :].infer_objects(), rows[header].tolist())
    sheet.frame = sheet.frame.infer_objects()
    typed = sheet.frame.select_dtypes(exclude=["number", "bool", "datetime"]).head(ROWS_LOOKED_AT)
    texts = (cell for cell in typed.to_numpy().ravel() if isinstance(cell, str))
    decimal = reading.decimal or decimal_mark(texts, None)
    for column in typed:  # true numbers among typed ones must not pass for thousands
        sheet.frame[column] = sheet.frame[column].map(
            lambda cell: f"{cell:.17e}".replace(".", decimal) if type(cell) is float else cell,
            na_action="ignore",
        )
    read_cells(sheet, decimal)
    if len(grids) > 1:
        sheet.notes.insert(
            0, f"Read {name!r}, the largest of {listing(map(repr, grids))}; see --sheet."
        )
    return sheet
