"""Run every candidate over the splits: shortcuts first, then real fits for what they leave."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from outsample.data import Data, are_finite
from outsample.errors import InputError, require_choice
from outsample.losses import Loss
from outsample.numerics.arrays import Mask
from outsample.routes.attempts import Attempt, attempt
from outsample.routes.jobs import REFIT, Job, Part, refit_jobs, routed_jobs
from outsample.routes.outcome import Outcome
from outsample.routes.path import CHEAP_FITS
from outsample.routes.shortcuts import Declined, WholeFit, fit_to_all_rows
from outsample.routes.steps import Candidate
from outsample.splits import Splits
from outsample.workers import in_workers

ALL_ROWS = -1


@dataclass(frozen=True)
class _Work:
    """The folds that a part must really be fitted to, and where their results go."""

    part: Part
    outcomes: dict[int, Outcome]
    folds: Mask
    all_rows: bool = False

    def wants(self, fold: int) -> bool:
        is_alive = any(outcome.failure is None for outcome in self.outcomes.values())
        return is_alive and (self.all_rows if fold == ALL_ROWS else bool(self.folds[fold]))


@dataclass(frozen=True)
class Running:
    """With ``brute_force``, routes still supply df and `loo`, but each prediction is a refit's."""

    brute_force: bool = False
    n_jobs: int | None = None

    @classmethod
    def read(cls, route: str, n_jobs: int | None) -> "Running":
        require_choice("route", route, ["auto", "refit"])
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise InputError(f"n_jobs={n_jobs!r} must be a number of workers, or -1 for all cores.")
        return cls(route == "refit", n_jobs)


class Evaluation:
    """One pass of some candidates over the data.

    With no ``loss``, only held-out predictions are wanted and the fit to all rows is not scored.
    """

    def __init__(
        self, candidates: Sequence[Candidate], data: Data, loss: Loss | None, running: Running
    ) -> None:
        self.candidates, self.data, self.loss = dict(enumerate(candidates)), data, loss
        self.brute_force, self.n_jobs = running.brute_force, running.n_jobs
        self.jobs = routed_jobs(self.candidates)
        self._fits: dict[Hashable, list[WholeFit | Declined]] = {}

    def is_cheap(self, splits: Splits) -> bool:
        """Tell whether every candidate has a cheap exact route through these many folds."""
        n_routed = sum(len(part.members) for job in self.jobs.values() for part in job.parts)
        if n_routed < len(self.candidates):
            return False
        for key, job in self.jobs.items():
            self._fits[key] = fit_to_all_rows(job, self.data, CHEAP_FITS)
            if not all(fit.is_cheap(splits) for fit in self._fits[key]):
                return False
        return True

    def run(self, splits: Splits) -> list[Outcome]:
        outcomes: dict[int, Outcome] = {}
        work: dict[Hashable, tuple[Job, list[_Work]]] = {}
        for key, job in self.jobs.items():
            fits = self._fits.pop(key, None) or fit_to_all_rows(job, self.data, len(splits) + 1)
            for fit in fits:
                found = fit.outcomes(splits, self.loss, held_out=not self.brute_force)
                outcomes |= found
                served = {member: each for member, each in found.items() if each.route != REFIT}
                if served and not self.brute_force:
                    item = _Work(fit.part, served, _unfinished_folds(served.values(), splits))
                    work.setdefault(key, (job, []))[1].append(item)

        left = {}
        described = {member for member, each in outcomes.items() if each.route != REFIT}
        for member, candidate in self.candidates.items():
            if member not in outcomes:
                outcomes[member] = Outcome(REFIT, self.data.no_predictions(len(splits.rows)))
            if self.brute_force or outcomes[member].route == REFIT:
                outcomes[member].route, left[member] = REFIT, candidate
        # Sharing transformers makes a fold one task, which would idle workers if folds are few.
        share = not self.brute_force and len(splits) >= effective_n_jobs(self.n_jobs)
        every_fold = np.ones(len(splits), dtype=bool)
        for key, job in refit_jobs(left, share, whole=described).items():
            for part in job.parts:
                own = {member: outcomes[member] for member in part.members}
                is_scored = not self.brute_force and all(o.is_scored for o in own.values())
                item = _Work(part, own, every_fold, self.loss is not None and not is_scored)
                work.setdefault(key, (job, []))[1].append(item)
        if busy := [
            (job, items) for job, items in work.values() if any(i.folds.any() for i in items)
        ]:
            self._fit_folds(busy, splits)
        return [outcomes[member] for member in self.candidates]

    def _fit_folds(self, work: list[tuple[Job, list[_Work]]], splits: Splits) -> None:
        sent: list[tuple[list[_Work], int]] = []

        def tasks() -> Iterator[tuple[Any, ...]]:
            for job, items in work:
                folds = np.flatnonzero(np.any([item.folds for item in items], axis=0))
                for fold in [ALL_ROWS, *folds.tolist()]:
                    if wanted := [item for item in items if item.wants(fold)]:
                        sent.append((wanted, fold))
                        rows = () if fold == ALL_ROWS else (splits.train(fold), splits.test(fold))
                        yield Job(job.transformers, [item.part for item in wanted]), *rows

        total = sum(1 + int(np.any([i.folds for i in items], axis=0).sum()) for _, items in work)
        results = in_workers(attempt, self.data, tasks(), total, self.n_jobs)
        for number, attempts in enumerate(results):
            items, fold = sent[number]
            for item in items:
                for member, outcome in item.outcomes.items():
                    if outcome.failure is None:
                        self._record(attempts[member], member, outcome, splits, fold)

    def _record(
        self, result: Attempt, member: int, outcome: Outcome, splits: Splits, fold: int
    ) -> None:
        outcome.note(result.watch)
        if result.predicted is None:
            where = "on all rows" if fold == ALL_ROWS else f"in fold {fold}"
            outcome.failure = f"failed {where}: {result.watch.failure}"
            outcome.held_out[:] = np.nan
        elif fold != ALL_ROWS:
            outcome.held_out[splits.positions(fold)] = result.predicted
        elif self.loss is not None:
            outcome.score_training(result.predicted, self.data, self.loss, self.candidates[member])
            outcome.df = result.df if np.isnan(outcome.df) else outcome.df
            outcome.columns = result.columns or outcome.columns


def _unfinished_folds(outcomes: Iterable[Outcome], splits: Splits) -> Mask:
    unfinished = np.zeros(len(splits), dtype=bool)
    for outcome in outcomes:
        if not (finite := are_finite(outcome.held_out)).all():
            unfinished |= np.logical_or.reduceat(~finite, splits.starts[:-1])
    return unfinished
