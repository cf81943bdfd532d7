"""Redo a whole procedure, selection included, on bootstrap resamples."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from outsample.comparison import compare
from outsample.data import Data, Features
from outsample.judging import Judging
from outsample.numerics.arrays import Floats, Indices
from outsample.progress import tracked
from outsample.routes.attempts import Attempt, watched
from outsample.routes.fitter import Refitter, Troubles
from outsample.routes.steps import Candidate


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
        return self._stacked([_choose_and_fit(self.candidates, self.rule, self.data, self.data.X)])

    def on_resamples(self, counts: Indices) -> Floats:
        drawn, rows = self.data.as_drawn(), np.arange(len(self.data))
        results = Parallel(n_jobs=self.n_jobs, return_as="generator")(
            delayed(_choose_and_fit)(
                self.candidates, self.rule, drawn.take(np.repeat(rows, each)), drawn.X
            )
            for each in counts
        )
        return self._stacked(list(tracked(results, len(counts))))[None]

    def _stacked(self, attempts: list[Attempt]) -> Floats:
        failed = self.data.no_predictions(len(self.data))
        for attempt in attempts:
            self.troubles.note(0, attempt)
        return np.array([failed if each.predicted is None else each.predicted for each in attempts])


def _choose_and_fit(
    candidates: Sequence[Candidate], rule: tuple[Judging, str], training: Data, X: Features
) -> Attempt:
    judging, select = rule
    with watched(training.rows) as watch:
        chosen = candidates[compare(candidates, training, judging).choose(select)]
    if watch.failure is not None:
        return Attempt(None, watch)
    return Refitter({0: chosen}, routed=frozenset())(training, X)[0]
