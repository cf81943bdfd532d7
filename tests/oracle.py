"""Plain refits that share no code with outsample: the truth that its routes are held to."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import PolynomialFeatures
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


@twin_of(osm.RegressionSpline)
class PlainRegressionSpline(Plain):
    """On truncated powers; for a natural spline, on the basis of ESL section 5.2.1."""

    def at(self, X):
        def basis(rows):
            return np.column_stack([c for j in range(X.shape[1]) for c in self.columns(rows, j)])

        return least_squares(basis(self.X_), self.y_, self.w_, basis(X))

    def columns(self, rows, j):
        spline, x, seen = self.original, rows[:, j], self.X_[:, j]
        low, high = spline.boundary or (seen.min(), seen.max())
        knots = spline.knots or []
        if spline.df:
            count = spline.df - (2 if spline.natural else spline.degree + 1)
            inside = seen[(low <= seen) & (seen <= high)]
            knots = np.quantile(inside, np.arange(1, count + 1) / (count + 1))
        knots = sorted({knot for knot in knots if low < knot < high})
        if not spline.natural:
            powers = [(x - seen.mean()) ** d for d in range(1, spline.degree + 1)]
            return powers + [(x >= knot) * (x - knot) ** spline.degree for knot in knots]
        d = [
            (np.maximum(x - knot, 0) ** 3 - np.maximum(x - high, 0) ** 3) / (high - knot)
            for knot in [low, *knots]
        ]
        return [x, *(each - d[-1] for each in d[:-1])]


@twin_of(osm.SmoothingSpline)
class PlainSmoothingSpline(Plain):
    """As a line plus a sum of |x - x_i|^3 / 12, by one dense solve."""

    def solve(self, lam, targets):
        x, n = self.X_[:, 0], len(self.y_)
        line = np.column_stack([np.ones(n), x])
        system = np.block(
            [
                [np.abs(x - x[:, None]) ** 3 / 12 + np.diag(lam / self.w_), line],
                [line.T, np.zeros((2, 2))],
            ]
        )
        return np.linalg.solve(system, np.vstack([targets, np.zeros((2, targets.shape[1]))]))

    def trace(self, lam):
        return len(self.y_) - lam * np.diag(self.solve(lam, np.eye(len(self.y_)))) @ (1 / self.w_)

    def at(self, X):
        lam = self.original.lam
        if lam is None:
            lam = 10 ** brentq(lambda t: self.trace(10**t) - self.original.df, -5, 8, xtol=1e-13)
        basis = np.column_stack([np.abs(X - self.X_.T) ** 3 / 12, np.ones(len(X)), X])
        return basis @ self.solve(lam, self.y_[:, None])[:, 0]


@twin_of(osm.KernelSmoother)
class PlainKernelSmoother(Plain):
    def at(self, X):
        return np.array([self.at_one(x) for x in X])

    def at_one(self, x):
        offsets = (self.X_ - x) / self.original.bandwidth
        distance = np.linalg.norm(offsets, axis=1)
        weights = (
            self.w_
            * {
                "gaussian": np.exp((distance.min() ** 2 - distance**2) / 2),
                "epanechnikov": np.maximum(1 - distance**2, 0),
                "tricube": np.maximum(1 - distance**3, 0) ** 3,
            }[self.original.kernel]
        )
        if not weights.any():
            return np.average(self.y_, weights=self.w_ * (distance == distance.min()))
        design = PolynomialFeatures(self.original.degree).fit_transform(offsets)
        design = design[:, : np.count_nonzero(weights)] * np.sqrt(weights)[:, None]
        return np.linalg.lstsq(design, self.y_ * np.sqrt(weights))[0][0]


@twin_of(osm.KNearest)
class PlainKNearest(Plain):
    def fit(self, X, y):
        return super().fit(X, y)

    def at(self, X):
        distances = np.linalg.norm(X[:, None] - self.X_, axis=2)
        near = distances <= np.sort(distances)[:, [self.original.k - 1]]
        return near @ self.y_ / near.sum(axis=1)


class PlainSubset(Plain):
    terms = None

    def at(self, X):
        columns = self.columns(self.choose())
        return least_squares(self.X_[:, columns], self.y_, self.w_, X[:, columns])

    def labels(self):
        return np.arange(self.X_.shape[1]) if self.terms is None else self.terms

    def columns(self, chosen):
        return np.isin(self.labels(), list(chosen))

    def rss(self, chosen):
        X = self.X_[:, self.columns(chosen)]
        return self.w_ @ (self.y_ - least_squares(X, self.y_, self.w_, X)) ** 2


@twin_of(osm.BestSubset)
class PlainBestSubset(PlainSubset):
    def choose(self):
        return min(combinations(set(self.labels()), self.original.size), key=self.rss)


@twin_of(osm.Stepwise)
class PlainStepwise(PlainSubset):
    def choose(self):
        terms, forward = set(self.labels()), self.original.direction == "forward"
        chosen = set() if forward else terms
        while len(chosen) != self.original.size:
            moves = terms - chosen if forward else chosen
            chosen = min((chosen ^ {term} for term in moves), key=self.rss)
        return chosen


@twin_of(osm.PlugIn)
class PlainPlugIn(ClassifierMixin, BaseEstimator):
    def __init__(self, original):
        self.original = original

    def fit(self, X, y, sample_weight=None):
        regressor = self.original.regressor
        self.fits_ = [fit(regressor, X, 1.0 * (y == c), sample_weight) for c in np.unique(y)]
        return self

    def predict_proba(self, X):
        shares = np.column_stack([each.predict(X) for each in self.fits_]).clip(0, 1)
        return shares / shares.sum(axis=1, keepdims=True)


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


def predict(fitted, X):
    """Return a regressor's predictions, or a classifier's probabilities of its last class."""
    return fitted.predict_proba(X)[:, -1] if is_classifier(fitted) else fitted.predict(X)


def refitted(model, X, y, folds, weights=None):
    """Predict each row from a fit to the rows of all other folds."""
    predictions = np.empty(len(y))
    for fold in np.unique(folds):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        fitted = fit(
            model, rows_of(X, train), y[train], None if weights is None else weights[train]
        )
        predictions[test] = predict(fitted, rows_of(X, test))
    return predictions


def assert_equals_refitting(models, X, y, tolerance=1e-8, **options):
    """Assess the models, and hold every held-out prediction and training error to the oracle."""
    has_classes = is_classifier(models[0])
    options.setdefault("loss", "brier" if has_classes else "squared")
    result = osm.assess(dict(enumerate(models)), X, y, **options)
    weights = options.get("sample_weight")
    for index, model in enumerate(models):
        held_out = result.predictions(str(index))
        expected = refitted(model, X, y, held_out["fold"].to_numpy(), weights)
        found = held_out["p_1" if has_classes else "predicted"]
        np.testing.assert_allclose(found, expected, tolerance, tolerance * y.std(), err_msg=model)
        fitted = predict(fit(model, X, y, weights), X)
        train_error = np.average((y - fitted) ** 2, weights=weights)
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


def classes(seed, n=60, p=3, n_classes=2):
    """The columns of `regression`, and labels 0, 1, ... that they tell only in part."""
    X, y = regression(seed, n, p)
    noisy = y + 2 * y.std() * np.random.default_rng(seed).normal(size=n)
    return X, noisy.argsort().argsort() * n_classes // n


def counts(seed, n=40, p=3):
    X, y = regression(seed, n, p)
    return X, np.random.default_rng(seed).poisson(np.exp(1 + (y - y.mean()) / y.std() / 2))


def data_for(model, seed, n=30, p=3):
    """Rows with the kind of response that a model takes."""
    if is_classifier(model):
        return classes(seed, 2 * n, p)
    return (counts if "Poisson" in repr(model) else regression)(seed, n, p)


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
