"""`bias_variance` and `learning_curve`, which fit to many resamples or subsets."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import classes, regression
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import outsample as osm

X, y = regression(0, 80)
ROUTED = [
    osm.grid(make_pipeline(StandardScaler(), Ridge()), alpha=[0.1, 1, 5, 30]),
    osm.Polynomial(2),
    Lasso(0.1, tol=1e-12, max_iter=100_000),
    osm.BestSubset(2),
    osm.KNearest(3),
]
ROWS = [{}, {"sample_weight": np.arange(80) % 3 + 0.5, "groups": np.arange(80) // 4}]


def spy(fits):
    class Mean(RegressorMixin, BaseEstimator):
        def fit(self, X, y):
            fits.append(X[:, 0].astype(int))
            self.mean_ = y.mean()
            return self

        def predict(self, X):
            return np.full(len(X), self.mean_)

    return Mean()


@pytest.mark.parametrize("rows", ROWS)
@pytest.mark.parametrize(
    ("function", "options"),
    [
        (osm.bias_variance, {"n_boot": 12}),
        (osm.bias_variance, {"n_boot": 12, "test": regression(1, 9)}),
        (osm.learning_curve, {"sizes": [24, 40, 60]}),
    ],
)
def test_routes_equal_refits(function, options, rows):
    quick, slow = (
        function(ROUTED, X, y, route=r, **options, **rows).table for r in ("auto", "refit")
    )
    pd.testing.assert_frame_equal(quick, slow, rtol=1e-6)


@pytest.mark.parametrize("on_test", [True, False])
def test_squared_parts_by_hand(on_test):
    fits, rows = [], np.arange(80)
    test = (rows[:9, None], y[:9] + 1) if on_test else None
    row = osm.bias_variance(spy(fits), rows[:, None], y, test=test, n_boot=40).table.iloc[0]
    means = np.array([y[each].mean() for each in fits])[:, None]
    out = np.array([~np.isin(rows, each) for each in fits])
    errors = means - test[1] if on_test else np.where(out, means - y, np.nan)
    assert row["error"] == pytest.approx(np.nanmean(errors**2, axis=0).mean())
    assert row["variance"] == pytest.approx(np.nanvar(errors, axis=0).mean())
    assert row["error"] == pytest.approx(row["bias2_plus_noise"] + row["variance"])


def test_parts_of_the_zero_one_loss_add_up_for_three_named_classes(penguins):
    frame = penguins[["species", "bill_length_mm"]]
    models = [DecisionTreeClassifier(), LogisticRegression(solver="newton-cholesky")]
    table = osm.bias_variance(models, frame, "species", n_boot=20).table
    assert_allclose(table["error"], table.eval("bias + variance_unbiased - variance_biased"))
    assert table["variance"].iloc[0] > 2 * table["variance"].iloc[1]


def test_a_learning_curve_ends_at_cross_validation_and_shows_the_overtaking():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 1000)
    y, models = (
        np.sin(2.5 * x) + rng.normal(size=1000),
        {"line": Ridge(), "poly": osm.Polynomial(5)},
    )
    curve = osm.learning_curve(models, x, y, sizes=[12, 100, 800])
    assert_allclose(curve.table["cv_error"][-2:], osm.assess(models, x, y, cv=5).table["cv_error"])
    assert (curve.best[12], curve.best[800]) == ("line", "poly")
    assert "poly overtakes" in curve.verdict


def test_subsets_are_nested_whole_groups_or_the_latest_rows():
    fits, rows = [], np.arange(80)[:, None]
    table = osm.learning_curve(spy(fits), rows, y, sizes=[8, 40], groups=rows // 4, cv=2).table
    assert [len(each) for each in fits] == [8, 40, 8, 40]
    assert set(fits[0]) < set(fits[1])
    assert set(np.bincount(fits[0] // 4)) == {0, 4}
    assert table["train_error"][0] == pytest.approx((y[fits[0]].var() + y[fits[2]].var()) / 2)
    fits.clear()
    osm.learning_curve(spy(fits), rows, y, sizes=[3], cv=TimeSeriesSplit(3))
    assert fits[0].tolist() == [17, 18, 19]


def test_small_subsets_hold_both_classes():
    curve = osm.learning_curve(LogisticRegression(), *classes(0, 100), sizes=[0.1, 1.0])
    assert curve.table["size"].tolist() == [8, 80]
    assert curve.table["cv_error"].max() < 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: osm.learning_curve(Ridge(), X, y, sizes=[65]), "from 1 to 64"),
        (lambda: osm.bias_variance(Ridge(), X, y, loss="absolute"), "splits only"),
        (lambda: osm.bias_variance(Ridge(), X, y, test=(X[:, :1], y)), "In the test rows"),
        (
            lambda: osm.bias_variance(LogisticRegression(), X, y > y.mean(), test=(X, ["a"] * 80)),
            "'a'",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(osm.InputError, match=message):
        call()


def test_work_beyond_memory_is_refused_before_any_resample():
    rows = np.arange(40_000.0)
    with pytest.raises(osm.InputError, match=r"13 GB.*Nystroem"):
        osm.bias_variance(KernelRidge(kernel="rbf"), rows, rows)


@pytest.mark.parametrize("weights", [None, np.arange(80) % 3])
@pytest.mark.parametrize("model", ROUTED[2:4], ids=repr)
def test_new_responses_by_a_route_equal_refits(model, weights):
    refitted = type("Subclass", (type(model),), {})(**model.get_params())
    quick, slow = (
        osm.effective_df(each, X, y, sigma2=1, n_boot=10, sample_weight=weights)
        for each in (model, refitted)
    )
    assert quick.estimate == pytest.approx(slow.estimate, rel=1e-7)
