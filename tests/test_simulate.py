"""The identities between the kinds of error, each within its Monte Carlo error."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import outsample as osm


def normal(p):
    return lambda rng, n: rng.normal(size=(n, p))


LINEAR = osm.Scenario(lambda X: X.sum(axis=1), normal(4), 40, noise_sd=2)
BINARY = osm.Scenario(lambda X: expit(2 * X[:, 0]), normal(2), 60, family="bernoulli")


def assert_near(row, key, expected, other_se=0.0):
    assert abs(row[key] - expected) <= 3.5 * np.hypot(row[f"{key}_se"], other_se) + 1e-12


@pytest.mark.parametrize("fixed_x", [False, True])
def test_least_squares_on_a_linear_truth(fixed_x):
    row = osm.simulate(osm.LeastSquares(), LINEAR, n_sets=400, fixed_x=fixed_x).table.iloc[0]
    assert (row["noise"], row["df"]) == (4, 5)
    assert_near(row, "bias2", 0)
    assert_near(row, "optimism", 2 * 5 * 4 / 40)
    assert_near(row, "covariance", 2 * 5 * 4 / 40)
    assert_near(row, "in_sample_error", 4 * (1 + 5 / 40))
    assert row["r2_fitted"] > row["r2_true"] > row["r2_new"]
    if not fixed_x:
        assert_near(row, "test_error", 4 * (1 + 1 / 40) * (40 - 2) / (40 - 4 - 2))


def test_pointwise_parts_equal_the_closed_form_of_ridge():
    X, at = np.random.default_rng(0).normal(size=(25, 3)), np.array([[0, 0, 0], [2, -1, 3.0]])
    scenario = osm.Scenario(lambda X: X @ [1, 2, 3], X, 25)
    points = osm.simulate(Ridge(15), scenario, n_sets=2000, at=at).pointwise
    S = Ridge(15).fit(X, np.eye(25)).predict(at)
    for (_, row), weights, x in zip(points.iterrows(), S, at, strict=True):
        assert_near(row, "bias", (weights @ X - x) @ [1, 2, 3])
        assert_near(row, "variance", weights @ weights)
    assert_allclose(points["test_error"], points.eval("noise + bias2 + variance"))


def test_all_responses_at_once_equal_refits():
    class Refitted(Ridge):
        pass

    quick, slow = (
        osm.simulate(kind(5), LINEAR, n_sets=10, fixed_x=True).sets.drop(columns="name")
        for kind in (Ridge, Refitted)
    )
    assert_allclose(quick, slow)


def test_monte_carlo_errors_match_the_spread_between_runs():
    tables = pd.concat(
        osm.simulate(
            Ridge(20), LINEAR, n_sets=40, n_test=100, fixed_x=False, random_state=seed
        ).table
        for seed in range(30)
    )
    for key in ("test_error", "bias2", "variance", "optimism", "r2_new"):
        assert 0.6 < tables[key].std() / tables[f"{key}_se"].mean() < 1.5


def test_any_learner_has_the_covariance_identity_and_workers_change_nothing():
    one, two = (
        osm.simulate(DecisionTreeRegressor(max_depth=2), LINEAR, n_sets=60, n_jobs=n_jobs).table
        for n_jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one, two)
    row = one.iloc[0]
    assert_near(row, "optimism", row["covariance"])
    assert row["df"] > 4 + 5 * row["df_se"]


@pytest.mark.parametrize("loss", ["zero_one", "deviance", "brier"])
def test_parts_and_optimism_for_classes(loss):
    result = osm.simulate(LogisticRegression(C=0.3), BINARY, loss=loss, n_test=200)
    row, points = result.table.iloc[0], result.pointwise
    assert_near(row, "optimism", row["covariance"])
    assert row["test_error"] == pytest.approx(result.sets["test_error"].mean())
    assert_allclose(points["test_error"], points.eval("noise + bias2 + variance"))
    assert_allclose(
        points["zero_one_error"], points.eval("bayes_error + abs(2 * truth - 1) * leaves_bayes")
    )


def test_the_normal_approximation_holds_for_an_odd_k_and_not_for_4():
    models, at = osm.grid(osm.KNearest(), k=[9, 4]), np.c_[[0.2, 0.5, -0.3], np.zeros(3)]
    points = osm.simulate(models, BINARY, n_sets=1000, at=at, n_test=2, loss="zero_one").pointwise
    gaps = points.eval("abs(leaves_bayes - leaves_bayes_normal)").to_numpy().reshape(2, 3)
    assert gaps[0].max() < 0.05 < 0.1 < gaps[1].max()


def test_schemes_are_compared_for_bias_and_regret():
    models = osm.grid(osm.Polynomial(), degree=[1, 2])
    result = osm.simulate(models, LINEAR, n_sets=150, cv=[2, 10, "loo"], n_test=500)
    methods = result.selection
    assert list(methods.index) == ["Cp", "AIC", "BIC", "GCV", "2-fold", "10-fold", "leave-one-out"]
    assert_near(methods.loc["leave-one-out"], "bias", 0)
    assert methods.loc["2-fold", "bias"] > methods.loc["10-fold", "bias"] + 0.3
    assert methods.loc["BIC", "regret"] < methods.loc["Cp", "regret"]
    assert_allclose(result.estimates.groupby("method")["chosen"].sum(), 1)


def test_frames_formulas_unequal_noise_and_a_failing_model():
    def sample_x(rng, n):
        return pd.DataFrame({"dose": rng.uniform(size=n), "site": rng.choice(["a", "b"], n)})

    scenario = osm.Scenario(lambda X: X["dose"], sample_x, 30, noise_sd=lambda X: X["dose"])
    at = pd.DataFrame({"site": ["a"], "dose": [0.5]})
    result = osm.simulate(["y ~ dose + site", Ridge()], scenario, n_sets=5, at=at)
    assert result.pointwise["noise"][0] == 0.25
    assert result.table["test_error"].isna().tolist() == [False, True]
    assert [check.code for check in result.checks] == ["failed"]
    assert "dose + site has the lowest" in result.to_html()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: osm.Scenario(np.sin, np.zeros(5), 6), "the fixed X has 5 rows"),
        (lambda: osm.simulate(Ridge(), osm.Scenario(np.sin, normal(2), 9)), "one finite number"),
        (lambda: osm.simulate(SVC(), LINEAR), "too many for classes|bernoulli"),
        (lambda: osm.simulate(Ridge(), BINARY, loss="deviance"), "has no parts"),
        (lambda: osm.simulate(Ridge(), LINEAR, at=np.zeros((2, 3))), "same columns"),
        (lambda: osm.simulate(Ridge(), LINEAR, n_sets=1), "n_sets=1"),
        (
            lambda: osm.simulate(Ridge(), osm.Scenario(np.sin, normal(1), 9, family="bernoulli")),
            "probability",
        ),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(osm.InputError, match=message):
        call()
