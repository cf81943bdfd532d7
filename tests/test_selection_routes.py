"""Subset searches, the lasso and principal components."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import assert_equals_refitting, fit, regression
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import ElasticNet, Lasso, LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm
from outsample.numerics import subsets

TIGHT = {"tol": 1e-15, "max_iter": 10**6}


def correlated(seed, n, p):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) @ (np.eye(p) + 0.6 * rng.normal(size=(p, p)))
    return X, X @ rng.normal(size=p) + 4 * rng.normal(size=n)


@settings(max_examples=12)
@given(
    seed=st.integers(0, 2**32 - 1),
    n=st.sampled_from([7, 30]),
    grouped=st.booleans(),
    dependent=st.booleans(),
)
def test_searches_equal_plain_ones(seed, n, grouped, dependent):
    X, y = correlated(seed, n, 9)
    terms = np.array([0, 0, 1, 2, 2, 2, 3, 4, 5]) if grouped else np.arange(9)
    if dependent:
        X[:, 6], X[:, 8] = X[:, 0] - X[:, 3], 1
    for size in range(terms.max() + 2):
        models = [osm.BestSubset(size)]
        if n > 9:  # greedy paths part at a tie, and dependent columns tie
            models += [] if dependent else [osm.Stepwise(size), osm.Stepwise(size, "backward")]
        for model in models:
            plain = fit(model, X, y)
            plain.terms = terms
            errors = [
                np.mean((y - each.predict(X)) ** 2)
                for each in (model.fit(X, y, terms=terms), plain)
            ]
            assert errors[0] == pytest.approx(errors[1], abs=1e-9)
            assert len(set(terms[model.support_])) == size


def test_one_search_finds_every_size():
    X, y = correlated(1, 40, 10)
    assert_equals_refitting([osm.BestSubset(size) for size in range(11)], X, y, cv=2)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_stepwise_passes_over_redundant_terms(direction):
    X, y = correlated(2, 30, 4)
    wider = np.column_stack([X, X[:, 1], np.ones(30), 2 * X[:, 0], X[:, 0]])
    model = osm.Stepwise(2, direction)
    expected = model.fit(X, y).predict(X)
    assert_allclose(model.fit(wider, y, terms=[0, 1, 2, 3, 4, 5, 6, 6]).predict(wider), expected)


@pytest.mark.parametrize("route", ["auto", "refit"])
def test_a_factor_is_kept_whole_and_the_columns_are_named(penguins, route):
    formula = "body_mass_g ~ species + bill_depth_mm + year"
    model = osm.Formula(formula, make_pipeline(StandardScaler(), osm.BestSubset(1)))
    result = osm.assess([model, "body_mass_g ~ species"], penguins, cv=3, route=route)
    assert result.table["cv_error"].iloc[0] == pytest.approx(result.table["cv_error"].iloc[1])
    assert result.table["columns"].iloc[0] == "species[T.Chinstrap], species[T.Gentoo]"
    assert "uses species[T.Chinstrap]" in " ".join(str(result).split())
    assert "not the search" in str(result)


def test_a_small_subset_of_many_columns():
    X, y = regression(3, 40, 300)
    y = X[:, 7] - X[:, 250] + 0.01 * y
    assert list(np.flatnonzero(osm.BestSubset(2).fit(X, y).support_)) == [7, 250]


def test_work_beyond_a_limit_is_stopped_and_spares_the_others(monkeypatch):
    monkeypatch.setattr(subsets, "MOST_OPERATIONS", 1e6)
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(100, 90)), rng.normal(size=100)
    with pytest.raises(osm.InputError, match="use Stepwise"):
        osm.BestSubset(30).fit(X, y)
    result = osm.assess([osm.BestSubset(30), osm.Stepwise(30)], X, y, cv=3)
    assert result.best == "Stepwise(size=30)"
    assert "use Stepwise" in str(result)
    with pytest.raises(osm.InputError, match="kernel matrix of 200,000 rows"):
        osm.assess(KernelRidge(kernel="rbf"), np.zeros(200_000), np.arange(200_000))


@pytest.mark.parametrize("shape", [(40, 15), (15, 40)], ids=["tall", "wide"])
@pytest.mark.parametrize("cv", [3, "loo"])
def test_lasso_paths_on_correlated_columns_equal_refitting(shape, cv):
    X, y = correlated(5, *shape)
    models = [kind(alpha, **TIGHT) for kind in (Lasso, ElasticNet) for alpha in (30, 3, 0.3)]
    result = assert_equals_refitting(models, X, y, cv=cv, tolerance=1e-7)
    assert set(result.table["route"]) == {"lasso"}


def test_lasso_with_repeated_dependent_and_constant_columns():
    X, y = correlated(6, 40, 6)
    X = np.column_stack([X, X[:, 0], X[:, 1] + X[:, 2], np.ones(40)])
    result = assert_equals_refitting([Lasso(alpha, **TIGHT) for alpha in (2, 0.05)], X, y, cv=4)
    assert set(result.table["route"]) == {"lasso"}


@pytest.mark.parametrize("model", [Lasso(2, **TIGHT), ElasticNet(2, **TIGHT)], ids=["lasso", "net"])
def test_df_is_the_sensitivity_of_the_fit_to_y(model):
    X, y = correlated(7, 25, 8)
    fitted = model.fit(X, y).predict(X)
    moved = [model.fit(X, y + 1e-5 * row).predict(X) @ row for row in np.eye(25)]
    assert osm.assess(model, X, y).table["df"].iloc[0] == pytest.approx(
        sum(moved - fitted) / 1e-5, rel=1e-4
    )


def test_a_lasso_stopped_early_is_reported_as_it_behaves():
    X, y = correlated(8, 60, 20)
    with pytest.warns(UserWarning, match="did not converge"):
        result = assert_equals_refitting(
            [Lasso(0.01, max_iter=2), Lasso(1e4, max_iter=2)], X, y, cv=3
        )
    assert list(result.table["route"]) == ["refit", "lasso"]
    assert "not_converged" in {check.code for check in result.checks}


def test_components_of_wide_data_equal_refitting():
    X, y = correlated(9, 20, 50)
    models = [make_pipeline(PCA(count), LinearRegression()) for count in (1, 5, 12)]
    result = assert_equals_refitting(models, X, y, cv=4)
    assert list(result.table["df"]) == [2, 6, 13]


def test_a_randomised_pca_is_left_to_itself():
    X, y = regression(10, 600, 80)
    model = make_pipeline(PCA(3, random_state=0), LinearRegression())
    assert assert_equals_refitting([model], X, y, cv=2).table["route"].iloc[0] == "refit"


@pytest.mark.parametrize("shape", [(150, 90), (70, 200)])
def test_a_lasso_that_enters_many_columns_at_once_equals_refitting(shape):
    X, y = regression(7, *shape)
    models = [Lasso(0.05, **TIGHT), ElasticNet(0.1, **TIGHT)]
    result = assert_equals_refitting(models, X, y, cv=3)
    assert (result.table["df"] > 40).all()
