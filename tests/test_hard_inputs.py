"""A seeded search over pipelines, splits and awkward data for a route that differs from refitting.

``HARD_INPUTS=5000 pytest tests/test_hard_inputs.py`` searches longer. Seeds 2438 and 4234
then fail on rounding alone: that of the refit, and 6e-12 of an outlier.
"""

import os
import re

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model as lm
from sklearn import preprocessing as pre
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.model_selection import KFold, RepeatedKFold, ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline

import outsample as osm

FOUND_FAULTS = [221, 267, 398, 770, 1423, 1471, 1728, 2814, 2830, 3117, 4028]
SEEDS = sorted({*range(int(os.environ.get("HARD_INPUTS", 150))), *FOUND_FAULTS})
# Each says that refitting itself has more than one answer, or does not reach it.
EXCUSES = {"tied_neighbours", "dependent_columns", "separation", "not_converged", "warning"}
OUR_FAULTS = re.compile(r"(Assertion|Attribute|Index|Key|Type|ZeroDivision|UnboundLocal)Error")
TIGHT = {"tol": 1e-12, "max_iter": 20_000}
NEWTON = {"solver": "newton-cholesky", "tol": 1e-12}


def pick(rng, *options):
    return options[rng.integers(len(options))]


def awkward_data(rng):
    n, p = pick(rng, 3, 5, 8, 12, 20, 20), pick(rng, 1, 1, 2, 3, 5, 25)
    X = rng.normal(size=(n, p))
    y = X[:, 0] + rng.normal(size=n)
    for trouble in rng.choice(11, rng.integers(4), replace=False):
        row, column = rng.integers(n), rng.integers(p)
        if trouble == 0:
            X[:, column] += 1e9
        elif trouble == 1:
            X *= 10.0 ** rng.integers(-9, 10, p)
        elif trouble == 2:
            X[:, column] = X[:, 0]
        elif trouble == 3:
            X[:, column] = pick(rng, 0, 0.1)
        elif trouble == 4:
            X[row, column] *= 1e6
        elif trouble == 5:
            y[row] *= 1e6
        elif trouble == 6:
            y = pick(rng, y * 1e9, y * 1e-9, y + 1e9)
        elif trouble == 7:
            X[:, column] = np.arange(n) == row
        elif trouble == 8:
            X = X.round()
        elif trouble == 9:
            X[row] = X[0]
        else:
            X = X.astype(np.float32).astype(float)
    return X, y


def random_model(rng, X, kind):
    alphas, intercept = list(10.0 ** rng.integers(-3, 4, 2)), bool(rng.integers(4))
    sizes = [1, min(2, X.shape[1])]
    regressors = [
        (osm.LeastSquares(intercept), {}),
        (lm.LinearRegression(fit_intercept=intercept), {}),
        (lm.Ridge(fit_intercept=intercept, solver="svd"), {"alpha": alphas}),
        (lm.Ridge(), {"alpha": alphas}),
        (osm.Polynomial(int(rng.integers(4))), {}),
        (osm.RegressionSpline(natural=intercept), {"df": [4, 5]}),
        (osm.SmoothingSpline(), pick(rng, {"lam": alphas}, {"df": [2.5]})),
        (osm.KernelSmoother(degree=int(rng.integers(3))), {"bandwidth": [0.7, 5]}),
        (osm.KNearest(), {"k": [1, 2]}),
        (KNeighborsRegressor(algorithm="kd_tree"), {"n_neighbors": [1, 2]}),
        (KernelRidge(kernel=pick(rng, "linear", "laplacian")), {"alpha": alphas}),
        (
            lm.ElasticNet(l1_ratio=pick(rng, 0.5, 1), fit_intercept=intercept, **TIGHT),
            {"alpha": alphas},
        ),
        (pick(rng, osm.BestSubset(), osm.Stepwise(), osm.Stepwise(1, "backward")), {"size": sizes}),
        (make_pipeline(PCA(svd_solver="full"), osm.LeastSquares()), {"n_components": sizes}),
    ]
    classifiers = [
        (lm.LogisticRegression(fit_intercept=intercept, **NEWTON), {"C": [*alphas, np.inf]}),
        (KNeighborsClassifier(algorithm="kd_tree"), {"n_neighbors": [1, 2]}),
        (osm.PlugIn(lm.Ridge(solver="svd")), {"alpha": alphas}),
    ]
    counts = [(lm.PoissonRegressor(**NEWTON), {"alpha": alphas})]
    model, values = pick(
        rng, *{"numbers": regressors, "classes": classifiers, "counts": counts}[kind]
    )
    fronts = [
        pre.StandardScaler(),
        pre.PolynomialFeatures(),
        pre.SplineTransformer(3),
        pre.MinMaxScaler(),
    ]
    if (
        front := pick(rng, None, None, None, fronts[0], *fronts[: 1 + 3 * (X.shape[1] < 4)])
    ) is not None:
        model = make_pipeline(front, model)
    return model, values


def random_case(seed):
    rng = np.random.default_rng(seed)
    (X, y), kind = awkward_data(rng), pick(rng, *["numbers"] * 6, "classes", "classes", "counts")
    n, options = len(y), {}
    if kind != "numbers":
        n_values = 5 if kind == "counts" else 3 if seed % 10 in (2, 4, 5, 6, 9) else 2
        y = np.argsort(np.argsort(y)) * n_values // n
    model, values = random_model(rng, X, kind)
    if not rng.integers(5):
        X = (
            pd.DataFrame(X[:, :2])
            .add_prefix("x")
            .assign(g=["rare", *rng.choice(["a", "b"], n - 1)])
        )
        model = osm.Formula(pick(rng, "~ .", "~ x0 * g", "~ poly(x0, 2) + g", "~ g - 1"), model)
    if not rng.integers(3):
        options["sample_weight"] = pick(rng, rng.integers(0, 3, n), 10.0 ** rng.integers(-3, 4, n))
    splitters = [
        KFold(2),
        RepeatedKFold(n_splits=2, n_repeats=2),
        ShuffleSplit(2),
        TimeSeriesSplit(2),
    ]
    options["cv"] = pick(rng, "loo", "loo", "loo", 3, 3, osm.GapKFold(3, gap=1), *splitters)
    if options["cv"] in ("loo", 3) and not rng.integers(4):
        options["groups"] = rng.integers(4, size=n)
    return osm.grid(model, **values) if values else model, X, y, options


def nudged(X, y, seed):
    """Change the last digit of each number but the small whole ones, which make ties."""
    rng = np.random.default_rng(seed)

    def nudge(values):
        is_rounded = (values % 1 > 0) | (abs(values) > 1000)
        return values * (1 + 2e-16 * rng.choice([-1, 1], values.shape) * is_rounded)

    X = X.assign(**nudge(X.select_dtypes("number"))) if isinstance(X, pd.DataFrame) else nudge(X)
    return X, nudge(y) if y.dtype.kind == "f" else y


def held_out(result, name):
    frame = result.predictions(name).sort_values(["fold", "row"])
    return frame["p_1" if "p_1" in frame else "predicted"].to_numpy(dtype=float)


def attempt(function, *arguments, **options):
    try:
        result = function(*arguments, **options)
    except osm.InputError as error:
        assert not OUR_FAULTS.search(str(error))  # noqa: PT017
        return None
    assert not OUR_FAULTS.search(str(result))
    return result


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_a_route_agrees_with_refitting_or_says_why_not(seed):
    models, X, y, options = random_case(seed)
    quick, slow = (attempt(osm.assess, models, X, y, route=r, **options) for r in ("auto", "refit"))
    if quick is None or slow is None:
        assert quick is slow
        return
    quick.to_json()
    if EXCUSES & {check.code for check in (*quick.checks, *slow.checks)}:
        return
    for name in quick.table.index:
        ours, truth = held_out(quick, name), held_out(slow, name)
        assert np.isnan(ours).any() == np.isnan(truth).any()
        scale = (
            np.abs(truth - np.median(y)) + np.median(np.abs(y - np.median(y))) + 1e-9 * abs(y).max()
        )
        misses = np.nan_to_num(np.abs(ours - truth)) > 1e-6 * scale + 1e-13 * abs(y).max()
        if misses.any():  # a refit that changes with the data's last digit defines no finer answer
            others = (
                held_out(osm.assess(models, *nudged(X, y, each), route="refit", **options), name)
                for each in range(4)
            )
            assert np.abs(ours - truth).max() <= 100 * max(np.abs(o - truth).max() for o in others)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("seed", SEEDS)
def test_every_function_gives_a_result_or_a_clear_error(seed):
    models, X, y, options = random_case(seed)
    cv, one = (
        options.pop("cv"),
        getattr(models, "estimator", None) if hasattr(models, "values") else models,
    )
    calls = [
        lambda: attempt(osm.validate, one, X, y, n_boot=4, **options),
        lambda: attempt(osm.bias_variance, models, X, y, n_boot=4, **options),
        lambda: attempt(osm.learning_curve, models, X, y, cv=cv, sizes=[0.5, 1.0], **options),
        lambda: attempt(osm.optimism, one, X, y, n_boot=4, **options),
        lambda: attempt(osm.assess_targets, models, X, np.c_[y, y[::-1]], cv=3, **options),
        lambda: attempt(osm.assess, osm.grid(one), X, y, **options),
        lambda: attempt(osm.leverage, one, X),
    ]
    result = calls[seed % len(calls)]()
    assert result is None or str(result)
