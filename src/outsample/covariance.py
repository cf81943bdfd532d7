"""`effective_df` and `optimism`: what a fit owes to the noise in its own rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from outsample.comparison import compare
from outsample.draws import read_resamples
from outsample.errors import InputError
from outsample.findings import Check
from outsample.inputs import read_column, read_numbers
from outsample.judging import Judging, read_loss
from outsample.losses import CLASS_LOSSES, POISSON, SQUARED, Loss
from outsample.numerics.arrays import Floats
from outsample.parametric import Reference, covariances, mean_and_se, reference_from
from outsample.preparation import Problem, prepare
from outsample.report.cells import number, plain
from outsample.routes.evaluation import Running
from outsample.routes.fitter import Fitter


@dataclass(frozen=True)
class EffectiveDf:
    """Degrees of freedom, the intercept included. ``se`` is the Monte Carlo error: 0 if exact."""

    estimate: float
    se: float
    checks: tuple[Check, ...]

    def __str__(self) -> str:
        return _text(f"Effective df {_with_error(self.estimate, self.se)}", self.checks)


@dataclass(frozen=True)
class Optimism:
    """``train_error + estimate`` is ``in_sample_error``: the loss on new y at the same X."""

    estimate: float
    se: float
    train_error: float
    in_sample_error: float
    loss: str
    sigma2: float
    """The noise variance behind the estimate; NaN for classes and counts."""
    checks: tuple[Check, ...]

    def __str__(self) -> str:
        return _text(
            f"In-sample {self.loss} {number(self.in_sample_error)} = training error "
            f"{number(self.train_error)} + optimism {_with_error(self.estimate, self.se)}",
            self.checks,
        )


def effective_df(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sigma2: float | None = None,
    mean: Any = None,
    n_boot: int = 200,
    groups: Any = None,
    sample_weight: Any = None,
    missing: str = "drop",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> EffectiveDf:
    """Return the sum over rows of cov(fit, response) / sigma2, for any estimator.

    For a linear smoother or a GLM this is a trace, and exact. Any other model is refitted to
    ``n_boot`` responses drawn around ``mean``, so that all its searching is counted.

    Parameters
    ----------
    sigma2 : float, optional
        The noise variance. By default, the smaller of the model's held-out error and a plain
        linear fit's residual variance.
    mean : array or number, optional
        The true mean of each row, or for two classes the probability of the second. By default
        it is the model's own fit; for classes, its held-out predictions, recalibrated.
    X, y, groups, sample_weight, missing, n_jobs, random_state
        As in `assess`.
    """
    rows = {"groups": groups, "sample_weight": sample_weight, "missing": missing}
    study = _Study(prepare(model, X, y, random_state=random_state, **rows), n_jobs)
    judging = Judging(read_loss(None, study.problem.candidates, study.problem.data), sigma2)
    if np.isfinite(trace := study.fitter.traces[0]):
        return EffectiveDf(float(trace), 0.0, study.checks())
    df, _ = study.resample(study.reference(judging, mean), judging.loss, n_boot)
    return EffectiveDf(*df, study.checks())


def optimism(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    loss: str | None = None,
    sigma2: float | None = None,
    mean: Any = None,
    n_boot: int = 200,
    groups: Any = None,
    sample_weight: Any = None,
    missing: str = "drop",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Optimism:
    """Estimate by how much the training error is too low: (2 / n) sum cov(fit, response).

    The fit is the prediction under squared loss, the label under 0/1 loss and the logit under
    deviance. For a linear smoother under squared loss this is 2 df sigma2 / n, as in Cp. The
    arguments are those of `effective_df`, and ``loss`` that of `assess`.
    """
    rows = {"groups": groups, "sample_weight": sample_weight, "missing": missing}
    study = _Study(prepare(model, X, y, random_state=random_state, **rows), n_jobs)
    data = study.problem.data
    chosen = read_loss(loss, study.problem.candidates, data)
    if chosen not in (SQUARED, POISSON, *CLASS_LOSSES.values()):
        raise InputError(
            f"No covariance gives the optimism of the {chosen.title}. Use a loss of squared, "
            "poisson, zero_one, deviance or brier, or hold rows out with assess."
        )
    reference = study.reference(Judging(chosen, sigma2), mean)
    if chosen is SQUARED and np.isfinite(trace := study.fitter.traces[0]):
        estimate, se = float(2 * trace * reference.sigma2 / data.n_weighted), 0.0
    else:
        _, (estimate, se) = study.resample(reference, chosen, n_boot)
    train = data.mean(chosen.per_row(data.y, study.fitted[0]))
    total = train + estimate
    return Optimism(estimate, se, train, total, chosen.title, reference.sigma2, study.checks())


class _Study:
    """One model, fitted, and ready to be fitted again to other responses."""

    def __init__(self, problem: Problem, n_jobs: int | None) -> None:
        if len(problem.candidates) > 1:
            raise InputError(
                "Pass a single model. To count the choice within a grid, pass a SearchCV; to "
                "measure each candidate, call assess with effective_df=True."
            )
        self.problem, self.running = problem, Running.read("auto", n_jobs)
        self.fitter = Fitter(problem.candidates, problem.data, self.running)

    @cached_property
    def fitted(self) -> Floats:
        fitted = self.fitter.once()
        self.fitter.troubles.require_any(fitted)
        return fitted

    def reference(self, judging: Judging, mean: Any) -> Reference:
        candidates, data, fitted = self.problem.candidates, self.problem.data, self.fitted
        is_gaussian = data.classes is None and judging.loss is not POISSON
        if is_gaussian and judging.sigma2 is not None:
            found = Reference(fitted[0], judging.sigma2)
        else:
            comparison = compare(candidates, data, judging, running=self.running)
            found = reference_from(comparison, candidates, data, fitted)
        return found if mean is None else replace(found, mean=self._read_mean(mean, is_gaussian))

    def _read_mean(self, mean: Any, is_gaussian: bool) -> Floats:
        data, n = self.problem.data, self.problem.n_given
        given = np.full(n, mean) if np.ndim(mean) == 0 else mean
        values = read_numbers("mean", read_column("mean", given, np.empty((n, 0))))[data.rows]
        highest = 1 if data.classes is not None else np.inf
        if data.n_classes > 2:
            raise InputError("mean can be given for two classes only. Leave it out.")
        if not ((values >= (-np.inf if is_gaussian else 0)) & (values <= highest)).all():
            raise InputError(
                "mean must be a number in every row: not below 0 for counts, and from 0 to 1 for "
                "classes."
            )
        return values if data.classes is None else np.column_stack([1 - values, values])

    def resample(self, reference: Reference, loss: Loss, n_boot: int) -> list[tuple[float, float]]:
        if reference.sigma2 == 0:
            raise InputError("The model fits exactly, which leaves no noise to draw. Pass sigma2.")
        seed = self.problem.seed
        terms = covariances(self.fitter, reference, loss, read_resamples("n_boot", n_boot), seed)
        self.fitter.troubles.require_any(terms[1])
        return [(float(mean[0]), float(se[0])) for mean, se in map(mean_and_se, terms)]

    def checks(self) -> tuple[Check, ...]:
        troubles = self.fitter.troubles.checks(self.problem.candidates, "and were left out")
        return (*self.problem.gaps(), *troubles)


def _with_error(estimate: float, se: float) -> str:
    return f"{number(estimate)} " + (f"(Monte Carlo error {se:.2g})" if se else "(exact)")


def _text(line: str, checks: tuple[Check, ...]) -> str:
    return "\n".join(map(plain, [line, *(f"! {check.message}" for check in checks)]))
