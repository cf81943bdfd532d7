import numpy as np
import pytest
from oracle import classes, regression
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeRegressor

import outsample as osm

X, y = regression(0, 50)


class Unknown(Ridge):
    pass


def test_the_covariance_equals_the_trace():
    exact, measured = (osm.effective_df(kind(30), X, y, n_boot=400) for kind in (Ridge, Unknown))
    assert exact.se == 0
    assert exact.estimate == pytest.approx(np.trace(osm.smoother_matrix(Ridge(30), X)))
    assert abs(measured.estimate - exact.estimate) < 3 * measured.se < 0.6


@pytest.mark.parametrize(("lam", "df"), [(1e-12, 12), (1e9, 2)])
def test_both_limits_of_the_smoothing_spline(lam, df):
    x = np.arange(50) % 12
    assert osm.effective_df(osm.SmoothingSpline(lam), x, y).estimate == pytest.approx(df, abs=1e-4)


@pytest.mark.parametrize(("slope", "df"), [(0, 8.3), (5, 4)])
def test_a_search_costs_df_unless_its_choice_is_certain(slope, df):
    X = np.random.default_rng(0).normal(size=(50, 10))
    mean = slope * X[:, :3].sum(axis=1)
    found = osm.effective_df(osm.BestSubset(3), X, mean + y, sigma2=1, mean=mean, n_boot=500)
    assert abs(found.estimate - df) < 3 * found.se < 0.6


def test_optimism_of_a_linear_smoother_gives_cp():
    found, row = osm.optimism(Ridge(3), X, y), osm.assess(Ridge(3), X, y).table.iloc[0]
    assert (found.train_error, found.in_sample_error) == pytest.approx(row[["train_error", "cp"]])


def test_optimism_for_classes():
    X, y = classes(0, 200)
    logistic = osm.optimism(LogisticRegression(C=np.inf), X, y)
    assert logistic.estimate == pytest.approx(2 * (X.shape[1] + 1) / 200, rel=0.3)
    # 1-NN repeats each response, so its optimism is the chance that two draws differ.
    nearest = osm.optimism(KNeighborsClassifier(1), X, y, loss="zero_one", mean=0.3, n_boot=50)
    assert abs(nearest.estimate - 2 * 0.3 * 0.7) < 3 * nearest.se
    constant = DummyClassifier(strategy="constant", constant=y[:1])
    assert osm.optimism(constant, X, y, loss="zero_one", n_boot=5).estimate == 0


def test_assess_gives_a_tree_a_df_and_a_cp_on_request():
    models = [DecisionTreeRegressor(max_leaf_nodes=4), Ridge()]
    table = osm.assess(models, X, y, effective_df=True, select="cp").table
    assert table["df"].iloc[0] > 4
    assert table["cp"].notna().all()
    assert table["df_se"].notna().tolist() == [True, False]


def test_absolute_loss_has_no_covariance():
    with pytest.raises(osm.InputError, match="No covariance"):
        osm.optimism(Ridge(), X, y, loss="absolute")
