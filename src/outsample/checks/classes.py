"""Checks that concern classes."""

from collections.abc import Iterator

import numpy as np

from outsample import losses
from outsample.checks.evidence import Evidence
from outsample.data import Data
from outsample.errors import listing
from outsample.findings import Check
from outsample.routes.glm import l2_penalty

WRONG_PER_DF = 2
NEGLIGIBLE_PENALTY = 0.1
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


def near_separation(evidence: Evidence) -> Iterator[Check]:
    """Few rows then decide the size of the coefficients, and no interval was found to hold."""
    best, data = evidence.best, evidence.data
    penalty = l2_penalty(evidence.candidates[best].steps[-1])
    if data.classes is None or penalty is None or penalty > NEGLIGIBLE_PENALTY:
        return
    n_wrong, df = evidence.columns["cv_zero_one"][best] * len(data), evidence.columns["df"][best]
    if 0 < n_wrong < WRONG_PER_DF * df:
        yield Check(
            "near_separation",
            f"{evidence.candidates[best].name} is close to separating the classes: only "
            f"{n_wrong:.0f} held-out rows fall on the wrong side, for {df:.3g} df. Its "
            "coefficients and its interval are unreliable. Use a penalty or fewer columns.",
        )
