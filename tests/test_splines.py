import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracle import SCHEMES, assert_equals_refitting, fit, regression, schemes
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

import outsample as osm
from outsample.routes import evaluation

X, y = regression(0, 60, 1)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_tied_x_equals_refitting(scheme):
    models = [
        osm.SmoothingSpline(2.0),
        osm.RegressionSpline(natural=True, df=5),
        osm.RegressionSpline(0, df=3),
    ]
    assert_equals_refitting(models, np.round(X * 2), y, **schemes(0, 60)[scheme])


def test_additive_splines_equal_refitting():
    features, response = regression(1, 50, 3)
    features[:, 2] = features[:, 2] > 2
    result = assert_equals_refitting(
        [osm.RegressionSpline(natural=True, df=3)], features, response, cv="loo"
    )
    assert result.table["df"].iloc[0] == 1 + 2 + 2 + 1


@pytest.mark.parametrize(
    "model",
    [
        osm.RegressionSpline(df=8),
        osm.Formula("y ~ bs(x0, df=7)"),
        make_pipeline(SplineTransformer(6, knots="quantile"), Ridge()),
    ],
    ids=["ours", "formula", "scikit-learn"],
)
def test_quantile_knots_refit_only_a_few_rows(model, monkeypatch):
    calls, real = [], evaluation.attempt
    monkeypatch.setattr(evaluation, "attempt", lambda *task: calls.append(1) or real(*task))
    assert osm.assess(model, *regression(2, 2000, 1)).scheme == "leave-one-out"
    assert len(calls) < 10


@pytest.mark.parametrize("cv", ["loo", 4])
@pytest.mark.parametrize("last", [osm.LeastSquares(), Ridge()], ids=repr)
def test_encoders_in_a_column_transformer_equal_refitting(penguins, last, cv):
    frame = penguins.dropna().iloc[::8].copy()
    frame.iloc[0, 0] = "Emperor"
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["species", "sex"]),
        (StandardScaler(), ["bill_depth_mm"]),
        ("passthrough", slice(4, 5)),
    )
    assert_equals_refitting(
        [make_pipeline(encoder, last)], frame, frame["body_mass_g"].to_numpy(), cv=cv
    )


def test_degrees_of_freedom():
    models = [
        osm.RegressionSpline(2, knots=[1, 2, 3]),
        osm.RegressionSpline(natural=True, knots=[1, 2, 3]),
        osm.SmoothingSpline(df=6.5),
    ]
    assert_allclose(osm.assess(models, X, y).table["df"], [2 + 3 + 1, 3 + 2, 6.5])


def test_a_smoothing_spline_runs_from_interpolation_to_the_least_squares_line():
    tied, grid = np.round(X), np.linspace(-20, 20, 9)[:, None]
    assert osm.SmoothingSpline(0).fit(tied, y).df_ == pytest.approx(len(np.unique(tied)))
    for straight in (osm.SmoothingSpline(1e15), osm.SmoothingSpline(df=2)):
        assert straight.fit(tied, y).df_ == pytest.approx(2)
        assert_allclose(straight.predict(grid), osm.LeastSquares().fit(tied, y).predict(grid))


def test_nearly_tied_x_fit_as_tied_x_do():
    tied = np.round(X * 2)
    near = tied + 1e-11 * np.random.default_rng(0).normal(size=tied.shape)
    tables = [osm.assess(osm.SmoothingSpline(3.0), x, y).table[["df", "loo"]] for x in (tied, near)]
    assert_allclose(*tables, rtol=1e-8)


@pytest.mark.parametrize("values", [[3.0], [3.0, 5.0]])
def test_a_smoothing_spline_on_one_or_two_values_of_x(values):
    x, grid = np.resize(values, len(y))[:, None], np.array([[0.0], [4.0], [9.0]])
    assert_allclose(
        osm.SmoothingSpline().fit(x, y).predict(grid), fit(osm.LeastSquares(), x, y).predict(grid)
    )


def test_gcv_finds_a_sane_df_on_many_random_x():
    rng = np.random.default_rng(0)
    x = rng.uniform(size=(50_000, 1))
    spline = osm.SmoothingSpline().fit(x, np.sin(9 * x[:, 0]) + rng.normal(size=len(x)))
    assert 8 < spline.df_ < 30
    assert np.abs(spline.predict(x) - np.sin(9 * x[:, 0])).mean() < 0.03


def test_a_spline_that_tunes_itself_is_tuned_in_every_fold():
    result = osm.assess(osm.SmoothingSpline(), X, y, cv=[(range(40), range(40, 60))])
    assert_allclose(
        result.predictions()["predicted"], osm.SmoothingSpline().fit(X[:40], y[:40]).predict(X[40:])
    )
    assert result.table["df"].iloc[0] == pytest.approx(result.best_estimator.df_)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (osm.SmoothingSpline(lam=1, df=4), "not both"),
        (osm.SmoothingSpline(df=61), "between 2 and 60"),
        (osm.SmoothingSpline(lam=-1), "lam=-1"),
        (osm.RegressionSpline(df=3), "df=3 must be a whole number, 4 or more"),
        (osm.RegressionSpline(knots=4), "To ask for a number of knots, set df"),
        (osm.RegressionSpline(boundary=(2, 1)), "low, high"),
        (osm.RegressionSpline(degree=2, natural=True), "cubic"),
    ],
)
def test_bad_settings_are_explained(model, message):
    with pytest.raises(osm.InputError, match=message):
        osm.assess(model, X, y)
