"""The linear route on inputs that defeat the textbook shortcuts."""

import tracemalloc

import numpy as np
import pytest
from oracle import SCHEMES, assert_equals_refitting, refitted, regression, schemes
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import outsample as osm

MODELS = [
    osm.LeastSquares(),
    LinearRegression(),
    Ridge(0.01, solver="svd"),
    Ridge(50, solver="svd"),
    make_pipeline(StandardScaler(), Ridge(0.1, solver="svd")),
    make_pipeline(StandardScaler(), LinearRegression()),
]


def awkward(kind):
    X, y = regression(0, 27, {"wide": 45, "square": 26, "repeated wide": 45}.get(kind, 5))
    if kind == "dependent":
        X[:, 2] = X[:, 0] - 3 * X[:, 1]
    elif kind == "constant":
        X[:, 1] = 0.1
    elif kind == "outlier":
        X[3, 1] = 1e5
    elif kind == "outlying y":
        y[5] = 1e7
    elif kind == "rare level":
        X[:, 3], X[:, 4] = np.arange(27) == 2, np.arange(27) < 2
    elif kind == "near dependent":
        X[:, 2] = X[:, 0] + 1e-4 * X[:, 2]
    elif kind == "repeated wide":
        X[1] = X[0]
    return X, y


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize(
    "kind",
    [
        *("wide", "square", "repeated wide", "dependent", "near dependent", "constant"),
        *("outlier", "outlying y", "rare level"),
    ],
)
def test_awkward_designs_equal_refitting(kind, scheme):
    assert_equals_refitting(MODELS, *awkward(kind), **schemes(0, 27)[scheme])


@pytest.mark.parametrize("scheme", ["folds", "weighted folds"])
def test_many_blocks_and_large_folds_equal_refitting(scheme):
    X, y = regression(1, 9000, 70)
    assert_equals_refitting(MODELS[::2], X, y, **schemes(1, len(y))[scheme])


def test_a_level_confined_to_one_large_fold_equals_refitting():
    X, y = regression(2, 900, 60)
    folds = np.arange(900) % 3
    X[:, 0] = (folds == 0) * (X[:, 0] > 2)
    assert_equals_refitting(MODELS, X, y, cv=folds)


@pytest.mark.parametrize("cv", ["loo", 4])
@pytest.mark.parametrize("model", [osm.LeastSquares(), osm.Polynomial(3)], ids=repr)
def test_units_and_offsets_change_nothing(model, cv):
    X, y = regression(3, 40)
    X = np.round(X * 64) / 64  # so that the offset loses no digit
    moved = (X + np.array([2.0**30, 0, -(2.0**20)])) * [1, 2.0**-30, 2.0**30]
    before, after = (osm.assess(model, each, y, cv=cv).table for each in (X, moved))
    np.testing.assert_allclose(after[["df", "cv_error"]], before[["df", "cv_error"]], rtol=1e-10)


def test_ridge_resolves_columns_of_any_scale():
    X, y = regression(4, 30, 4)
    X *= [1e9, 1, 1e-5, 1e4]
    assert_equals_refitting([Ridge(1e-9), Ridge(3)], X, y, cv="loo", tolerance=1e-7)


def test_row_order_and_dtype_change_nothing():
    X, y = regression(5)
    X, order = np.round(100 * X), np.random.default_rng(0).permutation(len(y))
    models = [osm.LeastSquares(), osm.Polynomial(4), Ridge()]
    expected = osm.assess(models, X, y).table["cv_error"]
    for features, response in [(X[order], y[order]), (X.astype("f4"), y), (X.astype("i2"), y)]:
        for route in ("auto", "refit"):
            table = osm.assess(models, features, response, route=route).table
            np.testing.assert_allclose(table["cv_error"], expected, rtol=1e-9)


def test_linear_regression_is_reported_as_it_really_behaves():
    X, y = regression(6)
    X[:, 0] *= 1e8
    result = assert_equals_refitting([LinearRegression(), osm.LeastSquares()], X, y, cv="loo")
    assert list(result.table["df"]) == [2, 4]
    (message,) = (check.message for check in result.checks if check.code == "rank_cut")
    assert "LeastSquares" in message


def test_polynomials_of_dependent_and_few_valued_columns():
    X, y = regression(7, 40)
    X = np.column_stack([X[:, 0], 2 * X[:, 0], X[:, 1] > 2, np.round(X[:, 2]) % 3])
    result = assert_equals_refitting([osm.Polynomial(d) for d in (0, 1, 3)], X, y, cv="loo")
    assert list(result.table["df"]) == [1, 4, 7]


def test_sparse_input_gives_the_optimum():
    X, y = regression(8, 50, 6)
    X[X < 2] = 0
    result = osm.assess(Ridge(tol=1e-12), sparse.csc_array(X), y, cv="loo")
    assert result.table["route"].iloc[0] == "linear"
    expected = refitted(Ridge(), X, y, np.arange(50))
    np.testing.assert_allclose(result.predictions()["predicted"], expected, rtol=1e-9)


def test_a_solver_that_stops_short_is_refitted_with_a_check():
    X, y = regression(8, 50, 6)
    result = assert_equals_refitting([Ridge(max_iter=1)], sparse.csr_array(X), y, cv=3)
    assert result.table["route"].iloc[0] == "refit"
    assert "not_converged" in {check.code for check in result.checks}


def test_a_tall_path_takes_less_memory_than_its_features():
    X, y = regression(9, 60_000, 100)
    tracemalloc.start()
    osm.assess(osm.grid(Ridge(), alpha=np.logspace(0, 5, 50)), X, y, cv="loo")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


@pytest.mark.parametrize("scheme", SCHEMES)
@pytest.mark.parametrize("intercept", [True, False])
def test_one_penalty_on_wide_rows_equals_the_same_in_a_grid(scheme, intercept):
    X, y = regression(10, 24, 40)
    options, model = schemes(10, 24)[scheme], Ridge(3, fit_intercept=intercept)
    alone = assert_equals_refitting([model], X, y, **options).table
    among = osm.assess(osm.grid(model, alpha=[3, 9]), X, y, **options).table
    columns = ["df", "loo", "cv_se"]
    np.testing.assert_allclose(alone[columns].iloc[0], among[columns].iloc[0], rtol=1e-8)


@pytest.mark.parametrize("n", [150, 330])
@pytest.mark.parametrize("scheme", ["folds", "weighted folds", "zero weights folds"])
def test_many_columns_of_tall_rows_equal_refitting(scheme, n):
    X, y = regression(11, n, 110)
    fronts = [(), (StandardScaler(),), (MinMaxScaler(),)]
    models = [make_pipeline(*front, Ridge(2)) for front in fronts]
    result = assert_equals_refitting(models, X, y, **schemes(11, n)[scheme])
    among = osm.assess(osm.grid(Ridge(), alpha=[2, 9]), X, y, **schemes(11, n)[scheme])
    for column in ("df", "loo", "cv_se"):
        np.testing.assert_allclose(result.table[column].iloc[0], among.table[column].iloc[0], 1e-8)
