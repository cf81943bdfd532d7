"""What the checks look at."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from outsample.data import Data
from outsample.inference.intervals import Uncertainty
from outsample.inference.units import HeldOut
from outsample.numerics.arrays import Floats, Indices
from outsample.routes.steps import Candidate
from outsample.splits import Splits


@dataclass(frozen=True)
class Evidence:
    """A finished assessment.

    ``used`` are the columns of X that some candidate reads, ``best`` is the chosen row, and
    ``rule`` how it was chosen.
    """

    candidates: Sequence[Candidate]
    columns: Mapping[str, Floats]
    data: Data
    used: Sequence[Any]
    response: str
    splits: Splits
    held_out: HeldOut
    bars: Uncertainty
    corrected_minimum: float
    best: int
    rule: str

    @cached_property
    def lowest(self) -> int:
        return int(np.nanargmin(self.columns["cv_error"]))

    @cached_property
    def residuals(self) -> tuple[Indices, Floats]:
        """The tested rows in order, and the centred residuals of the lowest error's candidate."""
        position = np.full(len(self.data), -1)
        position[self.splits.rows] = np.arange(len(self.splits.rows))
        rows = np.flatnonzero(position >= 0)
        predicted, observed = self.held_out.predictions[self.lowest], self.data.numbers[rows, -1]
        residuals = (
            observed - (predicted if predicted.ndim == 1 else predicted[:, -2])[position[rows]]
        )
        return rows, residuals - residuals.mean()

    @cached_property
    def fits_exactly(self) -> bool:
        """Whether the residuals are mere rounding, in which no pattern means anything."""
        return bool(np.abs(self.residuals[1]).max() <= 1e-9 * np.abs(self.data.y).max())
