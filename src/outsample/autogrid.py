"""The values that ``grid(model)`` tries when it is given none."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.utils.sparsefuncs import mean_variance_axis

from outsample.data import Data, is_thin, lean_matrix
from outsample.errors import InputError, LimitError, listing
from outsample.models.linear import LeastSquares, Polynomial
from outsample.models.local import KernelSmoother, KNearest
from outsample.models.plug_in import PlugIn
from outsample.models.splines import RegressionSpline, SmoothingSpline
from outsample.models.subsets import BestSubset, Stepwise
from outsample.numerics.arrays import Floats, Indices, Sample
from outsample.numerics.smoothing_spline import SplineRows
from outsample.routes.front import Front
from outsample.routes.glm import logistic_penalties
from outsample.routes.steps import Step, flatten

MOST_TERMS_FOR_EVERY_SIZE = 40
N_PENALTIES = 30
MOST_ROWS = 5000
"""Scales and ranges are read off a sample of this many rows."""

Values = Mapping[str, Iterable[Any]]


@dataclass(frozen=True)
class Scale:
    """A ``sample`` of the features that reach the last step, and the size of the whole data."""

    step: Step
    sample: Sample
    n_rows: int
    total_weight: float
    n_terms: int

    @property
    def n_columns(self) -> int:
        return int(self.sample.X.shape[1])

    @property
    def variances(self) -> Floats:
        X = self.sample.X
        variances = mean_variance_axis(X, 0)[1] if is_thin(X) else X.var(axis=0, dtype=np.float64)
        return np.asarray(variances[variances > 0] if variances.any() else np.ones(1))


def sampled_rows(n_rows: int) -> Indices:
    """Return the places, among the rows that count, from which scales are read."""
    if n_rows <= MOST_ROWS:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, MOST_ROWS, replace=False))


def automatic_values(
    estimator: Any, data: Data, seed: int, size: tuple[int, float] | None = None
) -> dict[str, tuple[Any, ...]]:
    """Return values for the last step, or for a `PCA` with no count right before least squares.

    If ``data`` is only the sampled rows, ``size`` is the number and the total weight of all.
    """
    steps = list(flatten(estimator, data.X).items())
    if (
        len(steps) > 1
        and steps[-2][1].kind is PCA
        and steps[-2][1].settings["n_components"] is None
    ):
        steps = steps[:-1] if steps[-1][1].kind in (LeastSquares, LinearRegression) else steps
    *front, (path, last) = steps
    if last.kind is PlugIn:
        *inner, (path, last) = flatten(
            last.template.regressor, data.X, f"{path}regressor__"
        ).items()
        front += inner
    if last.kind not in GRIDS:
        raise InputError(
            f"grid: there are no automatic values for {last.kind.__name__}. Give some, as in "
            "grid(model, max_depth=[2, 4, 8]). They exist for "
            f"{listing((kind.__name__ for kind in GRIDS), most=20)}."
        )
    counted = np.arange(len(data)) if data.weights is None else np.flatnonzero(data.weights)
    counted = counted[sampled_rows(len(counted))]
    n_rows, total = size or (data.n_weighted, float(data.w.sum()))
    try:
        rows = Front([step.build(seed) for _, step in front], data.take(counted)).output
        n_terms = rows.X.shape[1] if rows.terms is None else len(set(rows.terms))
        sample = (
            Sample(lean_matrix(rows.X), rows.y, rows.weights) if is_thin(rows.X) else rows.sample
        )
        values = GRIDS[last.kind](Scale(last, sample, n_rows, total, n_terms))
    except LimitError:
        raise
    except ValueError:  # left as one candidate, it fails with its cause and spares the others
        return {}
    return {path + name: tuple(options) for name, options in values.items()}


def _rounded(values: Iterable[float]) -> list[float]:
    """Keep two digits, so that a name can show its value exactly."""
    return list(dict.fromkeys(float(f"{value:.2g}") for value in values))


def _counts(first: int, last: int, most: int) -> list[int]:
    """Return every count from ``first`` to ``last`` or, if those are too many, ever wider steps."""
    last = max(first, last)
    spaced = range(first, last + 1) if last - first < most else np.geomspace(first, last, most)
    return sorted({round(count) for count in spaced})


def _ridge(scale: Scale) -> Values:
    # From where no column is shrunk to where all are, even if they are all but equal.
    least = 1e-4 * scale.variances.min()
    most = max(100 * scale.variances.max(), 10 * scale.variances.sum())
    return {"alpha": _rounded(scale.total_weight * np.geomspace(least, most, N_PENALTIES))}


def _logistic(scale: Scale) -> Values:
    # The loss's curvature is at most a quarter of a least-squares fit's.
    alphas = (alpha / 4 for alpha in list(_ridge(scale)["alpha"])[::2])
    return {k: _rounded(v) for k, v in logistic_penalties(alphas, scale.step.settings).items()}


def _poisson(scale: Scale) -> Values:
    per_weight = (scale.sample.y.mean() or 1) / scale.total_weight
    return {"alpha": _rounded(per_weight * alpha for alpha in list(_ridge(scale)["alpha"])[::2])}


def _elastic_net(scale: Scale) -> Values:
    X, y = scale.sample.X, scale.sample.y
    covariances = np.abs((y - y.mean()) @ (X if is_thin(X) else X - X.mean(axis=0))) / len(y)
    empties_all = (covariances.max() or 1.0) / max(scale.step.settings.get("l1_ratio", 1), 1e-3)
    depth = 1e-2 if scale.n_rows < scale.n_columns else 1e-3
    depth *= max(np.sqrt(scale.variances.min() / scale.variances.max()), 1e-4)
    return {"alpha": _rounded(1.05 * empties_all * np.geomspace(depth, 1, N_PENALTIES))}


def _kernel_ridge(scale: Scale) -> Values:
    if scale.step.settings["kernel"] == "linear":
        return _ridge(scale)
    alphas = {"alpha": _rounded(scale.total_weight * np.geomspace(1e-7, 1, 15))}
    if scale.step.settings["kernel"] != "rbf" or scale.step.settings["gamma"] is not None:
        return alphas
    return {"gamma": _rounded(np.array([0.1, 0.5, 2.5]) / scale.variances.sum()), **alphas}


def _polynomial(scale: Scale) -> Values:
    highest = np.clip(scale.n_rows // (4 * scale.n_columns), 2, 8 if scale.n_columns == 1 else 4)
    return {"degree": range(1, int(highest) + 1)}


def _regression_spline(scale: Scale) -> Values:
    least = 2 if scale.step.settings["natural"] else scale.step.settings["degree"] + 1
    most = min(scale.n_rows // (4 * scale.n_columns), 20 if scale.n_columns == 1 else 8)
    return {"df": _counts(least, most, 10 if scale.n_columns == 1 else 4)}


def _smoothing_spline(scale: Scale) -> Values:
    """Give penalties: a fixed df would take another penalty in each fold, and cost more."""
    rows = SplineRows(scale.sample)
    if len(rows.knots) < 3:
        return {"lam": [1.0]}
    most, least = [rows.penalty_for(df) for df in (2.05, np.clip(0.6 * len(rows.knots), 2.9, 80))]
    return {
        "lam": _rounded(np.geomspace(most, least, 24) * scale.total_weight / scale.sample.w.sum())
    }


def _kernel_smoother(scale: Scale) -> Values:
    radius = np.sqrt(scale.variances.sum()) * (
        1 if scale.step.settings["kernel"] == "gaussian" else 2.5
    )
    narrowest = max(0.2 * scale.n_rows ** (-1 / (scale.n_columns + 1)), 0.005)
    return {
        "bandwidth": _rounded(
            radius * np.geomspace(narrowest, 2, 12 if scale.n_columns == 1 else 8)
        )
    }


def _neighbours(setting: str) -> Callable[[Scale], Values]:
    return lambda scale: {setting: _counts(1, min(scale.n_rows // 3, 100), 20)}


def _sizes(scale: Scale) -> Values:
    most = min(scale.n_terms, scale.n_rows // 2, 50)
    if scale.step.kind is BestSubset and scale.n_terms > MOST_TERMS_FOR_EVERY_SIZE:
        most = max(size for size in range(1, 9) if size == 1 or comb(scale.n_terms, size) < 2e7)
    return {"size": range(1, max(most, 1) + 1)}


def _components(scale: Scale) -> Values:
    return {"n_components": _counts(1, min(scale.n_columns, scale.n_rows // 2), 30)}


GRIDS: dict[type, Callable[[Scale], Values]] = {
    Ridge: _ridge,
    Lasso: _elastic_net,
    ElasticNet: _elastic_net,
    KernelRidge: _kernel_ridge,
    Polynomial: _polynomial,
    RegressionSpline: _regression_spline,
    SmoothingSpline: _smoothing_spline,
    KernelSmoother: _kernel_smoother,
    KNearest: _neighbours("k"),
    KNeighborsRegressor: _neighbours("n_neighbors"),
    KNeighborsClassifier: _neighbours("n_neighbors"),
    LogisticRegression: _logistic,
    PoissonRegressor: _poisson,
    BestSubset: _sizes,
    Stepwise: _sizes,
    PCA: _components,
}
