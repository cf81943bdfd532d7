"""Small inputs on which common tools go wrong. The values come from 60-digit arithmetic."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm

LINE = pd.DataFrame(
    {"x": range(1, 11), "y": [52.1, 49.4, 53.8, 51.2, 55.9, 52.7, 54.1, 58.3, 55.0, 57.6]}
)


def test_leave_one_out_r2_is_pooled_and_always_centred():
    table = osm.assess(["y ~ x", "y ~ x - 1"], LINE, cv="loo").table
    assert_allclose(table["r2"], [0.5861376192868, -75.86556599815], rtol=1e-9)
    assert_allclose(
        table.loc["y ~ x", ["loo", "cv_r2"]].astype(float),
        [4.402824489004, 0.3746787358145],
        rtol=1e-9,
    )
    ridge = osm.assess(osm.grid(Ridge(), alpha=[1e6, 1, 0.01]), LINE, "y", cv="loo", select="min")
    assert_allclose(
        ridge.table["cv_error"], [8.691831989113, 4.387300341781, 4.402654353225], rtol=1e-9
    )
    assert ridge.best_estimator.alpha == 1


def test_r2_of_a_constant_response_is_undefined():
    scored = osm.score([0.1] * 6, [0.11, 0.09, 0.1, 0.12, 0.1, 0.08])
    assessed = osm.assess("y ~ x", LINE.assign(y=0.1))
    assert scored.mse == pytest.approx(0.001 / 6)
    assert np.isnan([scored.r2, scored.r2_absolute, *assessed.table.iloc[0][["r2", "cv_r2"]]]).all()
    for result in (scored, assessed):
        assert "response" in str(result)
        assert "is constant" in str(result)


@pytest.mark.parametrize(
    ("convention", "expected"),
    [
        ("esl", [1.2, 12.60517018599]),
        ("r", [45.07391295163, 45.98166823061]),
        ("statsmodels", [43.07391295163, 43.67908313762]),
    ],
)
def test_each_convention_of_aic_and_bic_is_named(convention, expected):
    result = osm.assess(["y ~ x", "y ~ 1"], LINE, convention=convention)
    line, mean = result.table[["aic", "bic"]].to_numpy()
    assert_allclose(line, expected, rtol=1e-9)
    assert result.table["cp"].iloc[0] == pytest.approx(4.370945454545, rel=1e-9)
    assert f"Convention {convention}" in str(result)
    if convention != "esl":
        assert_allclose(mean - line, [6.822217741547, 6.519632648553], rtol=1e-9)


@pytest.mark.parametrize("first_year", [2001, 0])
def test_polynomials_in_calendar_years(first_year):
    y = [3.1, 5.9, 7.2, 7.9, 7.1, 6.2, 4.4, 3.1, 2.2, 1.4, 1.9, 2.8, 5.1, 8.2, 12.9, 18.8]
    models = osm.grid(osm.Polynomial(), degree=range(1, 6))
    result = osm.assess(models, first_year + np.arange(16), y, select="min")
    assert list(result.table["df"]) == [2, 3, 4, 5, 6]
    assert_allclose(
        16 * result.table["train_error"],
        [258.8870294118, 130.9663291317, 1.721827702741, 0.3191365007541, 0.2820991108994],
        rtol=1e-9,
    )
    assert_allclose(
        result.table["loo"],
        [22.87653331503, 16.96273732457, 0.3127396370708, 0.05617192226723, 0.0680177206902],
        rtol=1e-9,
    )
    assert result.best_estimator.degree == 4


def test_ridge_keeps_loo_gcv_and_in_fold_scaling_apart():
    X = np.column_stack([[1, 4, 2, 7, 5, 9, 3, 8, 6, 30], [3, 1, 4, 1, 5, 9, 2, 6, 5, 2]])
    y = [4.2, 5.1, 6.3, 7.4, 10.9, 17.2, 4.6, 14.8, 10.3, 24.0]
    raw = osm.assess(osm.grid(Ridge(), alpha=[0, 1, 100]), X, y).table
    assert_allclose(raw["loo"], [3.990539556552, 3.782071972164, 8.576510506313], rtol=1e-8)
    assert_allclose(raw["df"], [3.0, 2.981244552231, 2.225925046395], rtol=1e-8)
    assert_allclose(raw["gcv"], [0.9595263295443, 0.9594677329457, 7.195254815747], rtol=1e-8)
    models = osm.grid(make_pipeline(StandardScaler(), Ridge()), alpha=[0.01, 0.1, 1, 3, 10, 30])
    scaled = osm.assess(models, X, y, select="min")
    assert_allclose(
        scaled.table["cv_error"],
        [
            3.975447021638,
            3.845457434862,
            3.0320983026,
            3.178506580765,
            9.125405546855,
            22.47848819751,
        ],
        rtol=1e-8,
    )
    assert scaled.best_estimator[-1].alpha == 1


def test_a_level_seen_once_has_no_loo_and_is_named():
    frame = pd.DataFrame(
        {
            "x": [0.5, 1.1, 1.9, 2.4, 3.2, 3.8, 4.7, 5.3],
            "site": list("aaabbbbc"),
            "y": [1.3, 2.0, 2.4, 4.4, 5.3, 5.5, 6.9, 9.7],
        }
    )
    result = osm.assess("y ~ x + site", frame, cv="loo")
    residuals = (frame["y"] - result.predictions()["predicted"])[:7]
    assert_allclose(
        residuals,
        [
            0.08729150119142,
            0.2476362442548,
            -0.4048628428928,
            -0.07523510971787,
            0.1258620689655,
            -0.400329144225,
            0.6001126126126,
        ],
        rtol=1e-9,
    )
    assert np.isnan(result.table["loo"].iloc[0])
    assert np.isfinite(result.table["cv_error"].iloc[0])
    checks = {check.code: check.message for check in result.checks}
    assert "leverage is 1 in row 7" in checks["leverage_one"]
    assert "row 7 (site is 'c')" in checks["unseen_level"]


def test_f_test_guards():
    frame = pd.DataFrame(
        {
            "a": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],
            "b": [2.5, 1.0, 4.5, 3.0, 6.5, 4.0, 8.5, 9.0, 7.5, 12.0, 10.5, 13.5],
            "c": [3, -1, 2, 0, -2, 4, 1, -3, 2, 5, -1, 0],
            "y": [4.1, 1.9, 6.2, 4.4, 6.1, 7.3, 9.9, 8.2, 9.6, 15.1, 10.8, 14.0],
            "z": [0.3, None, -1.2, 0.8, 0.1, -0.4, 1.5, -0.9, 0.6, None, -0.2, 1.1],
        }
    )
    for pair in [("y ~ a", "y ~ a + c"), ("y ~ a + c", "y ~ a")]:
        test = osm.nested_test(*pair, frame)
        assert_allclose(
            [test.statistic, test.pvalue, *test.df],
            [9.517831502208, 0.01303221146728, 1, 9],
            rtol=1e-8,
        )
    with pytest.raises(osm.InputError, match=r"'y ~ a' and 'y ~ b \+ c' are not nested"):
        osm.nested_test("y ~ a", "y ~ b + c", frame)
    with pytest.raises(osm.InputError, match=r"column z, in 2 rows \(row 1 and row 9"):
        osm.nested_test("y ~ a", "y ~ a + z", frame)
    test = osm.nested_test("y ~ a", "y ~ a + z", frame, missing="drop")
    assert_allclose(
        [test.statistic, test.pvalue, *test.df], [0.6581605735792, 0.4439156869797, 1, 7], rtol=1e-8
    )
    assert "2 of 12 rows left out" in str(test)


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 1, 60, 86400])
def test_a_spline_by_gcv_does_not_depend_on_the_units_of_x(unit):
    x = unit * np.arange(20.0)[:, None]
    y = [
        0.21,
        0.18,
        0.83,
        0.62,
        1.19,
        0.87,
        1.12,
        0.55,
        0.71,
        -0.08,
        0.02,
        -0.61,
        -0.48,
        -1.13,
        -0.79,
        -1.17,
        -0.62,
        -0.78,
        -0.11,
        -0.09,
    ]
    spline = osm.SmoothingSpline().fit(x, y)
    assert spline.lam_ == pytest.approx(5.8275 * unit**3, rel=1e-3)
    assert spline.df_ == pytest.approx(5.51386, abs=1e-3)
    assert_allclose(spline.predict(x[[0, 4, 13]]), [0.2132, 0.919418, -0.832216], atol=1e-4)
    assert osm.assess(spline, x, y).table["gcv"].iloc[0] == pytest.approx(0.0782305803, rel=1e-6)


@pytest.mark.parametrize("step", [1, -1])
def test_tied_neighbours_do_not_depend_on_row_order(step):
    x, y = np.arange(1, 9)[::step], [1, 4, 2, 8, 5, 13, 7, 20][::step]
    table = osm.assess(osm.grid(osm.KNearest(), k=[1, 2, 3]), x, y).table
    assert_allclose(table["loo"], [195 / 4, 79 / 2, 3731 / 144], rtol=1e-12)
    assert_allclose(table["df"], [8, 3, 8 / 3], rtol=1e-12)


def test_best_subsets_with_a_dependent_column():
    frame = pd.DataFrame(
        {
            "a": [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12],
            "b": [4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7],
            "d": [2, 7, 1, 8, 2, 8, 1, 8, 2, 8, 4, 5],
            "e": [1, 4, 1, 4, 2, 1, 3, 5, 6, 2, 3, 7],
            "y": [3.9, 14.2, 4.8, 15.3, 9.1, 9.7, 12.4, 21.9, 21.6, 15.2, 16.1, 28.3],
        }
    )
    frame.insert(2, "c", frame["a"] + frame["b"])
    result = osm.assess(osm.grid(osm.BestSubset(), size=[1, 2, 3, 4]), frame, "y", convention="r")
    assert list(result.table["columns"][:3]) == ["e", "a, e", "a, d, e"]
    assert_allclose(
        result.table["bic"],
        [63.245552524, 49.85467680988, 21.25170833028, 17.17741787804],
        rtol=1e-8,
    )
    assert any(
        "columns a, b and c are linearly dependent" in check.message for check in result.checks
    )
    three = osm.BestSubset(3).fit(frame.drop(columns="y"), frame["y"])
    assert_allclose(
        [three.intercept_, *three.coef_],
        [-0.4535460077562, 0.6943942272172, 0, 0, 0.4354756888682, 2.548542661372],
        rtol=1e-8,
    )


@pytest.mark.parametrize("labels", [[0, 1], ["no", "yes"]])
def test_the_parts_of_the_zero_one_loss_are_signed(labels):
    labels = np.array(labels)
    test = ([0.5, 2.4, 3.6, 8], labels[[0, 0, 1, 1]])
    model = osm.PlugIn(osm.KNearest(1))
    row = osm.bias_variance(model, [1, 2, 4, 7], labels[[0, 1, 0, 1]], test=test, n_boot=2000).table
    # From all 256 resamples.
    exact = {"error": 249, "bias": 256, "variance": 139, "variance_unbiased": 66}
    for part, value in (exact | {"variance_biased": 73}).items():
        assert row[part].item() == pytest.approx(value / 512, abs=0.02)
