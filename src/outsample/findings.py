"""What a reader should know before trusting a number."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from outsample.errors import listing
from outsample.numerics.arrays import Indices, Mask


@dataclass(frozen=True)
class Check:
    """A finding of `assess`: a stable ``code``, and a ``message`` with evidence and advice."""

    code: str
    message: str


@dataclass(frozen=True)
class Finding:
    """Something seen in one candidate. The ``items`` take the place of "{items}" in ``text``."""

    code: str
    text: str
    items: tuple[str, ...] = ()
    most_items: int = 5
    columns: tuple[int, ...] = ()
    """Columns of a route's features, whose names are to become the items."""


class UnseenLevelWarning(UserWarning):
    """A row to predict has a level that no training row had."""

    factor: str
    levels: list[Any]
    positions: Indices

    @classmethod
    def about(cls, factor: str, levels: Iterable[Any], unseen: Mask) -> "UnseenLevelWarning":
        levels = list(levels)
        distinct = listing(map(repr, dict.fromkeys(levels)))
        warning = cls(
            f"{factor} has levels that training lacked: {distinct}. "
            "They get the mean of the other levels' effects."
        )
        warning.factor, warning.levels, warning.positions = factor, levels, np.flatnonzero(unseen)
        return warning

    def finding(self, rows: Indices) -> Finding:
        """Restate the warning, given the numbers of the rows that were being predicted."""
        return Finding(
            "unseen_level",
            "no training row shares the level in {items}, so the prediction there takes the "
            "frequency-weighted mean of the other levels' effects. Consider merging rare levels.",
            tuple(
                f"row {row} ({self.factor} is {level!r})"
                for row, level in zip(rows[self.positions], self.levels, strict=True)
            ),
        )


def merge_findings(findings: Iterable[tuple[str, Finding]]) -> list[Check]:
    """Make one check of each finding, however many folds and named candidates it arose in."""
    merged: dict[Finding, tuple[dict[str, None], dict[str, None]]] = {}
    for name, finding in findings:
        names, items = merged.setdefault(replace(finding, items=()), ({}, {}))
        names[name] = None
        items.update(dict.fromkeys(finding.items))
    checks = []
    for finding, (names, items) in merged.items():
        text = finding.text.replace("{items}", listing(items, finding.most_items))
        checks.append(Check(finding.code, f"{listing(names, most=3)}: {text}"))
    return checks
