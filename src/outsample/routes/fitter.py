"""Fit the same candidates again and again: to resamples, to new responses, to new samples."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from outsample.data import Data, Features, are_finite, take_rows
from outsample.errors import InputError, LimitError
from outsample.findings import Check, Finding, merge_findings
from outsample.numerics.arrays import Floats, Indices, Mask
from outsample.routes.attempts import Attempt, attempt_on, watched
from outsample.routes.evaluation import Running
from outsample.routes.jobs import REFIT, Job, refit_jobs, routed_jobs
from outsample.routes.outcome import Outcome
from outsample.routes.shortcuts import WholeFit, fit_to_all_rows
from outsample.routes.steps import Candidate
from outsample.workers import in_workers

# Beyond this, a smoother matrix costs more than a fit to each response.
MOST_SMOOTHER_CELLS = 4_000_000
# A route's fit to all rows costs about as much as so many of its fits to resamples.
RESAMPLES_PER_ROUTE = 4


@dataclass(frozen=True)
class Refitter:
    """Real fits, on the routes where they serve. Small enough to send to a worker."""

    candidates: dict[int, Candidate]
    routed: frozenset[int]

    @classmethod
    def like(cls, candidates: Sequence[Candidate], outcomes: Sequence[Outcome]) -> "Refitter":
        """Fit each candidate by the route that gave its outcome."""
        routed = (member for member, each in enumerate(outcomes) if each.route != REFIT)
        return cls(dict(enumerate(candidates)), frozenset(routed))

    def only(self, members: Iterable[int]) -> "Refitter":
        return replace(self, candidates={member: self.candidates[member] for member in members})

    @cached_property
    def jobs(self) -> list[Job]:
        routed = {m: each for m, each in self.candidates.items() if m in self.routed}
        rest = {m: each for m, each in self.candidates.items() if m not in self.routed}
        return [*routed_jobs(routed).values(), *refit_jobs(rest, len(rest) > 1, ()).values()]

    def __call__(self, training: Data, X: Features, describe: bool = False) -> dict[int, Attempt]:
        rows = np.arange(X.shape[0])
        found = (attempt_on(job, training, X, rows, describe) for job in self.jobs)
        return {member: each for attempts in found for member, each in attempts.items()}

    def once(self, training: Data, X: Features, troubles: "Troubles") -> Floats:
        """Return predictions of the shape (candidates, rows), with NaN where a fit failed."""
        predictions = training.no_predictions(len(self.candidates), X.shape[0])
        for member, attempt in self(training, X).items():
            troubles.note(member, attempt)
            predictions[member] = np.nan if attempt.predicted is None else attempt.predicted
        return predictions


@dataclass
class Troubles:
    """What went wrong in the fits, by each candidate's place."""

    findings: set[tuple[int, Finding]] = field(default_factory=set)
    failures: dict[int, list[str]] = field(default_factory=dict)

    def note(self, member: int, attempt: Attempt) -> None:
        # A resample often lacks a rare level, and that is part of what is being measured.
        self.findings |= {(member, f) for f in attempt.watch.findings if f.code != "unseen_level"}
        if attempt.predicted is None:
            self.failures.setdefault(member, []).append(str(attempt.watch.failure))

    def add(self, other: "Troubles") -> None:
        self.findings |= other.findings
        for member, causes in other.failures.items():
            self.failures.setdefault(member, []).extend(causes)

    def checks(self, candidates: Sequence[Candidate], effect: str) -> list[Check]:
        """``effect`` says what a failed fit does to the result."""
        failed = [
            (member, Finding("failed", f"{len(causes):,} fits failed, {effect}: {causes[0]}"))
            for member, causes in self.failures.items()
        ]
        found = sorted([*failed, *self.findings], key=lambda each: (each[0], repr(each[1])))
        return merge_findings((candidates[member].name, finding) for member, finding in found)

    def require_any(self, errors: Floats) -> None:
        if np.isnan(errors).all():
            cause = next(iter(self.failures.values()), ["its error is undefined."])[0]
            raise InputError(f"No model could be fitted: {cause}")


@dataclass(frozen=True)
class _Variation:
    """How to make each fit's rows from the same data, so that workers need the data only once."""

    data: Data
    vary: Callable[[Data, Any], Data]
    X: Features

    def fit(self, refitter: Refitter, change: Any, wanted: Mask | None) -> dict[int, Attempt]:
        X = self.X if wanted is None else take_rows(self.X, np.flatnonzero(wanted))
        return refitter(self.vary(self.data, change), X)


class Fitter:
    """Predictions have the shape (candidates, fits, rows), and NaN where a fit failed."""

    def __init__(
        self, candidates: Sequence[Candidate], data: Data, running: Running, resamples: bool = False
    ) -> None:
        """With ``resamples`` to come, routes share less of their work than for new responses."""
        self.data, self.size, self.n_jobs = data, len(candidates), running.n_jobs
        self.troubles = Troubles()
        self._fits: list[WholeFit] = []
        members, routed = dict(enumerate(candidates)), set()
        for job in () if running.brute_force else routed_jobs(members).values():
            for fit in fit_to_all_rows(job, data, RESAMPLES_PER_ROUTE if resamples else np.inf):
                if fit.watch.is_final:
                    name = next(iter(fit.part.members.values())).name
                    raise LimitError(f"{name} was stopped: {fit.watch.failure}")
                if isinstance(fit, WholeFit):
                    routed |= self._adopt(fit)
        self.refitter = Refitter(members, frozenset(routed))

    def _adopt(self, fit: WholeFit) -> set[int]:
        """Keep a fit and its findings, and return the members that it serves."""
        with watched(self.data.rows) as watch:
            outcomes = dict(zip(fit.part.members, fit.score(None), strict=True))
        if watch.failure is not None:
            return set()
        self._fits.append(fit)
        for index, (member, outcome) in enumerate(outcomes.items()):
            found = [*fit.watch.findings, *outcome.findings, *fit.findings(index)]
            self.troubles.findings |= {(member, each) for each in found}
        return {member for member, outcome in outcomes.items() if outcome.route != REFIT}

    @cached_property
    def traces(self) -> Floats:
        """Each candidate's df where that is the trace of a smoother, and NaN for the others."""
        traces = np.full(self.size, np.nan)
        for fit in self._fits:
            if fit.path.has_trace or fit.path.leverage() is not None:
                traces[list(fit.part.members)] = fit.path.df()
        return np.where([m in self.refitter.routed for m in range(self.size)], traces, np.nan)

    @cached_property
    def linear(self) -> list[int]:
        """The regressors whose fit is a fixed linear function of y, at an affordable size."""
        is_small = len(self.data) ** 2 <= MOST_SMOOTHER_CELLS
        return [
            member
            for fit in self._fits
            if self.data.classes is None and not fit.path.has_trace
            for member in fit.part.members
            if np.isfinite(self.traces[member]) and (is_small or fit.path.is_factored)
        ]

    def once(self) -> Floats:
        """Return the fitted values, of the shape (candidates, rows)."""
        return self.refitter.once(self.data, self.data.X, self.troubles)

    def on_resamples(
        self, counts: Indices, X: Features | None = None, wanted: Mask | None = None
    ) -> Floats:
        """Predict X, or all the rows, from a fit to each resample, given as row counts.

        Where a fit's row of X is not ``wanted``, the prediction may be left at 0.
        """
        data, X = self.data, self.data.X if X is None else X
        predictions = self._by_shortcuts(lambda fit: fit.path.resampled(counts, X), counts, X)
        drawn = data.as_drawn() if counts.max() > 1 else data
        return self._refit_gaps(predictions, _Variation(drawn, Data.resample, X), counts, wanted)

    def on_responses(self, Y: Floats, X: Features | None = None) -> Floats:
        """Predict X, or all the rows, from a fit to each row of Y in place of the response."""
        data, X = self.data, self.data.X if X is None else X

        def at_once(fit: WholeFit) -> Floats | None:
            if not set(fit.part.members) <= set(self.linear):
                return fit.path.with_responses(Y, X)
            mapped = [maps.apply(Y.T) for maps in fit.path.maps(X) or ()]
            return np.concatenate(mapped).swapaxes(1, 2)

        predictions = self._by_shortcuts(at_once, Y, X)
        return self._refit_gaps(predictions, _Variation(data, Data.with_response, X), Y)

    def _by_shortcuts(
        self, shortcut: Callable[[WholeFit], Floats | None], fits: np.ndarray, X: Features
    ) -> Floats:
        found = []
        for fit in self._fits:
            with watched(np.arange(X.shape[0])):
                if (predicted := shortcut(fit)) is not None:
                    found.append((list(fit.part.members), predicted))
        if len(found) == 1 and len(found[0][0]) == self.size:
            predictions = found[0][1]
        else:
            predictions = self.data.no_predictions(self.size, len(fits), X.shape[0])
            for members, predicted in found:
                predictions[members] = predicted
        predictions[[m for m in range(self.size) if m not in self.refitter.routed]] = np.nan
        return predictions

    def _refit_gaps(
        self,
        predictions: Floats,
        variation: _Variation,
        changes: np.ndarray,
        wanted: Mask | None = None,
    ) -> Floats:
        with np.errstate(all="ignore"):
            sums = predictions.reshape(self.size * predictions.shape[1], -1).sum(axis=1)
        gaps = ~are_finite(sums).reshape(self.size, -1)
        if wanted is not None:
            predictions[gaps] = 0
            gaps &= wanted.any(axis=1)
        left = np.flatnonzero(gaps.any(axis=0)).tolist()
        refitters: dict[bytes, Refitter] = {}

        def tasks() -> Iterator[tuple[Any, ...]]:
            for index in left:
                members = np.flatnonzero(gaps[:, index])
                if (key := members.tobytes()) not in refitters:
                    refitters[key] = self.refitter.only(members.tolist())
                yield refitters[key], changes[index], None if wanted is None else wanted[index]

        results = in_workers(_Variation.fit, variation, tasks(), len(left), self.n_jobs)
        for index, attempts in zip(left, results, strict=True):
            for member, attempt in attempts.items():
                self.troubles.note(member, attempt)
                failed = attempt.predicted is None
                rows = slice(None) if failed or wanted is None else wanted[index]
                predictions[member, index, rows] = np.nan if failed else attempt.predicted
        return predictions
