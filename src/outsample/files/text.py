"""Read CSV and its relatives."""

import csv
import io
import re
from contextlib import suppress
from itertools import islice
from typing import Any

import charset_normalizer
import pandas as pd

from outsample.errors import InputError
from outsample.files.cells import MISSING, decimal_mark, read_cells
from outsample.files.layout import ROWS_LOOKED_AT, find_header, tidy
from outsample.files.sheet import Reading, Sheet

# A table has too little prose to tell one code page from another, so only the usual one competes.
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
# The comma comes late, because decimal commas are as regular as any separator.
SEPARATORS = ["\t", ";", "|", ",", " "]
BYTES_FOR_THREADS = 5_000_000


def read_text(raw: bytes, reading: Reading) -> Sheet:
    encoding = reading.encoding or _encoding(raw)
    with io.TextIOWrapper(io.BytesIO(raw), encoding) as stream:
        lines = list(islice(stream, (reading.skip or 0) + ROWS_LOOKED_AT))
    lines[:1] = [line.lstrip("\ufeff") for line in lines[:1]]
    sep = {"tab": "\t", "\\t": "\t", "space": " "}.get(reading.sep or "", reading.sep)
    sep = sep or _separator(lines[reading.skip or 0 :])
    if len(sep) != 1:
        raise InputError(f"--sep {sep!r} must be one character, tab or space.")
    if sep == " ":
        lines = [line.strip() for line in lines]
    rows = list(csv.reader(lines, delimiter=sep, skipinitialspace=True))
    header = find_header(rows) if reading.skip is None else reading.skip
    if not any(map(any, below := rows[header + 1 :])):
        raise InputError("it has no rows below the columns' names.")
    cells = (cell for row in below for cell in row[:ROWS_LOOKED_AT])
    decimal = reading.decimal or decimal_mark(cells, None if sep == ";" else ".")
    options = {"sep": r"\s+" if sep == " " else sep, "decimal": decimal, "encoding": encoding}
    body = _parse(raw, header + 1, max(map(len, rows[header:])), options)
    body.index = pd.RangeIndex(header + 2, header + 2 + len(body), name="line")
    sheet = tidy(body, rows[header])
    read_cells(sheet, decimal)
    oddities = [f"encoding {encoding}"] * (not encoding.startswith("utf"))
    oddities += ["decimal commas"] * (decimal == ",") + [f"names in line {header + 1}"] * (
        header > 0
    )
    sheet.notes[:0] = [f"Read with {', '.join(oddities)}."] * bool(oddities)
    return sheet


def _encoding(raw: bytes) -> str:
    best = charset_normalizer.from_bytes(raw, cp_isolation=ENCODINGS, threshold=1.0).best()
    if best is None:
        raise InputError("it is no text in a known encoding. Name the encoding with --encoding.")
    return best.encoding


def _separator(lines: list[str]) -> str:
    """Ask about the middle lines, since titles and notes have no separators."""
    unquoted = re.sub(r'"[^"]*"', "q", "".join(lines))
    full = [re.sub(" +", " ", line.strip(" ")) for line in unquoted.splitlines() if line.strip()]
    middle = "\n".join(full[len(full) // 2 : len(full) // 2 + min(10, 1 + len(full) // 4)])
    sniffer = csv.Sniffer()
    sniffer.preferred = SEPARATORS
    with suppress(csv.Error):
        return sniffer.sniff(middle.replace("'", ""), "".join(SEPARATORS)).delimiter
    return next((sep for sep in SEPARATORS if sep in middle), ",")


def _parse(raw: bytes, n_above: int, width: int, options: dict[str, str]) -> pd.DataFrame:
    shared: dict[str, Any] = {
        "header": None,
        "skiprows": n_above,
        "skip_blank_lines": False,
        **options,
    }
    shared |= {"keep_default_na": False, "na_values": list(MISSING)}
    if len(raw) > BYTES_FOR_THREADS and len(options["sep"]) == 1:
        # Arrow's parser is several times quicker, but takes only rows of equal length.
        with suppress(ValueError):
            return pd.read_csv(io.BytesIO(raw), engine="pyarrow", **shared)
    return pd.read_csv(
        io.BytesIO(raw), names=range(width), skipinitialspace=True, low_memory=False, **shared
    )
