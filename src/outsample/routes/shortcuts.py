"""All that one fit to all the rows can say of a part's candidates."""

from dataclasses import dataclass, replace

import numpy as np

from outsample.data import Data
from outsample.findings import Finding
from outsample.losses import SQUARED, Loss
from outsample.numerics.arrays import Floats
from outsample.routes.attempts import Attempt, Watch, attempt_on, watched
from outsample.routes.front import Front
from outsample.routes.jobs import REFIT, Job, Part, fit_behind, whole_refit
from outsample.routes.outcome import Outcome
from outsample.routes.path import FAR_FROM_OPTIMUM, NoShortcut, Path
from outsample.routes.sparsity import refits_are_quicker
from outsample.splits import Splits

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


@dataclass(frozen=True)
class Declined:
    """A part whose route could not take these rows."""

    part: Part
    data: Data
    watch: Watch

    def is_cheap(self, splits: Splits) -> bool:
        return False

    def outcomes(self, splits: Splits, loss: Loss | None, held_out: bool) -> dict[int, Outcome]:
        """Leave the candidates to refitting, unless that would only meet the same limit."""
        failure = f"was stopped: {self.watch.failure}" if self.watch.is_final else None
        return {
            member: Outcome(REFIT, self.data.no_predictions(len(splits.rows)), failure=failure)
            for member in self.part.members
        }


@dataclass(frozen=True)
class WholeFit:
    """A part fitted on its route to all the rows."""

    part: Part
    front: Front
    path: Path
    watch: Watch

    @property
    def data(self) -> Data:
        return self.front.stages[0]

    def is_cheap(self, splits: Splits) -> bool:
        is_cheap = False
        with watched(self.data.rows) as watch:
            is_cheap = self.path.is_cheap(splits)
        self.watch.seconds += watch.seconds
        return is_cheap

    def outcomes(self, splits: Splits, loss: Loss | None, held_out: bool) -> dict[int, Outcome]:
        """Score the fit under ``loss``, if given, and with ``held_out`` take the shortcuts.

        A candidate that the route turns out not to serve comes back marked for refitting.
        """
        path = self.path
        with watched(self.data.rows) as watch:
            outcomes = self.score(loss)
            is_served = any(outcome.route != REFIT for outcome in outcomes)
            predictions = path.held_out(splits) if held_out and is_served else None
            if is_served and loss and self.data.groups is None and not splits.time_ordered:
                self._read_loo(outcomes, splits, loss)
            for index, outcome in enumerate(outcomes):
                outcome.findings += self.findings(index)
        if watch.failure is not None:
            return Declined(self.part, self.data, watch).outcomes(splits, loss, held_out)
        if predictions is None:
            predictions = self.data.no_predictions(path.size, len(splits.rows))
        for outcome, predicted in zip(outcomes, predictions, strict=True):
            outcome.held_out = predicted
            outcome.note(self.watch, 1 / path.size)
            outcome.seconds += watch.seconds / path.size
        return dict(zip(self.part.members, outcomes, strict=True))

    def findings(self, index: int) -> list[Finding]:
        return self.front.name_findings(self.path.findings(index))

    def score(self, loss: Loss | None) -> list[Outcome]:
        """Describe the fit, and mark for refitting the candidates whose own fit would differ."""
        outcomes = [Outcome(self.part.route, np.empty(0)) for _ in self.part.members]
        if loss is None and not len(self.path.hardest_first()):
            return outcomes
        if loss is not None:
            df, squares = self.path.df().tolist(), self.path.trace_of_square().tolist()
            for index, outcome in enumerate(outcomes):
                outcome.df, outcome.trace_of_square = df[index], squares[index]
                outcome.columns = self.front.name_columns(self.path.chosen_columns(index))
        if loss is SQUARED and (errors := self.path.training_squares()) is not None:
            for outcome, error in zip(outcomes, errors.tolist(), strict=True):
                outcome.train_error = outcome.fit_error = error
            return outcomes
        fitted, candidates = self.path.fitted(), list(self.part.members.values())
        if loss is not None:
            for outcome, own, candidate in zip(outcomes, fitted, candidates, strict=True):
                outcome.score_training(own, self.data, loss, candidate)
                if np.isnan(own.sum()):
                    outcome.leave_to_refits(self.path.has_trace)
        for index in self.path.hardest_first():
            if np.isnan(fitted[index]).any():
                continue
            real, refit = self.path.as_its_solver_fits(index), None
            if real is None:
                refit = self._refit(index)
                real = refit.predicted
            if real is not None and self._is_near(fitted[index], real):
                break
            outcome = outcomes[index]
            outcome.leave_to_refits(self.path.has_trace)
            outcome.findings.append(STOPS_SHORT)
            self.path.leave_to_refits(index)
            if loss is not None and refit is not None and real is not None:
                outcome.note(refit.watch)
                outcome.score_training(real, self.data, loss, candidates[index])
        return outcomes

    def _refit(self, index: int) -> Attempt:
        member, candidate = list(self.part.members.items())[index]
        job, data = Job([], [whole_refit(member, candidate)]), self.data
        return attempt_on(job, data, data.X, data.rows, describe=False)[member]

    def _is_near(self, optimum: Floats, real: Floats) -> bool:
        observed = self.data.numbers
        optimum, real = (
            each.reshape(len(observed), -1)[:, : observed.shape[1]] for each in (optimum, real)
        )
        miss, noise = (
            self.data.mean(np.square(optimum - other).sum(axis=1)) for other in (real, observed)
        )
        return miss <= FAR_FROM_OPTIMUM**2 * max(noise, 1e-4 * float(np.var(optimum)))

    def _read_loo(self, outcomes: list[Outcome], splits: Splits, loss: Loss) -> None:
        path, data = self.path, self.data
        if not (splits.leaves_one_out or path.loo_is_free) or path.loo is None:
            return
        for index, outcome in enumerate(outcomes):
            if outcome.route == REFIT:
                continue
            if len(rows := path.rows_of_leverage_one(index)):
                outcome.has_leverage_one = True
                items = tuple(f"row {row}" for row in data.rows[rows])
                outcome.findings.append(replace(LEVERAGE_ONE, items=items))
            elif not splits.leaves_one_out and np.isfinite(path.loo[index].sum()):
                outcome.loo = data.mean(loss.per_row(data.y, path.loo[index]))


def fit_to_all_rows(job: Job, data: Data, n_fits: float = np.inf) -> list[WholeFit | Declined]:
    """``n_fits`` is the number of refits of each candidate that its route would replace."""
    with watched(data.rows) as shared:
        front = job.fit_front(data)
    if shared.failure is not None:
        return [Declined(part, data, shared) for part in job.parts]
    fits: list[WholeFit | Declined] = []
    for part in job.parts:
        with watched(data.rows) as watch:
            if refits_are_quicker(front, part, n_fits):
                raise NoShortcut
            path = fit_behind(front, part)
        watch.seconds += shared.seconds / len(job.parts)
        watch.findings += shared.findings
        fits.append(
            Declined(part, data, watch) if watch.failure else WholeFit(part, front, path, watch)
        )
    return fits
