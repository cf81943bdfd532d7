"""What every rendering of an assessment says."""

import json
import math
from dataclasses import asdict, dataclass
from typing import Any

from outsample.findings import Check

JSON_FORMAT = 1


@dataclass(frozen=True)
class Facts:
    """``table`` has a dict for each candidate; ``notes`` explain its symbols and blank cells."""

    response: str
    classes: list[Any]
    n_rows: int
    n_dropped: int
    scheme: str
    loss: str
    convention: str
    sigma2: float
    sigma2_source: str | None
    select: str
    best: str
    minimum: str
    expected_error: dict[str, float]
    random_state: int
    table: list[dict[str, Any]]
    notes: list[str]
    checks: list[Check]
    verdict: str


def as_json(facts: Facts) -> str:
    """Return strict JSON, with null for what is undefined."""
    document = {"format": JSON_FORMAT, **asdict(facts)}
    return json.dumps(_without_nan(document), indent=2, allow_nan=False)


def _without_nan(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_nan(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_without_nan(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
