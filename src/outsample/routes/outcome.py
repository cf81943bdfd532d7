"""All that is kept of a candidate once its fits are gone."""

from dataclasses import dataclass, field

import numpy as np

from outsample.criteria import saturated_poisson
from outsample.data import Data
from outsample.findings import Finding
from outsample.losses import DEVIANCE, POISSON, SQUARED, Loss
from outsample.numerics.arrays import Floats
from outsample.routes.attempts import Watch
from outsample.routes.jobs import REFIT
from outsample.routes.steps import Candidate


@dataclass
class Outcome:
    """Filled in as the fits come back. ``held_out`` follows the positions of the splits."""

    route: str
    held_out: Floats
    df: float = np.nan
    df_se: float = np.nan
    """The Monte Carlo error of a df that was measured."""
    trace_of_square: float = np.nan
    train_error: float = np.nan
    fit_error: float = np.nan
    """On the rows fitted, whatever the loss: the squared error or, for classes, the deviance."""
    poisson_fit: float = np.nan
    """For a Poisson model, -2 times the log-likelihood, per row."""
    loo: float = np.nan
    has_leverage_one: bool = False
    columns: tuple[str, ...] | None = None
    seconds: float = 0.0
    failure: str | None = None
    findings: list[Finding] = field(default_factory=list)

    @property
    def is_scored(self) -> bool:
        return not np.isnan(self.train_error)

    def leave_to_refits(self, keep_df: bool) -> None:
        """Drop the figures of a route that turned out not to serve this estimator."""
        self.route, self.train_error, self.fit_error = REFIT, np.nan, np.nan
        self.df = self.df if keep_df else np.nan

    def note(self, watch: Watch, share: float = 1.0) -> None:
        self.seconds += watch.seconds * share
        self.findings.extend(watch.findings)

    def score_training(self, fitted: Floats, data: Data, loss: Loss, candidate: Candidate) -> None:
        self.train_error = data.mean(loss.per_row(data.y, fitted))
        own = SQUARED if data.classes is None else DEVIANCE
        with np.errstate(all="ignore"):
            self.fit_error = (
                self.train_error if loss is own else data.mean(own.per_row(data.y, fitted))
            )
            if candidate.likelihood == "poisson":
                self.poisson_fit = data.mean(
                    POISSON.per_row(data.y, fitted) + saturated_poisson(data.y)
                )
