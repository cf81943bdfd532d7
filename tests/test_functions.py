"""`score`, `nested_test`, `leverage` and `smoother_matrix`."""

import numpy as np
import pandas as pd
import pytest
from oracle import fit, regression
from sklearn.linear_model import Ridge
from sklearn.metrics import d2_absolute_error_score, r2_score
from sklearn.svm import SVR

import outsample as osm

X, y = regression(0)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(y=y)


def test_squared_correlation_forgives_a_gain_and_offset_that_r2_does_not():
    scored = osm.score(y, (y - 3) / 2)
    assert (scored.correlation2, scored.gain, scored.offset) == pytest.approx((1, 2, 3))
    assert scored.r2 < 0


def test_score_agrees_with_scikit_learn_under_weights():
    predicted, weights = Ridge().fit(X, y).predict(X), np.linspace(1, 5, len(y))
    scored = osm.score(y, predicted, sample_weight=weights)
    assert scored.r2 == pytest.approx(r2_score(y, predicted, sample_weight=weights))
    assert scored.r2_absolute == pytest.approx(
        d2_absolute_error_score(y, predicted, sample_weight=weights)
    )


def test_score_reports_what_it_left_out_or_cannot_tell():
    scored = osm.score([1, 2, None, 4], [2, 2, 2, 2])
    assert scored.n_rows == 3
    assert np.isnan(scored.gain)
    assert [check.code for check in scored.checks] == ["rows_dropped", "constant_predictions"]
    with pytest.raises(osm.InputError, match="observed has 3 values but predicted has 2"):
        osm.score([1, 2, 3], [1, 2])


def test_nesting_is_judged_by_span_not_by_name():
    by_span = osm.nested_test("y ~ I(a + b)", "y ~ a + b + I(a - b)", FRAME)
    assert by_span.df == (1, 27)
    by_degree = osm.nested_test(osm.Polynomial(1), osm.Polynomial(3), X[:, 0], y)
    by_formula = osm.nested_test("y ~ a", "y ~ poly(a, 3)", FRAME)
    assert by_degree.statistic == pytest.approx(by_formula.statistic)


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        (("y ~ a", "y ~ I(2 * a)"), "same model"),
        (("y ~ a", Ridge()), "not a least-squares fit"),
        (("y ~ a", SVR()), "not a least-squares fit"),
    ],
)
def test_tests_that_do_not_apply_are_refused(pair, message):
    with pytest.raises(osm.InputError, match=message):
        osm.nested_test(*pair, FRAME)


def test_leverage_of_a_formula_needs_no_response():
    design = np.column_stack([np.ones(len(y)), X[:, :2]])
    expected = np.diag(design @ np.linalg.pinv(design))
    for frame in (FRAME, FRAME.drop(columns="y")):
        np.testing.assert_allclose(osm.leverage("y ~ a + b", frame), expected)


def test_the_smoother_matrix_of_a_wide_fit():
    wide, response = regression(1, 12, 30)
    weights = np.arange(12.0)
    matrix = osm.smoother_matrix(Ridge(3), wide, sample_weight=weights)
    np.testing.assert_allclose(
        matrix @ response, fit(Ridge(3), wide, response, weights).predict(wide)
    )


def test_what_has_no_smoother_matrix_or_too_large_a_one_is_refused():
    with pytest.raises(osm.InputError, match="not known to be a linear smoother"):
        osm.leverage(SVR(), X)
    with pytest.raises(osm.InputError, match="would take 80 GB"):
        osm.smoother_matrix(Ridge(), np.zeros(100_000))
