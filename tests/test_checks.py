"""Each check fires on its planted fault, and none on ordinary data."""

import numpy as np
import pandas as pd
import pytest
from oracle import classes
from scipy import sparse
from scipy.signal import lfilter
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.tree import DecisionTreeRegressor

import outsample as osm

LINE = osm.LeastSquares()


def clean(seed=0, n=120):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    return X, X.sum(axis=1) + rng.normal(size=n)


def found(*arguments, **options):
    return {check.code: check.message for check in osm.assess(*arguments, **options).checks}


def test_ordinary_data_is_quiet(penguins):
    noisy = [seed for seed in range(40) if found([LINE, Ridge(), osm.KNearest()], *clean(seed))]
    assert len(noisy) <= 1
    assert not found("body_mass_g ~ .", penguins.dropna())
    assert not found(LogisticRegression(), *classes(0, 300))


@pytest.mark.parametrize("form", [np.asarray, pd.DataFrame, sparse.csr_array, sparse.csr_matrix])
@pytest.mark.parametrize("cv", ["loo", 5, osm.holdout(0.5), osm.GapKFold(3)], ids=str)
def test_copies_across_a_split(form, cv):
    rows = np.append(np.arange(120), np.arange(10))
    X, y = (each[rows] for each in clean())
    assert "duplicate_rows" in found(Ridge(), form(X), y, cv=cv)


def test_copies_that_do_no_harm():
    rows = np.append(np.arange(120), np.arange(10))
    X, y = (each[rows] for each in clean())
    assert "row 0 and row 120" in found(LINE, X, y)["duplicate_rows"]
    assert "duplicate_rows" not in found(LINE, X, y, groups=rows)
    assert "duplicate_rows" not in found(LINE, X, y + np.arange(130) // 120)
    assert "duplicate_rows" not in found(LINE, *(each.round() for each in clean(n=400)))


@pytest.mark.parametrize(
    "leak",
    [lambda y: 3 - 2 * y, np.exp, lambda y: pd.cut(y, 25).astype(str)],
    ids=["line", "curve", "text"],
)
def test_a_column_made_from_the_response(leak):
    X, y = clean(n=300)
    frame = pd.DataFrame(X, columns=list("abc")).assign(leak=leak(y), y=y)
    assert "'leak'" in found("y ~ .", frame, cv=3)["target_leak"]
    assert "target_leak" not in found("y ~ a + b", frame)


def test_a_column_made_from_the_class():
    X, y = classes(1, 90, n_classes=3)
    leaky = np.column_stack([X, y + X[:, 0] / 100])
    assert ": 3 (" in found(LogisticRegression(), leaky, y)["target_leak"]


@pytest.mark.parametrize(
    ("cv", "fires"),
    [
        ("loo", True),
        (10, True),
        (KFold(5), False),
        (osm.GapKFold(), False),
        (TimeSeriesSplit(), False),
    ],
)
def test_residuals_correlated_in_order(cv, fires):
    X, y = clean()
    y = X.sum(axis=1) + lfilter([1], [1, -0.8], y - X.sum(axis=1))
    assert ("autocorrelation" in found(LINE, X, y, cv=cv)) == fires


def test_a_sorted_response_is_no_autocorrelation():
    X, y = clean()
    assert not found(LINE, X[y.argsort()], np.sort(y))


@pytest.mark.parametrize("name", ["patient_id", "subject", "who"])
@pytest.mark.parametrize("kind", [int, str])
def test_a_repeated_subject(name, kind):
    (X, y), rng = clean(n=200), np.random.default_rng(1)
    subject = rng.permutation(200) % 25
    frame = pd.DataFrame({"x": X[:, 0], name: subject.astype(kind)})
    y = y + 2 * rng.normal(size=25)[subject]
    assert f"'{name}'" in found("~ x", frame, y)["possible_groups"]
    assert "possible_groups" not in found("~ x", frame, y, groups=name)
    assert "possible_groups" not in found("~ x", frame, y, cv=subject)


def test_an_identifier_that_a_model_uses():
    X, y = clean()
    frame = pd.DataFrame({"x": X[:, 0], "CaseID": np.arange(120), "humid": np.arange(120) ** 2})
    assert found(LINE, frame, y)["identifier"].startswith("'CaseID' differs")
    assert "identifier" not in found("~ x", frame, y)


def test_leverage_that_gcv_misses():
    X, y = clean(n=40)
    X[7, 0] = 25
    assert "row 7 has leverage 0.9" in found(LINE, X, y)["high_leverage"]


def test_overfitting():
    assert "DecisionTree" in found([LINE, DecisionTreeRegressor()], *clean())["overfit"]


@pytest.mark.parametrize("cv", ["loo", 5, TimeSeriesSplit()], ids=str)
def test_no_candidate_beats_the_mean(cv):
    X, y = clean(1)[0], clean(2)[1]
    assert "no_better_than_mean" in found([LINE, osm.grid(osm.KNearest())], X, y, cv=cv)
    assert "no_better_than_mean" in found(LogisticRegression(), X, y > 0, cv=cv)


@pytest.mark.parametrize("model", [osm.BestSubset(1), osm.Stepwise(1), osm.SmoothingSpline()])
def test_a_criterion_that_ranks_a_search(model):
    X, y = clean()
    result = osm.assess([LINE, model, RidgeCV()], X[:, :1], y, cv=3)
    assert "search_not_counted" not in {check.code for check in result.checks}
    assert {"search_not_counted", "not_ranked"} <= {c.code for c in result.select("bic").checks}


def test_an_upper_limit_that_rests_on_one_loss():
    X, y = clean(n=30)
    y[3] = 40
    assert "upper_limit" in found(LINE, X, y)


def test_near_separation():
    X, y = clean(n=60)
    labels = X.sum(axis=1) + (y - X.sum(axis=1)) / 3 > 0
    assert "near_separation" in found(LogisticRegression(C=np.inf), X, labels)
