"""Redo a whole procedure, selection included, on bootstrap resamples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from outsample.comparison import compare
from outsample.data import Data, are_finite
from outsample.errors import InputError
from outsample.findings import Finding
from outsample.judging import Judging
from outsample.numerics.arrays import Floats, Indices
from outsample.routes.attempts import Attempt, attempt, watched
from outsample.routes.jobs import Job, routed_jobs, whole_refit
from outsample.routes.path import Path
from outsample.routes.shortcuts import WholeFit, fit_to_all_rows
from outsample.routes.steps import Candidate
from outsample.splits import bootstrap_counts

CELLS_PER_BLOCK = 500_000


@dataclass(frozen=True)
class Procedure:
    """Fit one candidate or, given several, choose among them as `assess` would and fit that."""

    candidates: Sequence[Candidate]
    judging: Judging
    select: str

    def run(self, data: Data, train: Indices | None) -> Attempt:
        """Fit to the ``train`` rows, or to all, and predict every row."""
        member = 0
        if len(self.candidates) > 1:
            with watched(data.rows) as watch:
                rows = data if train is None else data.take(train)
                member = compare(self.candidates, rows, self.judging).choose(self.select)
            if watch.failure is not None:
                return Attempt(None, watch)
        job = Job([], [whole_refit(member, self.candidates[member])])
        return attempt(job, data, train, None)[member]


class Bootstrap:
    """A procedure's fit to all rows, and to resamples of the rows or of whole groups."""

    def __init__(self, procedure: Procedure, data: Data, brute_force: bool) -> None:
        self.procedure, self.data = procedure, data
        self.findings: list[Finding] = []
        self.failures: list[str] = []
        self._path = None if brute_force else self._route()
        if self._path is not None:
            self.fitted: Floats = self._path.fitted()[0]
            return
        whole = procedure.run(data, None)
        if whole.predicted is None:
            raise InputError(f"The model cannot be fitted: {whole.watch.failure}")
        self.fitted = whole.predicted
        self.findings += whole.watch.findings

    def _route(self) -> Path | None:
        """Return the fit on a route that can solve resamples together."""
        if len(self.procedure.candidates) > 1:
            return None
        for job in routed_jobs({0: self.procedure.candidates[0]}).values():
            (fit,) = fit_to_all_rows(job, self.data)
            if isinstance(fit, WholeFit):
                (outcome,) = fit.score(self.procedure.judging.loss)
                self.findings += outcome.findings + fit.front.name_findings(fit.path.findings(0))
                is_served = outcome.route == fit.part.route
                if is_served and fit.path.resampled(np.ones((1, len(self.data)), int)) is not None:
                    return fit.path
        return None

    def blocks(
        self, n_boot: int, seed: int, n_jobs: int | None
    ) -> Iterator[tuple[Indices, Floats]]:
        """Yield, for each resample, how often each row was drawn and its prediction."""
        data, rng = self.data, np.random.default_rng(seed)
        units = (
            np.arange(len(data))
            if data.groups is None
            else np.unique(data.groups, return_inverse=True)[1]
        )
        n_units = int(units.max()) + 1
        # As a group, a row's copies stay on one side of every split that the procedure makes.
        as_drawn = replace(data, groups=units, is_resample=data.groups is None)
        per_block = max(CELLS_PER_BLOCK // len(data), 4)
        for first in range(0, n_boot, per_block):
            size = min(per_block, n_boot - first)
            counts = bootstrap_counts(rng, size, n_units)[:, units]
            predicted = None if self._path is None else self._path.resampled(counts)
            predicted = (
                np.full((size, *self.fitted.shape), np.nan) if predicted is None else predicted
            )
            left = np.flatnonzero(~are_finite(predicted))
            trains = (np.repeat(np.arange(len(data)), counts[index]) for index in left)
            refits = Parallel(n_jobs=n_jobs)(
                delayed(self.procedure.run)(as_drawn, rows) for rows in trains
            )
            succeeded = np.ones(size, dtype=bool)
            for index, refit in zip(left, refits, strict=True):
                self.findings += refit.watch.findings
                if refit.predicted is None:
                    self.failures.append(str(refit.watch.failure))
                    succeeded[index] = False
                else:
                    predicted[index] = refit.predicted
            if succeeded.any():
                yield counts[succeeded], predicted[succeeded]
