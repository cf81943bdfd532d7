"""Results for programs: strict JSON, and CSV that a spreadsheet reads as data."""

import json
import platform
import sys
from collections.abc import Mapping
from typing import Any

import pandas as pd

from outsample.report.cells import spreadsheet_text
from outsample.report.page import is_blank

JSON_FORMAT = 1
LIBRARIES = ("outsample", "numpy", "scipy", "pandas", "sklearn", "formulaic", "numba")


def versions() -> dict[str, str]:
    """Name the versions of Python and of the numerical libraries that have been used."""
    used = {name: sys.modules[name].__version__ for name in LIBRARIES if name in sys.modules}
    return {"python": platform.python_version(), **used}


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Return a dict for each row, with the index if that has a name."""
    flat = table.reset_index(drop=table.index.name is None)
    return [{str(key): value for key, value in row.items()} for row in flat.to_dict("records")]


def as_json(facts: Mapping[str, Any]) -> str:
    """Return strict JSON, with null for what is undefined."""
    document = {"format": JSON_FORMAT, **facts, "versions": versions()}
    return json.dumps(_plain_values(document), indent=2, allow_nan=False)


def _plain_values(value: Any) -> Any:
    if isinstance(value, pd.DataFrame):
        return _plain_values(records(value))
    if hasattr(value, "__dataclass_fields__"):
        return _plain_values(vars(value))
    if isinstance(value, dict):
        return {key: _plain_values(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain_values(item) for item in value]
    return None if is_blank(value) else value


def as_csv(table: pd.DataFrame) -> str:
    """Return every cell at full precision, with the index if that has a name."""
    flat = table.reset_index(drop=table.index.name is None)
    for name, column in flat.select_dtypes(exclude=["number", "bool", "datetime"]).items():
        flat[name] = column.astype(object).map(_as_data, na_action="ignore")
    return str(flat.rename(columns=_as_data).to_csv(index=False, lineterminator="\n"))


def _as_data(value: Any) -> Any:
    return spreadsheet_text(value) if isinstance(value, str) else value
