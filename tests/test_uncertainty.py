"""Error bars, paired tests and the winner's figure. benchmarks/error_bars.py is the full study."""

import json

import numpy as np
import pytest
from oracle import SCHEMES, classes, regression, schemes
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import RepeatedKFold, TimeSeriesSplit
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import outsample as osm

X, y = regression(0, 60)


def test_the_interval_follows_its_formula():
    result = osm.assess(osm.LeastSquares(), X, y)
    losses, row = result.predictions()["loss"], result.table.iloc[0]
    m, n = losses.mean(), 60
    se = np.sqrt(losses.var() / n + 4 * m**2 * 4 / ((n - 4) * n))
    a = stats.t.ppf(0.975, min(n - 1, 2 * n / (stats.kurtosis(losses, fisher=False) - 1))) * se / m
    assert list(row[["cv_se", "cv_low", "cv_high"]]) == pytest.approx(
        [se, m / (1 + a), m / (1 - a)]
    )


def test_a_single_holdout_has_the_plain_standard_error():
    result = osm.assess(Ridge(), X, y, cv=osm.holdout(0.5))
    assert result.table["cv_se"].iloc[0] == pytest.approx(result.predictions()["loss"].sem())


@pytest.mark.parametrize(
    "options",
    [
        *(schemes(0, 60)[name] for name in SCHEMES),
        *({"cv": cv} for cv in (RepeatedKFold(n_repeats=2), TimeSeriesSplit(), osm.GapKFold(4))),
    ],
)
@pytest.mark.parametrize("loss", ["squared", "absolute", "zero_one", "deviance", "brier"])
def test_every_scheme_and_loss_has_an_interval(options, loss):
    if loss in ("squared", "absolute"):
        result = osm.assess([Ridge(), osm.KNearest()], X, y, loss=loss, **options)
    else:
        models = [LogisticRegression(), osm.PlugIn(Ridge())]
        result = osm.assess(models, *classes(0), loss=loss, **options)
    assert result.table.eval("0 <= cv_low < cv_error < cv_high").all()
    expected = result.expected_error
    assert expected.low < result.table.loc[result.best, "cv_error"] <= expected.estimate
    assert expected.estimate < expected.high
    pair = result.versus(*result.table.index)
    assert pair.low <= pair.difference <= pair.high


def test_repeating_the_splits_adds_no_rows():
    once, often = (
        osm.assess(Ridge(), X, y, cv=RepeatedKFold(n_repeats=k)).table["cv_se"].iloc[0]
        for k in (1, 20)
    )
    assert often == pytest.approx(once, rel=0.15)


def test_copies_in_one_group_add_no_certainty():
    rows = np.repeat(np.arange(60), 5)
    plain = osm.assess(osm.LeastSquares(), X, y).table["cv_se"].iloc[0]
    copied = osm.assess(osm.LeastSquares(), X[rows], y[rows], groups=rows).table["cv_se"].iloc[0]
    assert copied == pytest.approx(plain, rel=0.1)


@pytest.mark.parametrize(
    ("model", "p", "cv"),
    [(osm.LeastSquares(), 50, "loo"), (osm.LeastSquares(), 50, 10), (Ridge(), 300, "loo")],
)
def test_intervals_cover_and_stay_informative(model, p, cv):
    rng, covered, ratios = np.random.default_rng(0), [], []
    for _ in range(100):
        X, slopes = rng.normal(size=(100, p)), np.full(p, 0.1)
        result = osm.assess(model, X, X @ slopes + rng.normal(size=100), cv=cv)
        fit, limits = result.best_estimator, result.expected_error
        truth = 1 + fit.intercept_**2 + np.sum((fit.coef_ - slopes) ** 2)
        covered.append(limits.low <= truth <= limits.high)
        ratios.append(limits.high / limits.low)
    assert np.mean(covered) >= 0.9
    assert np.median(ratios) < 4.5


def test_versus_is_paired_and_antisymmetric():
    result = osm.assess({"a": Ridge(), "b": SVR(), "copy": Ridge()}, X, y)
    ab, ba = result.versus("a", "b"), result.versus("b", "a")
    differences = result.predictions("a")["loss"] - result.predictions("b")["loss"]
    assert ab.difference == pytest.approx(differences.mean())
    assert (ab.low, ab.pvalue) == pytest.approx((-ba.high, ba.pvalue))
    assert result.table["diff_se"].max() == pytest.approx(differences.sem())
    assert differences.sem() < ab.se < 1.5 * differences.sem()
    assert result.versus("a", "copy").pvalue == 1
    with pytest.raises(osm.InputError, match="No candidate is named 'c'"):
        result.versus("a", "c")


def test_versus_holds_its_level_for_nested_models():
    rng, rejected = np.random.default_rng(1), []
    for _ in range(150):
        x = rng.normal(size=(60, 1))
        y = x[:, 0] / np.sqrt(57) + rng.normal(size=60)  # a slope that gains what it costs
        result = osm.assess(osm.grid(osm.Polynomial(), degree=[0, 1]), x, y)
        rejected.append(result.versus(*result.table.index).pvalue < 0.05)
    assert np.mean(rejected) <= 0.07


def test_one_huge_loss_neither_wins_nor_spoils_the_expected_error():
    rng = np.random.default_rng(2)
    for _ in range(60):
        x = rng.lognormal(size=(50, 1))
        models = [osm.grid(osm.Polynomial(), degree=range(8)), osm.KNearest()]
        result = osm.assess(models, x, np.sqrt(x[:, 0]) + 0.3 * rng.normal(size=50))
        assert result.expected_error.estimate < 3 * result.table["cv_error"].min()


def test_expected_error_removes_most_of_the_winners_bias():
    rng, raw, corrected = np.random.default_rng(3), [], []
    formulas = ["~ " + " + ".join(f"x{j}" for j in rng.permutation(30)[:4]) for _ in range(20)]
    for _ in range(25):
        result = osm.assess(formulas, rng.normal(size=(60, 30)), rng.normal(size=60))
        truth = 1 + np.mean(result.best_estimator.predict(rng.normal(size=(2000, 30))) ** 2)
        raw.append(truth - result.table["cv_error"].min())
        corrected.append(truth - result.expected_error.estimate)
    assert abs(np.mean(corrected)) < 0.4 * np.mean(raw)


def test_every_output_closes_with_the_expected_error():
    result = osm.assess([Ridge(), DecisionTreeRegressor()], X, y)
    expected, facts = result.expected_error, json.loads(result.to_json())
    assert facts["expected_error"] == vars(expected)
    assert " ".join(str(result).split()).endswith(facts["verdict"])
    for value in (expected.estimate, expected.low, expected.high, expected.estimate**0.5):
        assert f"{value:#.4g}" in facts["verdict"]


def test_gap_folds_keep_their_distance_and_equal_refitting():
    cv = osm.GapKFold(4, gap=3)
    for train, test in cv.split(X):
        assert np.abs(train[:, None] - test).min() == 4
        assert len(train) >= 60 - 15 - 6
    models = [Ridge(), osm.KNearest(), osm.Polynomial(), osm.KernelSmoother(2), osm.BestSubset(2)]
    fast, slow = (osm.assess(models, X, y, cv=cv, route=r).table for r in ("auto", "refit"))
    np.testing.assert_allclose(fast["cv_error"], slow["cv_error"], 1e-9)
    assert fast["loo"].isna().all()
    with pytest.raises(osm.InputError, match="Lower n_splits or gap"):
        osm.assess(Ridge(), X, y, cv=osm.GapKFold(2, gap=30))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e80, 1e120])
def test_losses_too_large_to_square_still_give_a_report(scale):
    X, y = regression(0, 40)
    result = osm.assess(osm.grid(osm.Polynomial(), degree=[1, 2, 3]), X, y * scale, cv=4)
    assert np.isfinite(result.versus(*result.table.index[:2]).difference)
    assert result.best in str(result)
    assert result.best in result.to_json()
