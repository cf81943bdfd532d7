"""Checks that concern classes."""

from collections.abc import Iterator

import numpy as np

from outsample import losses
from outsample.checks.evidence import Evidence
from outsample.data import Data
from outsample.errors import listing
from outsample.findings import Check

FLOOR_MESSAGE = (
    "a model that can give probability 0 has its probabilities floored at "
    f"{losses.PROBABILITY_FLOOR} for the deviance, which would otherwise be infinite. "
    "The Brier score needs no floor."
)


def rare_classes(data: Data) -> Iterator[Check]:
    """Name the classes that lie in a single row, or a single group."""
    if data.classes is None:
        return
    codes = data.y.astype(np.intp)
    if data.groups is not None:
        codes = np.unique(data.groups * data.n_classes + codes) % data.n_classes
    rare = data.classes[np.bincount(codes, minlength=data.n_classes) == 1]
    if len(rare):
        unit = "row" if data.groups is None else "group"
        yield Check(
            "rare_class",
            f"Only one {unit} has the class {listing(map(repr, rare.tolist()))}. No model can "
            f"predict it once that {unit} is held out. Merge it with another class, or add data.",
        )


def floored_probabilities(evidence: Evidence) -> Iterator[Check]:
    held_out = evidence.held_out
    if held_out.loss is not losses.DEVIANCE:
        return
    names = [
        candidate.name
        for candidate, predicted in zip(evidence.candidates, held_out.predictions, strict=True)
        if (
            losses.probability_of(held_out.observed, predicted)
            < losses.probability_floor(predicted)
        ).any()
    ]
    if names:
        yield Check(
            "probability_floor",
            f"{listing(names, most=3)}: some rows gave their true class a probability of 0 or "
            f"near it, and {FLOOR_MESSAGE}",
        )
