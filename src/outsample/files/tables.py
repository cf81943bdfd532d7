"""Read a table from a file of any kind, by its suffix."""

import bz2
import gzip
import lzma
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from outsample.errors import InputError
from outsample.files.arrays import read_arrays, table_of
from outsample.files.cells import read_cells
from outsample.files.layout import clean_name
from outsample.files.sheet import Reading, Sheet
from outsample.files.text import read_text
from outsample.files.workbooks import read_workbook

STANDARD_INPUT = Path("-")
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNPACKERS: dict[str, Callable[[bytes], bytes]] = {
    ".gz": gzip.decompress,
    ".bz2": bz2.decompress,
    ".xz": lzma.decompress,
}


def read_table(path: Path, reading: Reading) -> Sheet:
    suffix = path.suffix.lower()
    with explained(path):
        if suffix in WORKBOOKS:
            return read_workbook(path, reading)
        if is_parquet(path):
            return _typed(_read_parquet(path))
        if suffix in (".mat", ".npz"):
            return _typed(table_of(read_arrays(path)))
        raw = sys.stdin.buffer.read() if path == STANDARD_INPUT else path.read_bytes()
        return read_text(UNPACKERS.get(suffix, bytes)(raw), reading)


def is_parquet(path: Path) -> bool:
    return path.suffix.lower() in (".parquet", ".pq") or path.is_dir()


@contextmanager
def explained(path: Path | str) -> Iterator[None]:
    """Give whatever stops a file from being read as one line."""
    try:
        if path != STANDARD_INPUT:
            Path(path).stat()
        yield
    except Exception as error:  # each format's library has errors of its own
        cause = " ".join(str(getattr(error, "strerror", None) or error).split()).rstrip(".")
        if isinstance(error, UnicodeError | LookupError):
            cause += ". Name the right encoding with --encoding"
        source = "standard input" if path == STANDARD_INPUT else path
        raise InputError(f"Cannot read {source}: {cause}.") from error


def _read_parquet(path: Path) -> Sheet:
    if (frame := pd.read_parquet(path)).empty:
        raise InputError("it holds no Parquet rows.")
    frame = frame.reset_index(drop=frame.index.names == [None])
    return Sheet(frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row")))


def _typed(sheet: Sheet) -> Sheet:
    """A file with types of its own keeps its categories, even those that look like numbers."""
    frame = sheet.frame.rename(columns=clean_name)
    if frame.columns.has_duplicates:
        raise InputError(f"it names two columns {frame.columns[frame.columns.duplicated()][0]!r}.")
    sheet.frame = frame.select_dtypes(exclude="category")
    read_cells(sheet, ".")
    sheet.frame = pd.concat([sheet.frame, frame.select_dtypes("category")], axis=1)[frame.columns]
    return sheet
