"""Fit the candidates to a block of targets: linear ones to all at once, the rest one by one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.data import Data, Features, take_rows
from outsample.errors import require_memory
from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.blocks import overlapped
from outsample.numerics.maps import (
    Maps,
    held_out_tasks,
    is_worth_threads,
    loo_squares,
    nested_loo_squares,
)
from outsample.progress import tracked
from outsample.routes.attempts import Attempt, Watch, watched
from outsample.routes.evaluation import Evaluation, Running
from outsample.routes.fitter import Refitter, Troubles
from outsample.routes.shortcuts import WholeFit, fit_to_all_rows
from outsample.targets.plan import Plan
from outsample.targets.responses import variances


@dataclass(frozen=True)
class Scored:
    """For each target: its variance, its error, and the candidate with the lowest, or -1."""

    variance: Floats
    error: Floats
    best: Indices
    troubles: Troubles


@dataclass(frozen=True)
class Fitting:
    """``linear`` are the candidates whose fit is a fixed linear function of y."""

    refitter: Refitter
    linear: list[int]
    plan: Plan
    running: Running

    def score(self, Y: Floats) -> Scored:
        plan, size, troubles = self.plan, len(self.refitter.candidates), Troubles()
        weights = plan.data.w
        variance = variances(Y, plan.outer.rows, weights)
        usable = np.flatnonzero(variance > 0)
        sums = np.full((plan.n_sums, size, Y.shape[1]), np.nan)

        def unfinished(members: Iterable[int]) -> list[int]:
            return [m for m in members if np.isnan(sums[:, m].sum(axis=0)[usable]).any()]

        if plan.outer.leaves_one_out:
            self._leave_one_out(Y, sums)
        if members := unfinished(self.linear):
            sums[:, members] = self._by_folds(Y, members)[:, members]
        if members := unfinished(range(size)):
            for target in usable:
                sums[:, members, target] = self._alone(Y[:, target], members, troubles)
        sums[:, np.isnan(sums).any(axis=0)] = np.inf
        outer = sums[: len(plan.outer) if plan.nested else 1]
        totals = outer.sum(axis=0)
        error = totals.min(axis=0)
        if plan.nested:
            choices = sums[len(outer) :].argmin(axis=1, keepdims=True)
            error = np.take_along_axis(outer, choices, axis=1).sum(axis=(0, 1))
        is_scored = (variance > 0) & np.isfinite(error)
        error = np.where(is_scored, error / weights[plan.outer.rows].sum(), np.nan)
        return Scored(variance, error, np.where(is_scored, totals.argmin(axis=0), -1), troubles)

    def _leave_one_out(self, Y: Floats, sums: Floats) -> None:
        data = self.plan.data
        for members, maps in self._maps(self.linear, data, None):
            if self.plan.nested:
                what = f"Nested leave-one-out of {len(data):,} rows"
                require_memory(5 * len(data) ** 2, what, "Pass cv=10, or nested=False.")
                sums[:, members] = np.concatenate(nested_loo_squares(maps, Y, data.w))
            else:
                sums[0, members] = loo_squares(maps, Y, data.w)

    def _by_folds(self, Y: Floats, members: list[int]) -> Floats:
        data, (folds, tests) = self.plan.data, self.plan.fits
        sums = np.zeros((self.plan.n_sums, len(self.refitter.candidates), Y.shape[1]))
        pending: deque[tuple[Any, Floats]] = deque()

        def collect(n_running: int) -> None:
            while len(pending) > n_running:
                places, squares = pending.popleft()
                sums[places] += squares

        def steps() -> Iterator[list[Callable[[], None]]]:
            for fold, parts in enumerate(tracked(tests, len(tests))):
                train, X = folds.train(fold), take_rows(data.X, folds.test(fold))
                (numbers, rows), left = zip(*parts, strict=True), set(members)
                for served, maps in self._maps(members, data.take(train), X):
                    collect(n_running=1)
                    squares = np.zeros((len(parts), len(served), Y.shape[1]))
                    pending.append((np.ix_(numbers, served), squares))
                    yield held_out_tasks(maps, Y, train, rows, data.w, squares)
                    left -= set(served)
                sums[:, list(left)] = np.nan

        overlapped(steps(), is_worth_threads(Y))
        collect(n_running=0)
        return sums

    def _alone(self, y: Floats, members: list[int], troubles: Troubles) -> Floats:
        data, (folds, tests) = self.plan.data.with_response(y.astype(np.float64)), self.plan.fits
        numbers = np.concatenate([np.full(len(rows), n) for each in tests for n, rows in each])
        candidates = [self.refitter.candidates[member] for member in members]
        outcomes, sums = Evaluation(candidates, data, None, self.running).run(folds), []
        for member, outcome in zip(members, outcomes, strict=True):
            predicted = None if outcome.failure else outcome.held_out
            troubles.note(member, Attempt(predicted, Watch(0, outcome.findings, outcome.failure)))
            squares = data.w[folds.rows] * np.square(data.y[folds.rows] - outcome.held_out)
            sums.append(np.bincount(numbers, squares, self.plan.n_sums))
        return np.transpose(sums)

    def _maps(
        self, members: list[int], data: Data, X: Features | None
    ) -> Iterator[tuple[list[int], Maps]]:
        """Yield the maps to predictions at X, or else to residuals, where there are any."""
        for job in self.refitter.only(members).jobs:
            for fit in fit_to_all_rows(job, data):
                found: list[Maps] = []
                with watched(np.arange(0)):
                    if isinstance(fit, WholeFit):
                        found += (fit.path.residual_maps() if X is None else fit.path.maps(X)) or ()
                waiting = list(fit.part.members)
                for maps in found:
                    yield waiting[: len(maps.gains)], maps
                    del waiting[: len(maps.gains)]

    def predict(self, Y: Floats, best: Indices, X: Features) -> Floats:
        """Predict X for each target from its ``best`` candidate, fitted to all the rows."""
        data, predicted = self.plan.data, np.full((X.shape[0], len(best)), np.nan)
        chosen = sorted({*best.tolist()} & {*self.linear})
        for members, maps in self._maps(chosen, data, X):
            for member, gains in zip(members, maps.gains, strict=True):
                projected = maps.project(Y[:, best == member].astype(np.float64, copy=False))
                predicted[:, best == member] = maps.left @ (gains[:, None] * projected)
        for target in np.flatnonzero((best >= 0) & np.isnan(predicted.sum(axis=0))):
            rows = data.with_response(Y[:, target].astype(np.float64))
            attempt = self.refitter.only([best[target]])(rows, X)[best[target]]
            predicted[:, target] = np.nan if attempt.predicted is None else attempt.predicted
        return predicted
