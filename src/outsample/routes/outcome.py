"""All that is kept of a candidate once its fits are gone."""

from dataclasses import dataclass, field

import numpy as np

from outsample.data import Data
from outsample.findings import Finding
from outsample.losses import SQUARED, Loss
from outsample.numerics.arrays import Floats
from outsample.routes.attempts import Watch


@dataclass
class Outcome:
    """Filled in as the fits come back. ``held_out`` follows the positions of the splits."""

    route: str
    held_out: Floats
    df: float = np.nan
    train_error: float = np.nan
    squared_error: float = np.nan
    loo: float = np.nan
    has_leverage_one: bool = False
    columns: tuple[str, ...] | None = None
    seconds: float = 0.0
    failure: str | None = None
    findings: list[Finding] = field(default_factory=list)

    def note(self, watch: Watch, share: float = 1.0) -> None:
        self.seconds += watch.seconds * share
        self.findings.extend(watch.findings)

    def score_training(self, fitted: Floats, data: Data, loss: Loss) -> None:
        self.train_error = self.squared_error = data.mean(loss.per_row(data.y, fitted))
        if loss is not SQUARED:
            self.squared_error = data.mean(SQUARED.per_row(data.y, fitted))
