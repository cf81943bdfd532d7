import numpy as np
import pytest
from oracle import data_for, regression
from sklearn.base import is_classifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, Ridge
from sklearn.svm import SVR

import outsample as osm
from outsample.autogrid import GRIDS


def edges(result):
    return [check.message for check in result.checks if check.code == "grid_edge"]


@pytest.mark.parametrize(
    "model",
    [*(kind() for kind in GRIDS if hasattr(kind, "predict")), KernelRidge(kernel="rbf")],
    ids=repr,
)
def test_automatic_grids_do_not_depend_on_units(model):
    X, y = data_for(model, 0, 80, 1)
    has_units = y.dtype.kind == "f"
    small, large = (
        osm.assess(osm.grid(model), X * unit, y * unit if has_units else y, cv=4).table
        for unit in ((1e-4, 1e4) if has_units else (1e-2, 1e2))
    )
    assert small["cv_error"].notna().all()
    column = "cv_error" if is_classifier(model) else "cv_r2"
    np.testing.assert_allclose(small[column], large[column], atol=3e-2)
    np.testing.assert_allclose(small["cv_r2"].max(), large["cv_r2"].max(), atol=1e-3)


@pytest.mark.parametrize("model", [Ridge(), Lasso()], ids=repr)
def test_automatic_penalties_run_from_least_squares_to_the_mean(model):
    df = osm.assess(osm.grid(model), *regression(1, 200, 5)).table["df"]
    assert (df.iloc[0], df.iloc[-1]) == pytest.approx((6, 1), abs=0.05)


def test_a_model_without_automatic_values_is_refused():
    with pytest.raises(osm.InputError, match="no automatic values for SVR"):
        osm.assess(osm.grid(SVR()), *regression(0))


def test_a_best_value_at_the_edge_is_flagged():
    X, y = regression(2, 60)
    (low,) = edges(osm.assess(osm.grid(Ridge(), alpha=[1e4, 1e3, 1e5]), X, y))
    assert "alpha=1000. A smaller value" in low
    (high,) = edges(
        osm.assess(
            osm.grid(osm.KNearest(), k=[1, 2, 3]), X, np.random.default_rng(0).normal(size=60)
        )
    )
    assert "k=3. A larger value" in high


def test_an_edge_that_cannot_move_is_not_flagged():
    X, y = regression(3, 60)
    exact = X @ [1, 2, 3]
    assert not edges(
        osm.assess([osm.grid(Ridge(), alpha=[0, 1, 9]), osm.grid(osm.BestSubset())], X, exact)
    )
    assert not edges(osm.assess(osm.grid(Ridge()), X, y))


def test_a_family_that_cannot_take_the_columns_spares_the_others():
    result = osm.assess([osm.grid(osm.SmoothingSpline()), osm.grid(Ridge())], *regression(4))
    assert "SmoothingSpline takes one column" in result.checks[0].message
