"""`LogisticRegression`, plain or L2, and `PoissonRegressor`, iterated to their optimum."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from outsample.data import MOST_CELLS_TO_DENSIFY, Data, Features, as_matrix, with_labels
from outsample.findings import Finding
from outsample.models.base import is_number
from outsample.numerics.arrays import Floats, Folds, Indices, Sample
from outsample.numerics.glm import BERNOULLI, POISSON, logistic
from outsample.numerics.glm_path import GlmFit, Penalty, penalised_trace
from outsample.numerics.linear import Shrinkage
from outsample.routes.linear import require_plain_scaling, split_scaler
from outsample.routes.path import CHEAP_OPERATIONS, Match, NoShortcut, Path
from outsample.routes.steps import Step
from outsample.splits import Splits

SOLVER_SETTINGS = {"solver", "tol", "max_iter", "verbose", "warm_start", "random_state", "n_jobs"}
# liblinear penalises the intercept, which is another problem.
SOLVERS = ("auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")
# Exactly 0 would mark a model as one that can give probability 0.
TINY = 1e-300
MOST_COEFFICIENTS = 3000

SEPARATION = Finding(
    "separation",
    "the features separate the classes perfectly, in all rows or some. Without a penalty there "
    "is then no optimum, and the numbers depend on where the solver stops; with or without one, "
    "the interval is unreliable. Look for a leak or a rare level, or use a penalty (a finite C).",
)
ALL_ZERO = Finding(
    "separation",
    "the features mark out rows whose counts are all 0, so there is no optimum and the numbers "
    "depend on where the solver stops. Merge rare levels, or use a penalty (alpha above 0).",
)


def l2_penalty(step: Step) -> float | None:
    """Return the weight on half the squared slopes, or None if the settings ask for more."""
    known = {"alpha", "fit_intercept", *SOLVER_SETTINGS}
    known |= {"C", "l1_ratio", "penalty"} if step.kind is LogisticRegression else set()
    if step.kind not in (LogisticRegression, PoissonRegressor) or not step.sets_only(known):
        return None
    settings = step.settings
    if settings["solver"] not in SOLVERS or not isinstance(settings["fit_intercept"], bool):
        return None
    # scikit-learn 1.10 turns C into alpha, and drops penalty.
    alpha, inverse = settings.get("alpha", 1.0), settings.get("C", "deprecated")
    if inverse != "deprecated":
        is_valid = alpha == 1 and (inverse == np.inf or (is_number(inverse) and inverse > 0))
        alpha = 1 / float(inverse) if is_valid else None
    penalty = settings.get("penalty", "deprecated")
    if not is_number(alpha):
        return None
    if penalty is None or (penalty in ("deprecated", "l2") and alpha == 0):
        return 0.0
    is_l2 = penalty == "l2" or (penalty == "deprecated" and not settings.get("l1_ratio"))
    return float(alpha) if is_l2 else None


def logistic_penalties(alphas: Iterable[float], settings: dict[str, Any]) -> dict[str, list[float]]:
    """Spell penalties as a `LogisticRegression` with these settings takes them: alpha, or C."""
    if settings.get("C", "deprecated") == "deprecated":
        return {"alpha": list(alphas)}
    return {"C": [1 / alpha if alpha else np.inf for alpha in alphas]}


def match_glm(steps: tuple[Step, ...]) -> Match | None:
    last = steps[-1]
    if (alpha := l2_penalty(last)) is None:
        return None
    intercept = last.settings["fit_intercept"]
    front, scaler = split_scaler(steps[:-1]) if intercept else (steps[:-1], False)
    is_poisson = last.kind is PoissonRegressor
    solver = tuple(last.settings[name] for name in ("solver", "tol", "max_iter"))
    shared = (is_poisson, intercept, scaler, alpha == 0, solver)
    return Match("poisson" if is_poisson else "logistic", GlmPath, front, shared, alpha)


class GlmPath(Path):
    def __init__(self, shared: tuple[Any, ...], alphas: list[float], data: Data) -> None:
        super().__init__(data, len(alphas))
        self.is_poisson, intercept, scaler, is_unpenalised, _ = shared
        self.depends_on_span_only = intercept and is_unpenalised
        if data.y.min() < 0 or (not self.is_poisson and data.n_classes != 2):
            raise NoShortcut
        penalty = Penalty(np.array(alphas), intercept, scaler, per_weight=self.is_poisson)
        self.fit = GlmFit(data.sample, POISSON if self.is_poisson else BERNOULLI, penalty)
        if scaler:
            require_plain_scaling(data, self.fit.axes.moments)

    def _means(self, predictors: Floats) -> Floats:
        if self.is_poisson:
            return np.exp(predictors)
        return with_labels(np.maximum(logistic(np.stack([-predictors, predictors], axis=-1)), TINY))

    def predict(self, X: Features) -> Floats:
        return self._means(self.fit.predictors(as_matrix(X)))

    def fitted(self) -> Floats:
        return self._means(self.fit.predictors())

    def df(self) -> Floats:
        return self.fit.df()

    @cached_property
    def loo(self) -> Floats | None:
        return self.without_folds(Folds.of_single_rows(len(self.data)))

    def without_folds(self, splits: Folds) -> Floats | None:
        return self._means(self.fit.without_folds(splits)) if self.fit.has_shortcuts else None

    def resampled(self, counts: Indices, X: Features) -> Floats | None:
        if not self.fit.has_shortcuts:
            return None
        return self._means(self.fit.resampled(counts) @ self.fit.design(as_matrix(X)).T)

    def is_cheap(self, splits: Splits) -> bool:
        n, width = self.fit.glm.design.shape
        per_fold = self.size * (n * (20 * width + 400) + 4 * width**3)
        has_optimum = np.isfinite(self.fit.coefficients).all()
        return (
            bool(has_optimum)
            and self.fit.has_shortcuts
            and len(splits) * per_fold <= CHEAP_OPERATIONS
        )

    def hardest_first(self) -> list[int]:
        return list(np.argsort(self.fit.penalty.alphas))

    def findings(self, candidate: int) -> list[Finding]:
        coefficients = self.fit.coefficients[candidate]
        if np.isnan(coefficients).any():
            is_unbounded = self.depends_on_span_only and np.ptp(self.data.y) > 0
            return [ALL_ZERO if self.is_poisson else SEPARATION] if is_unbounded else []
        if self.is_poisson or len(self.data) <= len(coefficients):
            return []
        is_right = (self.fit.glm.design @ coefficients > 0) == self.data.y
        return [SEPARATION] if is_right.all() else []

    def span(self) -> Floats | None:
        if not self.depends_on_span_only:
            return None
        weights = self.data.sample.w
        return np.asarray(self.fit.glm.design * np.sqrt(weights / weights.sum())[:, None])


def describe_refit(estimator: Any, data: Data) -> tuple[float, list[Finding]]:
    """Return the df of a model that was refitted, such as a multinomial one, and any separation."""
    if (alpha := l2_penalty(Step(estimator))) is None:
        return np.nan, []
    n, p = data.X.shape
    if p * max(data.n_classes, 1) > MOST_COEFFICIENTS or n * p > MOST_CELLS_TO_DENSIFY:
        return np.nan, []
    sample, intercept = data.sample, estimator.fit_intercept
    if not alpha:
        plain = Penalty(np.zeros(1), intercept)
        indicators = list(data.numbers.T) if data.n_classes > 2 else []
        fits = (GlmFit(Sample(sample.X, y, sample.weights), BERNOULLI, plain) for y in indicators)
        findings = [SEPARATION] * any(np.isnan(fit.coefficients).any() for fit in fits)
        rank = Shrinkage.least_squares(intercept).fit(sample).df[0]
        return float(rank * max(data.n_classes - 1, 1)), findings
    if data.classes is None:
        curvature, alpha = estimator.predict(data.X)[:, None, None], alpha * sample.w.sum()
    else:
        shares = estimator.predict_proba(data.X)[:, int(data.n_classes == 2) :]
        curvature = shares[:, :, None] * (np.eye(shares.shape[1]) - shares[:, None, :])
    return penalised_trace(sample, curvature, alpha, intercept), []
