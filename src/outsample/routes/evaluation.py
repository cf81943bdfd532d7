"""Run every candidate over the splits: shortcuts first, then real fits for what they leave."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np
from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from outsample.data import Data
from outsample.errors import InputError
from outsample.findings import Finding
from outsample.losses import Loss
from outsample.numerics.arrays import Floats, Mask
from outsample.routes.attempts import Attempt, Watch, attempt, watched
from outsample.routes.front import Front
from outsample.routes.jobs import REFIT, Job, Part, fit_behind, refit_jobs, routed_jobs, whole_refit
from outsample.routes.outcome import Outcome
from outsample.routes.path import Path, gaps
from outsample.routes.steps import Candidate
from outsample.splits import Splits

# A solver has stopped far short if its fit is off by this share of the residuals' size.
FAR_FROM_OPTIMUM = 0.03
ALL_ROWS = -1


@dataclass(frozen=True)
class _Fit:
    """A part fitted to all rows. ``path`` is None where the route declined them."""

    part: Part
    front: Front | None
    path: Path | None
    watch: Watch


@dataclass(frozen=True)
class _Work:
    """The folds that a part must really be fitted to, and where their results go."""

    part: Part
    outcomes: dict[int, Outcome]
    folds: Mask
    all_rows: bool = False


class Evaluation:
    """One pass of some candidates over the data.

    With no ``loss``, only held-out predictions are wanted and the fit to all rows is not scored.
    With ``brute_force``, routes still supply df and `loo`, but every prediction is a real refit's.
    """

    def __init__(
        self,
        candidates: Sequence[Candidate],
        data: Data,
        loss: Loss | None,
        *,
        brute_force: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs={n_jobs!r} must be a number of workers, or -1 for all cores.")
        self.candidates, self.data, self.loss = dict(enumerate(candidates)), data, loss
        self.brute_force, self.n_jobs = brute_force, n_jobs
        self.jobs = routed_jobs(self.candidates)
        self._fits: dict[Hashable, list[_Fit]] = {}

    def is_cheap(self, splits: Splits) -> bool:
        """Tell whether every candidate has a cheap exact route through these many folds."""
        n_routed = sum(len(part.members) for job in self.jobs.values() for part in job.parts)
        if n_routed < len(self.candidates):
            return False
        for key, job in self.jobs.items():
            self._fits[key] = self._fit(job)
            for fit in self._fits[key]:
                is_cheap = False
                with watched(self.data.rows) as watch:
                    is_cheap = fit.path is not None and fit.path.is_cheap(splits)
                fit.watch.seconds += watch.seconds
                if not is_cheap:
                    return False
        return True

    def run(self, splits: Splits) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        work: dict[Hashable, tuple[Job, list[_Work]]] = {}
        for key, job in self.jobs.items():
            for fit in self._fits.pop(key, None) or self._fit(job):
                if (item := self._take_shortcuts(fit, splits)) is not None:
                    outcomes |= item.outcomes
                    if not self.brute_force:
                        work.setdefault(key, (job, []))[1].append(item)

        left = {
            member: candidate
            for member, candidate in self.candidates.items()
            if member not in outcomes or outcomes[member].route == REFIT
        }
        # Sharing transformers makes a fold one task, which would idle workers if folds are few.
        share = not self.brute_force and len(splits) >= effective_n_jobs(self.n_jobs)
        for key, job in refit_jobs(left, share).items():
            for part in job.parts:
                (member,) = part.members
                outcomes.setdefault(member, Outcome(REFIT, np.full(len(splits.rows), np.nan)))
                every_fold = np.ones(len(splits), dtype=bool)
                item = _Work(part, {member: outcomes[member]}, every_fold, self.loss is not None)
                work.setdefault(key, (job, []))[1].append(item)
        self._fit_folds(list(work.values()), splits)
        return [outcomes[member] for member in self.candidates]

    def _fit(self, job: Job) -> list[_Fit]:
        front, fits = None, []
        with watched(self.data.rows) as shared:
            front = job.fit_front(self.data)
        for part in job.parts:
            path = None
            with watched(self.data.rows) as watch:
                path = None if front is None else fit_behind(front, part)
            watch.seconds += shared.seconds / len(job.parts)
            watch.findings += shared.findings
            fits.append(_Fit(part, front, path, watch))
        return fits

    def _take_shortcuts(self, fit: _Fit, splits: Splits) -> _Work | None:
        path, part = fit.path, fit.part
        if path is None:
            return None
        with watched(self.data.rows) as watch:
            outcomes = [Outcome(part.route, np.empty(0)) for _ in part.members]
            self._describe(fit, path, outcomes)
            predictions = None if self.brute_force else path.held_out(splits)
            if self.loss is not None and self.data.groups is None and not splits.time_ordered:
                self._leave_one_out(path, outcomes, splits, self.loss)
        if watch.failure is not None:
            return None
        if predictions is None:
            predictions = np.full((path.size, len(splits.rows)), np.nan)
        for outcome, held_out in zip(outcomes, predictions, strict=True):
            outcome.held_out = held_out
            outcome.note(fit.watch, 1 / path.size)
            outcome.seconds += watch.seconds / path.size
            if outcome.route == REFIT:  # the optimum's figures are not this solver's
                outcome.df = outcome.loo = np.nan
            elif self.brute_force:
                outcome.route = REFIT
        unfinished = np.logical_or.reduceat(gaps(predictions), splits.starts[:-1])
        return _Work(part, dict(zip(part.members, outcomes, strict=True)), unfinished)

    def _describe(self, fit: _Fit, path: Path, outcomes: list[Outcome]) -> None:
        """Record the fit to all rows, and send to refitting the candidates that it misses."""
        hardest = path.hardest_first()
        if self.loss is None and not hardest:
            return
        fitted, members = path.fitted(), list(fit.part.members)
        if self.loss is not None and fit.front is not None:
            for index, (outcome, df) in enumerate(zip(outcomes, path.df(), strict=True)):
                outcome.df = float(df)
                outcome.score_training(fitted[index], self.data, self.loss)
                outcome.columns = fit.front.name_columns(path.chosen_columns(index))
                outcome.findings += path.findings(index)
                if np.isnan(outcome.squared_error):
                    outcome.route = REFIT
        for index in hardest:
            if self._reaches(members[index], fitted[index]):
                break
            outcomes[index].route = REFIT
            outcomes[index].findings.append(STOPS_SHORT)

    def _reaches(self, member: int, optimum: Floats) -> bool:
        job = Job([], [whole_refit(member, self.candidates[member])])
        real = attempt(job, self.data, None, None)[member].predicted
        if real is None:
            return False
        miss, noise = (self.data.mean(np.square(optimum - other)) for other in (real, self.data.y))
        return miss <= FAR_FROM_OPTIMUM**2 * max(noise, 1e-4 * float(np.var(optimum)))

    def _leave_one_out(
        self, path: Path, outcomes: list[Outcome], splits: Splits, loss: Loss
    ) -> None:
        if not (splits.leaves_one_out or path.loo_is_free) or path.loo is None:
            return
        for index, outcome in enumerate(outcomes):
            if len(rows := path.rows_of_leverage_one(index)):
                outcome.has_leverage_one = True
                items = tuple(f"row {row}" for row in self.data.rows[rows])
                outcome.findings.append(replace(LEVERAGE_ONE, items=items))
            elif not splits.leaves_one_out and np.isfinite(path.loo[index].sum()):
                outcome.loo = self.data.mean(loss.per_row(self.data.y, path.loo[index]))

    def _fit_folds(self, work: list[tuple[Job, list[_Work]]], splits: Splits) -> None:
        tasks = list(_tasks(work))
        if not tasks:
            return
        results = Parallel(n_jobs=self.n_jobs, return_as="generator")(
            delayed(attempt)(
                Job(job.transformers, [item.part for item in items]),
                self.data,
                *((None, None) if fold == ALL_ROWS else (splits.train(fold), splits.test(fold))),
            )
            for job, items, fold in tasks
        )
        for attempts, (_, items, fold) in zip(results, tasks, strict=True):
            for item in items:
                for member, outcome in item.outcomes.items():
                    if outcome.route == item.part.route:
                        self._record(attempts[member], outcome, splits, fold)

    def _record(self, result: Attempt, outcome: Outcome, splits: Splits, fold: int) -> None:
        outcome.note(result.watch)
        if result.predicted is None:
            where = "on all rows" if fold == ALL_ROWS else f"in fold {fold}"
            outcome.failure = outcome.failure or f"failed {where}: {result.watch.failure}"
        if fold != ALL_ROWS:
            predicted = np.nan if result.predicted is None else result.predicted
            outcome.held_out[splits.positions(fold)] = predicted
        elif result.predicted is not None and self.loss is not None:
            outcome.score_training(result.predicted, self.data, self.loss)
            outcome.df = result.df if np.isnan(outcome.df) else outcome.df
            outcome.columns = result.columns or outcome.columns


def _tasks(work: list[tuple[Job, list[_Work]]]) -> Iterator[tuple[Job, list[_Work], int]]:
    for job, items in work:
        if on_all_rows := [item for item in items if item.all_rows]:
            yield job, on_all_rows, ALL_ROWS
        for fold in np.flatnonzero(np.any([item.folds for item in items], axis=0)):
            yield job, [item for item in items if item.folds[fold]], int(fold)


LEVERAGE_ONE = Finding(
    "leverage_one",
    "leverage is 1 in {items}: the fit passes through such a row whatever its response, as for "
    "a level seen once. That leaves loo undefined; cv_error refits without the row.",
)
STOPS_SHORT = Finding(
    "not_converged",
    "the solver stops far short of the optimum with these settings, so it was refitted and the "
    "table shows what it really does. Standardise the columns, lower tol or raise max_iter.",
)
