"""Redo a whole procedure, selection included, on bootstrap resamples."""

from collections.abc import Sequence

import numpy as np

from outsample.comparison import compare
from outsample.data import Data
from outsample.judging import Judging
from outsample.numerics.arrays import Floats, Indices
from outsample.routes.attempts import Attempt, watched
from outsample.routes.fitter import Refitter, Troubles
from outsample.routes.steps import Candidate
from outsample.workers import in_workers


class Chooser:
    """Stands in for the `Fitter` of one model: it chooses as `assess` would, and fits that."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        data: Data,
        rule: tuple[Judging, str],
        n_jobs: int | None,
    ) -> None:
        self.candidates, self.data, self.rule, self.n_jobs = candidates, data, rule, n_jobs
        self.troubles = Troubles()

    def once(self) -> Floats:
        return self._stacked([_choose_and_fit((self.candidates, self.rule, self.data), None)])

    def on_resamples(self, counts: Indices) -> Floats:
        shared, tasks = (self.candidates, self.rule, self.data.as_drawn()), zip(counts)
        results = in_workers(_choose_and_fit, shared, tasks, len(counts), self.n_jobs)
        return self._stacked(list(results))[None]

    def _stacked(self, attempts: list[Attempt]) -> Floats:
        failed = self.data.no_predictions(len(self.data))
        for attempt in attempts:
            self.troubles.note(0, attempt)
        return np.array([failed if each.predicted is None else each.predicted for each in attempts])


def _choose_and_fit(
    shared: tuple[Sequence[Candidate], tuple[Judging, str], Data], counts: Indices | None
) -> Attempt:
    candidates, (judging, select), data = shared
    training = data if counts is None else data.resample(counts)
    with watched(training.rows) as watch:
        chosen = candidates[compare(candidates, training, judging).numbers.choose(select)]
    if watch.failure is not None:
        return Attempt(None, watch)
    return Refitter({0: chosen}, routed=frozenset())(training, data.X)[0]
