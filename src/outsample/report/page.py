"""A result laid out for people. The text and HTML reports show the same page."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from outsample.findings import Check
from outsample.report import cells

HEADINGS = {
    "train_error": "train",
    "in_sample_error": "in-sample",
    "test_error": "test",
    "r2": "R²",
    "cp": "Cp",
    "aic": "AIC",
    "bic": "BIC",
    "gcv": "GCV",
    "cv_error": "cv error",
    "cv_r2": "cv R²",
    "cv_zero_one": "cv 0/1",
    "cv_auc": "cv AUC",
    "bias2": "bias²",
    "r2_fitted": "R² fitted",
    "r2_absolute": "R² in absolute deviations",
    "correlation2": "correlation²",
    "r2_of_ceiling": "R² / ceiling",
    "r2_true": "R² true",
    "r2_new": "R² new",
    "zero_one_error": "0/1",
    "bayes_error": "Bayes",
    "leaves_bayes": "leaves Bayes",
    "leaves_bayes_normal": "if normal",
    "bias2_plus_noise": "bias² + noise",
}
SHARES = (
    "r2",
    "ceiling",
    "correlation2",
    "cv_zero_one",
    "leaves_bayes",
    "zero_one_error",
    "bayes_error",
)

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Table:
    """Cells as they are shown, by column. Too wide a table is cut between its ``groups``."""

    corner: str
    labels: Sequence[str]
    groups: Sequence[Mapping[str, Sequence[str]]]
    marks: Mapping[str, str] = field(default_factory=dict)
    caption: str = ""

    @property
    def columns(self) -> dict[str, Sequence[str]]:
        return {heading: column for group in self.groups for heading, column in group.items()}


@dataclass(frozen=True)
class Page:
    """``settings`` are what it takes to get the same numbers again."""

    heading: str
    tables: Sequence[Table]
    notes: Sequence[str]
    checks: Sequence[Check]
    verdict: str
    settings: Mapping[str, object] = field(default_factory=dict)


@dataclass(frozen=True)
class Remarks:
    """What a report says of where its rows came from. ``facts`` go into the JSON."""

    notes: Sequence[str] = ()
    checks: Sequence[Check] = ()
    facts: Mapping[str, Any] = field(default_factory=dict)
    reword: Callable[[str], str] = str
    """Puts a check's message in the terms of the source, as by the lines of a file."""

    def then(self, other: "Remarks") -> "Remarks":
        notes, checks = [*self.notes, *other.notes], [*self.checks, *other.checks]
        return Remarks(notes, checks, {**self.facts, **other.facts}, self.reword)


@dataclass(frozen=True)
class Picture:
    """``draw`` takes matplotlib axes. ``caption`` says what to look for."""

    caption: str
    draw: Callable[[Any], object]


def offered(**offers: tuple[bool, Callable[[Any], object], str]) -> dict[str, Picture]:
    """Keep the pictures that apply. Each is given as whether it does, its drawing, its caption."""
    return {kind: Picture(text, draw) for kind, (applies, draw, text) in offers.items() if applies}


def is_blank(value: Any) -> bool:
    return value is None or (isinstance(value, float) and not math.isfinite(value))


def columns_of(rows: Sequence[Row], keys: Sequence[str]) -> dict[str, list[str]]:
    """Format the named columns, leaving out those that are blank throughout."""
    return {
        _heading(key): _formatted(key, [row[key] for row in rows])
        for key in keys
        if not all(is_blank(row.get(key)) for row in rows)
    }


def _heading(key: str) -> str:
    return "± se" if key.endswith("_se") else HEADINGS.get(key, key.replace("_", " "))


def _formatted(key: str, values: list[Any]) -> list[str]:
    if any(isinstance(value, str) for value in values):
        return [str(value) for value in values]
    if key == "df":
        return list(map(cells.degrees, values))
    if key.endswith(("_se", "seconds")):
        return cells.numbers(values, 2)
    if key.startswith(SHARES) or key.endswith(SHARES):
        return list(map(cells.percentage, values))
    return cells.numbers(values, cells.DIGITS + (key == "bic"))
