"""`LogisticRegression`, plain or L2, and `PoissonRegressor`, iterated to their optimum."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, PoissonRegressor

from outsample.data import Data, Features, as_matrix, with_labels
from outsample.findings import Finding
from outsample.models.base import is_number
from outsample.numerics.arrays import Floats, Folds, Indices
from outsample.numerics.families import CLASSES, COUNTS, probabilities
from outsample.numerics.glm_path import GlmFit
from outsample.numerics.linear import Shrinkage
from outsample.routes.path import CHEAP_OPERATIONS, Match, NoShortcut, Path
from outsample.routes.scaler import require_plain_scaling, split_scaler
from outsample.routes.steps import Step
from outsample.splits import Splits

SOLVER_SETTINGS = {"solver", "tol", "max_iter", "verbose", "warm_start", "random_state", "n_jobs"}
# liblinear penalises the intercept, which is another problem.
SOLVERS = ("auto", "lbfgs", "newton-cg", "newton-cholesky", "sag", "saga")
# Exactly 0 would mark a model as one that can give probability 0.
TINY = 1e-300
# Beyond this, the Hessian costs more than the refits that it saves.
MOST_COEFFICIENTS = 2000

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
    solver = tuple(last.settings[name] for name in ("solver", "tol", "max_iter"))
    shared = (intercept, scaler, alpha == 0, solver)
    route = "poisson" if last.kind is PoissonRegressor else "logistic"
    return Match(route, GlmPath, front, shared, alpha)


class GlmPath(Path):
    has_trace = True

    def __init__(self, shared: tuple[Any, ...], alphas: list[float], data: Data) -> None:
        super().__init__(data, len(alphas))
        intercept, scaler, is_unpenalised, _ = shared
        self.depends_on_span_only = intercept and is_unpenalised
        if data.y.min() < 0 or min(data.X.shape) * max(data.n_classes - 1, 1) > MOST_COEFFICIENTS:
            raise NoShortcut
        self.fit = _fit(data, Shrinkage(np.array(alphas), intercept, scaler))
        if scaler:
            require_plain_scaling(data, self.fit.basis.moments)

    def _means(self, predictors: Floats) -> Floats:
        if self.data.classes is None:
            return np.exp(predictors[..., 0, :])
        return with_labels(np.maximum(probabilities(predictors), TINY).swapaxes(-1, -2))

    def predict(self, X: Features) -> Floats:
        return self._means(self.fit.predictors(as_matrix(X)))

    def fitted(self) -> Floats:
        return self._means(self.fit.predictors())

    def df(self) -> Floats:
        return np.array([self.fit.df(candidate) for candidate in range(self.size)], dtype=float)

    @cached_property
    def loo(self) -> Floats | None:
        return self.without_folds(Folds.of_single_rows(len(self.data)))

    def without_folds(self, splits: Folds) -> Floats | None:
        return self._means(self.fit.without_folds(splits)) if self.fit.has_shortcuts else None

    def resampled(self, counts: Indices, X: Features) -> Floats | None:
        if not self.fit.has_shortcuts:
            return None
        return self._means(self.fit.predictors(as_matrix(X), self.fit.resampled(counts)))

    def is_cheap(self, splits: Splits) -> bool:
        glm = self.fit.glm
        per_fold = self.size * (glm.y.size * (20 * len(glm.columns) + 400) + 4 * glm.size**3)
        is_affordable = self.fit.has_shortcuts and len(splits) * per_fold <= CHEAP_OPERATIONS
        return is_affordable and bool(np.isfinite(self.fit.coefficients).all())

    def hardest_first(self) -> list[int]:
        return list(np.argsort(self.fit.penalty.alphas))

    def leave_to_refits(self, candidate: int) -> None:
        self.fit.unwanted.add(candidate)

    def findings(self, candidate: int) -> list[Finding]:
        coefficients = self.fit.coefficients[candidate]
        if np.isnan(coefficients).any():
            is_unbounded = self.depends_on_span_only and np.ptp(self.data.y) > 0
            return [ALL_ZERO if self.data.classes is None else SEPARATION] if is_unbounded else []
        if self.data.classes is None or len(self.data) <= len(self.fit.glm.columns):
            return []
        log_odds = self.fit.predictors(coefficients=coefficients)
        own = np.einsum("mi,mi->i", log_odds, self.fit.glm.y)
        is_right = (own >= log_odds.max(axis=0, initial=0)) & log_odds.any(axis=0)
        return [SEPARATION] if is_right.all() else []

    def span(self) -> Floats | None:
        if not self.depends_on_span_only:
            return None
        weights = self.data.sample.w
        return np.asarray((self.fit.glm.columns * np.sqrt(weights / weights.sum())).T)


def _fit(data: Data, penalty: Shrinkage) -> GlmFit:
    if data.classes is None:
        return GlmFit(data.sample, data.y[None], COUNTS, penalty, per_weight=True)
    if not np.bincount(data.y.astype(np.intp), data.weights, data.n_classes).all():
        raise NoShortcut
    return GlmFit(data.sample, data.numbers.T[1:], CLASSES, penalty, per_weight=False)
