"""Draw training sets, fit every candidate to each, and keep what the tables need."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from outsample.criteria import Totals
from outsample.data import Data, stack_rows, with_labels
from outsample.inference.jackknife import Sums
from outsample.judging import Judging
from outsample.losses import BRIER, DEVIANCE, SQUARED
from outsample.numerics.arrays import Floats
from outsample.one_fit import judge_fits
from outsample.routes.evaluation import Evaluation, Running
from outsample.routes.fitter import Fitter, Refitter, Troubles
from outsample.routes.outcome import Outcome
from outsample.routes.steps import Candidate
from outsample.schemes import make_splits
from outsample.simulation.parts import Gaussian
from outsample.simulation.scenario import Points, Scenario

CRITERIA = {"cp": "Cp", "aic": "AIC", "bic": "BIC", "gcv": "GCV"}
SETS_AT_ONCE = 16


@dataclass(frozen=True)
class Batch:
    """Some training sets' results.

    ``sums`` add up over the sets, for each candidate and probe. ``figures`` and each method's
    ``estimates`` have the shape (sets, candidates). ``seconds`` are each method's in all.
    """

    sums: Sums
    figures: dict[str, Floats]
    estimates: dict[str, Floats]
    seconds: dict[str, float]
    troubles: Troubles


@dataclass(frozen=True)
class _Fit:
    """Predictions for a training set's own rows and then the probes."""

    points: Points
    data: Data
    predicted: Floats
    df: Floats


@dataclass(frozen=True)
class Trials:
    """``probes`` are the points that every fit predicts; the first ``n_test`` give its error.

    ``fixed`` is the X of every set, if there is one. ``smoothers`` then fits all responses at
    once, if all candidates are linear.
    """

    scenario: Scenario
    law: Gaussian
    refitter: Refitter
    classes: Any
    probes: Points
    n_test: int
    fixed: Points | None
    smoothers: Fitter | None
    schemes: Sequence[Any]

    @cached_property
    def candidates(self) -> list[Candidate]:
        return list(self.refitter.candidates.values())

    def run(self, seeds: Sequence[np.random.SeedSequence]) -> Batch:
        troubles, sums = Troubles(), dict[str, Any]()
        figures, estimates, seconds = [], [], dict[str, float]()
        test = self.probes.first(self.n_test)
        for fit, seed in zip(self._fits(seeds, troubles), seeds, strict=True):
            predicted, n = self._as_scored(fit.predicted), len(fit.data)
            with np.errstate(all="ignore"):
                figures.append(self._figures(fit, predicted, test))
                succeeded = np.isfinite(figures[-1]["test_error"])[:, None]
                terms = self.law.terms(predicted[:, n:], self.probes) | {"count": np.ones(1)}
                for key, values in terms.items():
                    sums[key] = sums.get(key, 0) + np.where(succeeded, values, 0)
                estimates.append(self._criteria(fit))
                for method, errors, spent in self._cross_validations(fit.data, seed):
                    estimates[-1][method], seconds[method] = errors, seconds.get(method, 0) + spent
        return Batch(sums, stacked(figures), stacked(estimates), seconds, troubles)

    def _draw(self, seed: np.random.SeedSequence) -> tuple[Points, Data]:
        rng = np.random.default_rng(seed)
        points = self.fixed or self.scenario.draw_x(rng)
        y = self.scenario.draw_y(rng, points)
        return points, Data(points.X, y, np.arange(len(y)), classes=self.classes)

    def _fits(self, seeds: Sequence[np.random.SeedSequence], troubles: Troubles) -> Iterator[_Fit]:
        for first in range(0, len(seeds), SETS_AT_ONCE):
            drawn = [self._draw(seed) for seed in seeds[first : first + SETS_AT_ONCE]]
            if self.smoothers is None:
                yield from (self._refit(points, data, troubles) for points, data in drawn)
                continue
            Y = np.array([data.y for _, data in drawn])
            predictions = self.smoothers.on_responses(Y, self._fixed_and_probes).swapaxes(0, 1)
            for (points, data), predicted in zip(drawn, predictions, strict=True):
                yield _Fit(points, data, predicted, self.smoothers.traces)

    @cached_property
    def _fixed_and_probes(self) -> Any:
        return self.fixed and stack_rows([self.fixed.X, self.probes.X])

    def _refit(self, points: Points, data: Data, troubles: Troubles) -> _Fit:
        X, size = stack_rows([points.X, self.probes.X]), len(self.candidates)
        fit = _Fit(points, data, data.no_predictions(size, X.shape[0]), np.full(size, np.nan))
        for member, attempt in self.refitter(data, X, describe=True).items():
            troubles.note(member, attempt)
            if attempt.predicted is not None:
                fit.predicted[member], fit.df[member] = attempt.predicted, attempt.df
        return fit

    def _as_scored(self, predicted: Floats) -> Floats:
        """For two classes, a regressor's fit, or a bare label, stands for the probability."""
        if not self.scenario.is_binary:
            return predicted
        if self.classes is None:
            return with_labels(np.stack([1 - predicted, predicted], axis=-1))
        labels = predicted[..., -1:]
        from_labels = np.concatenate([1 - labels, labels, labels], axis=-1)
        return np.where(self._give_probabilities[:, None, None], predicted, from_labels)

    @cached_property
    def _give_probabilities(self) -> np.ndarray:
        return np.array([candidate.gives_probabilities for candidate in self.candidates])

    def _figures(self, fit: _Fit, predicted: Floats, test: Points) -> dict[str, Floats]:
        law, points, y = self.law, fit.points, fit.data.y
        own, new = predicted[:, : len(y)], predicted[:, len(y) : len(y) + len(test)]
        train, in_sample = law.loss.per_row(y, own).mean(1), law.expected(own, points).mean(1)
        # The noise has mean 0, so any fixed value may be taken off the fit. The truth is the best.
        noise, misses = y - points.mean, law.fit_of(own) - points.mean
        covariance = 2 * (law.score(own) - law.best_score(points)) @ noise / len(y)
        new_misses = law.fit_of(new) - test.mean
        by_covariance = misses @ noise / points.variance.mean()
        return {
            "train_error": train,
            "in_sample_error": in_sample,
            "test_error": law.expected(new, test).mean(axis=1),
            "optimism": in_sample - train,
            "covariance": covariance,
            "df": len(y) * covariance / 2 if law.loss is DEVIANCE else by_covariance,
            "nominal_df": fit.df,
            "r2_fitted": 1 - np.square(noise - misses).mean(axis=1) / y.var(),
            "squared_excess": np.square(misses if self.fixed else new_misses).mean(axis=1),
        }

    def _criteria(self, fit: _Fit) -> dict[str, Floats]:
        """Put each criterion on the scale of the error: squared, or for classifiers deviance."""
        data, loss = fit.data, SQUARED if self.classes is None else DEVIANCE
        errors = loss.per_row(data.y, fit.predicted[:, : len(data)]).mean(axis=1).tolist()
        blank = Outcome("", errors[:0])
        outcomes = [
            replace(blank, df=df, train_error=error, fit_error=error)
            for df, error in zip(fit.df.tolist(), errors, strict=True)
        ]
        judged = judge_fits(self.candidates, outcomes, Totals.of(data), Judging(loss))
        unit = judged.sigma2 if self.classes is None else 1.0
        scales = {"aic": unit, "bic": unit / len(data)}
        return {name: judged.columns[key] * scales.get(key, 1) for key, name in CRITERIA.items()}

    @property
    def criteria_share_the_scale(self) -> bool:
        return self.law.loss in ((SQUARED, BRIER) if self.classes is None else (DEVIANCE,))

    def _cross_validations(
        self, data: Data, seed: np.random.SeedSequence
    ) -> Iterator[tuple[str, Floats, float]]:
        for number, cv in enumerate(self.schemes):
            start = time.perf_counter()
            splits = make_splits(cv, data, len(data), int(seed.generate_state(1)[0]))
            outcomes = Evaluation(self.candidates, data, None, Running()).run(splits)
            predicted = self._as_scored(np.array([outcome.held_out for outcome in outcomes]))
            errors = self.law.loss.per_row(data.y[splits.rows], predicted).mean(axis=1)
            name = splits.scheme.removesuffix(" cross-validation")
            is_plain = isinstance(cv, int | str)
            yield (
                name if is_plain else f"{name} (cv[{number}])",
                errors,
                time.perf_counter() - start,
            )


def stacked(rows: Sequence[dict[str, Floats]]) -> dict[str, Floats]:
    return {key: np.vstack([row[key] for row in rows]) for key in rows[0]}
