"""Least squares and ridge, alone or after `StandardScaler`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge

from outsample.data import Data
from outsample.models.base import is_count, is_number
from outsample.numerics.linear import Shrinkage
from outsample.routes.path import FAR_FROM_OPTIMUM, Match, NoShortcut, Path
from outsample.routes.planes import ShrinkagePath, fit_shrinkage
from outsample.routes.scaler import require_plain_scaling, split_scaler
from outsample.routes.steps import Step

DIRECT_SOLVERS = ("auto", "cholesky", "svd")


@dataclass(frozen=True)
class Settings:
    kind: type
    intercept: bool
    scaler: bool = False
    cutoff: float = 0.0
    solver: str = "auto"
    stopping: tuple[float, int | None] | None = None
    """On a sparse X the solver iterates, and one candidate can vouch only for those alike."""

    def problem(self, alphas: list[float]) -> Shrinkage:
        standardise = self.scaler or self.kind not in (Ridge, LinearRegression)
        return Shrinkage(np.array(alphas), self.intercept, standardise, self.cutoff)


def match_least_squares(steps: tuple[Step, ...]) -> Match | None:
    return _match(steps, 0.0)


def match_linear_regression(steps: tuple[Step, ...]) -> Match | None:
    tol = steps[-1].settings["tol"]
    if not steps[-1].sets_only({"fit_intercept", "copy_X", "n_jobs", "tol"}):
        return None
    # Below this, the estimator keeps directions that are rounding noise; only it knows which.
    return _match(steps, 0.0, cutoff=float(tol)) if is_number(tol, 1e-11) and tol < 1 else None


def match_ridge(steps: tuple[Step, ...]) -> Match | None:
    settings = steps[-1].settings
    known = {"alpha", "fit_intercept", "copy_X", "solver", "tol", "max_iter", "random_state"}
    if not steps[-1].sets_only(known) or settings["solver"] not in DIRECT_SOLVERS:
        return None
    alpha, tol, max_iter = settings["alpha"], settings["tol"], settings["max_iter"]
    if not (is_number(alpha) and is_number(tol) and (max_iter is None or is_count(max_iter, 1))):
        return None
    return _match(steps, float(alpha), solver=settings["solver"], stopping=(tol, max_iter))


def _match(steps: tuple[Step, ...], alpha: float, **solving: Any) -> Match | None:
    intercept = steps[-1].settings["fit_intercept"]
    if not isinstance(intercept, bool | np.bool_):
        return None
    front, scaler = split_scaler(steps[:-1]) if intercept else (steps[:-1], False)
    settings = Settings(steps[-1].kind, bool(intercept), scaler, **solving)
    return Match("linear", fit_linear, front, settings, alpha)


def fit_linear(settings: Settings, alphas: list[float], data: Data) -> Path:
    is_sparse = sparse.issparse(data.X)
    if is_sparse and settings.solver != "auto":
        raise NoShortcut
    problem = settings.problem(alphas)
    problem = replace(problem, cutoff=0.0) if is_sparse else problem
    path = fit_shrinkage(problem, data)
    if settings.scaler:
        require_plain_scaling(data, path.moments)
    if is_sparse and settings.kind in (Ridge, LinearRegression):
        path.iterates = not (isinstance(path, ShrinkagePath) and _must_converge(path, settings))
    return path


def _must_converge(path: ShrinkagePath, settings: Settings) -> bool:
    """Tell whether `Ridge`'s conjugate gradients are sure to end near every optimum.

    They stop once the normal equations' residual is ``tol`` of X'y, or after 10 steps a column,
    which is enough up to a condition of four times the squared columns.
    """
    tol, max_iter = settings.stopping or (np.inf, 1)
    if max_iter is not None or path.totals is None:
        return False
    fit, alphas = path.fit, path.problem.alphas
    squares, residuals = fit.spectrum.squares, fit.mean_squared_residuals()
    if residuals is None or not len(squares) or fit.moments.is_root:
        return False
    conditions = (squares.max() + alphas) / (squares.min() + alphas)
    pulls = tol**2 * np.square(fit.spectrum.projected).sum() / fit.moments.weight
    misses = pulls * (squares * fit.gains**2).max(axis=1)
    return bool(
        ((conditions < 4 * len(squares) ** 2) & (misses < FAR_FROM_OPTIMUM**2 * residuals)).all()
    )
