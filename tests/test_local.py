"""Kernel smoothers and nearest neighbours."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import SCHEMES, assert_equals_refitting, fit, regression, schemes
from sklearn.model_selection import RepeatedKFold
from sklearn.neighbors import KNeighborsRegressor

import outsample as osm

KERNELS = ["gaussian", "epanechnikov", "tricube"]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_heavy_ties_equal_refitting(scheme):
    X, y = regression(0, 45, 2)
    models = [osm.KNearest(1), osm.KNearest(7), osm.KernelSmoother(0.5, kernel="tricube")]
    assert_equals_refitting(models, np.round(X / 2), y, **schemes(0, 45)[scheme])


def test_many_columns_far_from_the_origin_equal_refitting():
    X, y = regression(1, 60, 40)
    assert_equals_refitting([osm.KNearest(1), osm.KNearest(6)], X + 1e8, y, cv=5)


def test_groups_that_hide_all_near_neighbours_equal_refitting():
    X, y = regression(2, 200, 1)
    models = [osm.KNearest(2), osm.KernelSmoother(0.02), osm.KernelSmoother(0.02, kernel="tricube")]
    assert_equals_refitting(models, X, y, cv="loo", groups=np.argsort(np.argsort(X[:, 0])) // 70)


def test_repeated_folds_equal_brute_force():
    models, cv = [osm.KNearest(3), osm.KernelSmoother(1.0)], RepeatedKFold(n_splits=3, n_repeats=2)
    fast, slow = (
        osm.assess(models, *regression(3), cv=cv, route=route).table for route in ("auto", "refit")
    )
    assert_allclose(fast["cv_error"], slow["cv_error"])


def test_rounding_decides_no_tie():
    x, y = np.arange(20.0), regression(4, 20)[1]
    for model in (
        lambda unit: osm.KNearest(1),
        lambda unit: osm.KernelSmoother(3 * unit, 2, "epanechnikov"),
    ):
        whole, tenths = (osm.assess(model(unit), x * unit, y).table["loo"] for unit in (1, 0.1))
        assert_allclose(whole, tenths)


def test_df_is_n_over_k_without_ties_and_ties_are_reported():
    X, y = regression(5, 30)
    result = osm.assess(osm.grid(KNeighborsRegressor(), n_neighbors=[1, 4]), X, y)
    assert_allclose(result.table["df"], [30, 7.5])
    assert "tied_neighbours" not in {check.code for check in result.checks}
    assert "tied_neighbours" in {
        c.code for c in osm.assess(KNeighborsRegressor(), X.round(), y).checks
    }


def test_a_k_too_large_fails_alone():
    result = osm.assess(osm.grid(osm.KNearest(), k=[3, 25, 31]), *regression(6, 30), cv=3)
    assert result.table["cv_error"].isna().tolist() == [False, True, True]
    assert any("k=25 exceeds the rows to fit" in check.message for check in result.checks)


@pytest.mark.parametrize("degree", [1, 2])
def test_a_narrow_window_lowers_the_degree(degree):
    X, y = regression(7, 40, 1)
    model, grid = (
        osm.KernelSmoother(0.15, degree, "epanechnikov"),
        np.linspace(-9, 12, 300)[:, None],
    )
    assert_allclose(model.fit(X, y).predict(grid), fit(model, X, y).predict(grid), rtol=1e-6)


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("degree", [0, 1])
def test_the_bandwidth_search_finds_the_lowest_error_in_any_units(kernel, degree):
    rng = np.random.default_rng(8)
    x = rng.uniform(size=(150, 1))
    y = np.sin(40 * x[:, 0]) + 0.3 * rng.normal(size=150)
    model = osm.KernelSmoother(degree=degree, kernel=kernel)
    found = model.fit(x, y).bandwidth_
    errors = osm.assess(
        osm.grid(model, bandwidth=[found, *np.geomspace(1e-4, 10, 60)]), x, y
    ).table["loo"]
    assert errors.iloc[0] <= 1.01 * errors.min()
    assert model.fit(1e6 * x, y).bandwidth_ == pytest.approx(1e6 * found, rel=1e-3)


def test_the_search_widens_an_irrelevant_column_and_respects_groups():
    rng = np.random.default_rng(9)
    X = rng.uniform(size=(100, 2))
    y = np.sin(6 * X[:, 0]) + 0.3 * rng.normal(size=100)
    relevant, irrelevant = osm.KernelSmoother().fit(X, y).bandwidth_
    assert irrelevant > 3 * relevant
    twice = np.vstack([X, X])[:, :1], np.append(y, y)
    by_group = osm.KernelSmoother().fit(*twice, groups=np.arange(200) % 100).bandwidth_
    assert by_group == pytest.approx(osm.KernelSmoother().fit(X[:, :1], y).bandwidth_, rel=0.01)


@pytest.mark.parametrize("spread", [1, 1e9])
def test_a_search_by_products_spans_tiles_and_survives_far_clusters(spread):
    X, y = regression(9, 1300, 14)
    X[:, 0] = spread * (np.arange(1300) % 3)
    assert_equals_refitting([osm.KNearest(1), osm.KNearest(9)], X, y, cv=3)
