"""Plain refits that share no code with outsample: the truth that its routes are held to."""

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

import outsample as osm

TWINS = {}


def twin_of(kind):
    def register(twin):
        TWINS[kind] = twin
        return twin

    return register


class Plain(RegressorMixin, BaseEstimator):
    """Stands in for one of our estimators, whose settings it reads from ``original``."""

    def __init__(self, original):
        self.original = original

    def fit(self, X, y, sample_weight=None):
        w = np.ones(len(y)) if sample_weight is None else sample_weight
        self.X_, self.y_, self.w_ = dense(X)[w > 0], np.asarray(y)[w > 0], w[w > 0]
        return self

    def predict(self, X):
        return self.at(dense(X))


def dense(X):
    return np.asarray(X.toarray() if hasattr(X, "toarray") else X, dtype=float)


def least_squares(train, y, w, test, intercept=True):
    """The solution of least norm on standardised columns."""
    mean = np.average(train, axis=0, weights=w) * intercept
    level = np.average(y, weights=w) * intercept
    spread = np.sqrt(np.average((train - mean) ** 2, axis=0, weights=w))
    spread[(np.ptp(train, axis=0) == 0) & intercept | (spread == 0)] = np.inf
    scaled = (train - mean) / spread * np.sqrt(w)[:, None]
    slopes = np.linalg.lstsq(scaled, (y - level) * np.sqrt(w), rcond=1e-11)[0]
    return (test - mean) / spread @ slopes + level


@twin_of(osm.LeastSquares)
class PlainLeastSquares(Plain):
    def at(self, X):
        return least_squares(self.X_, self.y_, self.w_, X, self.original.fit_intercept)


@twin_of(osm.Polynomial)
class PlainPolynomial(Plain):
    def at(self, X):
        def powers(rows):
            columns = [np.zeros(len(rows))]
            for x, seen in zip(rows.T, self.X_.T, strict=True):
                highest = min(self.original.degree, len(set(seen)) - 1)
                columns += [((x - seen.mean()) / seen.std()) ** d for d in range(1, highest + 1)]
            return np.column_stack(columns)

        return least_squares(powers(self.X_), self.y_, self.w_, powers(X))


def plain(model):
    """Return a fresh copy of a model with each of our estimators replaced by its twin."""
    if isinstance(model, Pipeline):
        return Pipeline([(name, plain(step)) for name, step in model.steps])
    if type(model).__module__.startswith("outsample"):
        return TWINS[type(model)](model)
    return clone(model)


def rows_of(X, rows):
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def fit(model, X, y, weights=None):
    model, arguments = plain(model), {}
    steps = [(f"{n}__", s) for n, s in model.steps] if hasattr(model, "steps") else [("", model)]
    for prefix, step in steps:
        if weights is not None and has_fit_parameter(step, "sample_weight"):
            arguments[f"{prefix}sample_weight"] = weights
    return model.fit(X, y, **arguments)


def refitted(model, X, y, folds, weights=None):
    """Predict each row from a fit to the rows of all other folds."""
    predictions = np.empty(len(y))
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        fitted = fit(
            model, rows_of(X, train), y[train], None if weights is None else weights[train]
        )
        predictions[test] = fitted.predict(rows_of(X, test))
    return predictions


def assert_equals_refitting(models, X, y, tolerance=1e-8, **options):
    """Assess the models, and hold every held-out prediction and training error to the oracle."""
    result = osm.assess(dict(enumerate(models)), X, y, **options)
    weights = options.get("sample_weight")
    for index, model in enumerate(models):
        held_out = result.predictions(str(index))
        expected = refitted(model, X, y, held_out["fold"].to_numpy(), weights)
        np.testing.assert_allclose(
            held_out["predicted"], expected, rtol=tolerance, atol=tolerance * y.std(), err_msg=model
        )
        train_error = np.average((y - fit(model, X, y, weights).predict(X)) ** 2, weights=weights)
        np.testing.assert_allclose(
            result.table["train_error"].iloc[index], train_error, tolerance, tolerance * y.var()
        )
    return result


def regression(seed, n=30, p=3):
    """Columns of unequal scale and offset, and a response that is not quite linear in them."""
    rng = np.random.default_rng(seed)
    Z = rng.normal(size=(n, p))
    y = Z @ rng.normal(size=p) + np.sin(2 * Z[:, 0]) + 0.5 * rng.normal(size=n) - 7
    return Z * rng.uniform(0.5, 3, p) + rng.normal(2, 1, p), y


def schemes(seed, n):
    """The ways of splitting and weighting that every route must serve."""
    rng = np.random.default_rng(seed)
    groups, weights = rng.permutation(n) % (n // 3), rng.uniform(0.2, 4, n)
    with_zeros = np.where(np.arange(n) % 9 == 4, 0, weights)
    return {
        "loo": {"cv": "loo"},
        "folds": {"cv": 4},
        "groups": {"cv": "loo", "groups": groups},
        "weighted loo": {"cv": "loo", "sample_weight": weights},
        "weighted folds": {"cv": 3, "groups": groups, "sample_weight": weights},
        "zero weights loo": {"cv": "loo", "sample_weight": with_zeros},
        "zero weights folds": {"cv": 5, "sample_weight": with_zeros},
    }


SCHEMES = list(schemes(0, 9))
