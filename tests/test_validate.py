import numpy as np
import pandas as pd
import pytest
from oracle import classes, counts, regression
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm

NEWTON = {"solver": "newton-cholesky", "tol": 1e-12}
PLAIN = LogisticRegression(C=np.inf, **NEWTON)


def test_optimism_equals_a_plain_loop():
    (X, y), n = classes(0, 80), 80

    def measures(model, rows):
        chances, logits = model.predict_proba(X[rows])[:, 1], model.decision_function(X[rows])
        line = LogisticRegression(C=np.inf, **NEWTON).fit(logits[:, None], y[rows])
        scores = [score(y[rows], chances) for score in (roc_auc_score, brier_score_loss)]
        return np.array([*scores, line.coef_[0, 0], line.intercept_[0]])

    gaps = []
    for rows in np.random.default_rng(0).integers(n, size=(10, n)):
        model = LogisticRegression(C=np.inf, **NEWTON).fit(X[rows], y[rows])
        gaps.append(measures(model, rows) - measures(model, np.arange(n)))
    table = osm.validate(PLAIN, X, y, n_boot=10).table.loc[["auc", "brier", "slope", "intercept"]]
    np.testing.assert_allclose(table["optimism"], np.mean(gaps, axis=0), atol=1e-7)
    np.testing.assert_allclose(table["corrected"], table["apparent"] - table["optimism"])


@pytest.mark.parametrize("extra", ["", "groups", "sample_weight"])
@pytest.mark.parametrize(
    ("model", "make"),
    [
        (PLAIN, classes),
        (make_pipeline(StandardScaler(), LogisticRegression(C=0.1, **NEWTON)), classes),
        (PoissonRegressor(alpha=0.1, **NEWTON), counts),
        (osm.LeastSquares(), regression),
        (make_pipeline(StandardScaler(), Ridge(9)), regression),
        (osm.Polynomial(2), regression),
        (osm.PlugIn(Ridge()), classes),
    ],
)
def test_resamples_solved_together_equal_refits(model, make, extra):
    X, y = make(1, 90)
    options = {extra: 1 + np.arange(90) % 30} if extra else {}
    fast, slow = (
        osm.validate(model, X, y, n_boot=8, route=route, **options).table
        for route in ("auto", "refit")
    )
    pd.testing.assert_frame_equal(fast, slow, atol=1e-7)


def test_point632plus_sees_through_one_neighbour_on_noise():
    rng, rows = np.random.default_rng(0), []
    for _ in range(12):
        X, y = rng.normal(size=(100, 3)), np.arange(100) % 2
        rows.append(osm.validate(KNeighborsClassifier(1), X, y, n_boot=15).table.loc["zero_one"])
    means = pd.DataFrame(rows).mean()
    assert means["point632"] == pytest.approx(0.32, abs=0.03)
    assert means["point632plus"] == pytest.approx(0.5, abs=0.05)


def test_an_intercept_has_an_auc_of_a_half_and_no_slope():
    X, y = classes(2)
    result = osm.validate(osm.Formula("~ 1", PLAIN), pd.DataFrame({"x": X[:, 0]}), y)
    np.testing.assert_allclose(result.table.loc["auc", ["apparent", "corrected", "oob"]], 0.5)
    assert np.isnan(result.table.loc["slope", "corrected"])
    assert "undefined_measure" in {check.code for check in result.checks}


@pytest.mark.parametrize(
    "model",
    [
        osm.grid(osm.BestSubset(), size=[2, 3]),
        osm.SearchCV(osm.BestSubset(), {"size": [2, 3]}, cv=3),
    ],
)
def test_selection_is_redone_in_each_resample(model):
    rng = np.random.default_rng(3)
    X, y = rng.normal(size=(50, 15)), rng.normal(size=50)
    chosen = osm.BestSubset(3).fit(X, y).support_
    fixed = osm.validate(osm.LeastSquares(), X[:, chosen], y, n_boot=30).table
    redone = osm.validate(model, X, y, n_boot=30).table
    assert redone.loc["r2", "optimism"] > 2 * fixed.loc["r2", "optimism"]


class NeedsWholeGroups(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        assert all(len(set(np.bincount(X[X[:, 0] == g, 1], minlength=4))) == 1 for g in X[:, 0])
        return self

    def predict(self, X):
        return X[:, 0] * 1.0


def test_whole_groups_are_drawn():
    X = np.column_stack(np.divmod(np.arange(40), 4))
    assert osm.validate(NeedsWholeGroups(), X, X.sum(1), groups=X[:, 0], n_boot=9).n_boot == 9
    with pytest.raises(osm.InputError, match="failed on most resamples"):
        osm.validate(NeedsWholeGroups(), X, X.sum(1), n_boot=9)


def test_the_answer_does_not_depend_on_n_jobs():
    one, two = (osm.validate(osm.KNearest(), *regression(4), n_boot=6, n_jobs=j) for j in (1, 2))
    assert str(one) == str(two)
    assert list(one.table.index) == ["squared", "r2", "slope"]
