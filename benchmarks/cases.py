"""The jobs to time. Each function makes its data and returns the two ways to do the job."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import HuberRegressor, Ridge, RidgeCV
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    cross_val_predict,
    cross_validate,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm

CASES = {}
TEN_FOLDS = KFold(10, shuffle=True, random_state=0)
MSE = "neg_mean_squared_error"


class Unavailable(Exception):
    """The peer is not installed."""


@dataclass(frozen=True)
class Case:
    """We must take at most ``peer's time / floor + allowance`` seconds."""

    peer_name: str
    peer: Callable
    ours: Callable
    floor: float
    tolerance: float = 1e-8
    allowance: float = 0.0
    most_megabytes: float = np.inf


def case(function):
    CASES[function.__name__] = function
    return function


def linear_data(rng, n, p):
    """Correlated columns of unequal scale and offset, half of which matter."""
    X = rng.normal(size=(n, p))
    X += 0.5 * X[:, :1]
    y = X @ (rng.normal(size=p) * (np.arange(p) % 2)) + np.sqrt(p) * rng.normal(size=n)
    X *= rng.uniform(0.5, 3, p)
    X += rng.normal(size=p)
    return X, y


def errors(models, X, y, **options):
    return lambda: osm.assess(models, X, y, **options).table["cv_error"].to_numpy()


def searched(model, values, X, y):
    search = GridSearchCV(model, values, cv=TEN_FOLDS, scoring=MSE)
    return lambda: -search.fit(X, y).cv_results_["mean_test_score"]


def against_ridge_cv(rng, n, p, n_alphas, **limits):
    X, y = linear_data(rng, n, p)
    alphas = np.logspace(-2, 5, n_alphas)
    ours = errors(osm.grid(Ridge(), alpha=alphas), X, y, cv="loo")
    return Case(
        "RidgeCV", lambda: -RidgeCV(alphas).fit(X, y).best_score_, lambda: ours().min(), **limits
    )


@case
def ridge_loo(rng):
    return against_ridge_cv(rng, 100_000, 200, 50, floor=15)


@case
def ridge_loo_tiny(rng):
    return against_ridge_cv(rng, 100, 10, 10, floor=1, allowance=0.005)


@case
def ridge_loo_million(rng):
    return against_ridge_cv(rng, 1_000_000, 100, 50, floor=15, most_megabytes=800)


@case
def ridge_loo_wide(rng):
    return against_ridge_cv(rng, 1000, 10_000, 50, floor=1)


@case
def scaled_ridge_folds(rng):
    X, y = linear_data(rng, 20_000, 100)
    model, values = (
        make_pipeline(StandardScaler(), Ridge()),
        {"ridge__alpha": np.logspace(-2, 5, 30)},
    )
    ours = errors(osm.grid(model, **values), X, y, cv=TEN_FOLDS)
    return Case("GridSearchCV", searched(model, values, X, y), ours, floor=100)


@case
def scaled_ridge_loo(rng):
    X, y = linear_data(rng, 1000, 30)
    model = make_pipeline(StandardScaler(), Ridge(alpha=10))
    return Case(
        "cross_val_predict",
        lambda: np.mean((y - cross_val_predict(model, X, y, cv=LeaveOneOut())) ** 2),
        errors(model, X, y, cv="loo"),
        floor=200,
    )


def against_cross_validate(model, X, y, n_jobs):
    def peer():
        scores = cross_validate(model, X, y, cv=TEN_FOLDS, scoring=MSE, n_jobs=n_jobs)
        model.fit(X, y)
        return -scores["test_score"].mean()

    return Case(
        "cross_validate + fit", peer, errors(model, X, y, cv=TEN_FOLDS, n_jobs=n_jobs), 0.95
    )


@case
def refit_forest(rng):
    forest = RandomForestRegressor(20, random_state=0)
    return against_cross_validate(forest, *linear_data(rng, 1000, 10), n_jobs=None)


@case
def refit_forest_2_jobs(rng):
    forest = RandomForestRegressor(20, random_state=0)
    return against_cross_validate(forest, *linear_data(rng, 1000, 10), n_jobs=2)


@case
def refit_pipeline(rng):
    model = make_pipeline(StandardScaler(), HuberRegressor())
    return against_cross_validate(model, *linear_data(rng, 5000, 20), n_jobs=None)
