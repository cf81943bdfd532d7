"""Sparse rows give the answers of dense ones, and are made dense only where that pays."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import SCHEMES, refitted, schemes
from scipy import sparse
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor

import outsample as osm
from outsample.data import stays_sparse
from outsample.numerics import arrays

LINEAR = [Ridge(0.3, tol=1e-13), Ridge(fit_intercept=False, tol=1e-13), osm.LeastSquares()]
LINEAR += [Lasso(0.01, tol=1e-14, max_iter=10**6), osm.Stepwise(2)]
LOCAL = [KernelRidge(kernel="rbf"), KNeighborsRegressor(3, weights="distance")]


def thin_rows(seed, n=90, p=40, offset=3):
    """One full column with an offset, beside columns that are nearly all 0."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * (rng.permutation(n * p).reshape(n, p) < 0.03 * n * p)
    X[:, 1] = rng.normal(size=n)
    y = X @ rng.normal(size=p) + rng.normal(size=n)
    X[:, 1] += offset
    return X, y


@pytest.mark.parametrize("scheme", SCHEMES)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32 - 1), form=st.sampled_from([sparse.csr_array, sparse.csc_matrix]))
def test_thin_rows_equal_dense_refits(scheme, seed, form):
    X, y = thin_rows(seed)
    assert stays_sparse(sparse.csr_array(X))
    options, models = schemes(seed, len(y))[scheme], [*LINEAR[:4], *LOCAL]
    result = osm.assess(dict(enumerate(models)), form(X), y, **options)
    assert "refit" not in set(result.table["route"])
    for index, model in enumerate(models):
        held_out = result.predictions(str(index))
        expected = refitted(model, X, y, held_out["fold"].to_numpy(), options.get("sample_weight"))
        assert_allclose(held_out["predicted"], expected, atol=1e-7, err_msg=model)


@pytest.mark.parametrize("cv", ["loo", 5])
def test_a_column_far_from_zero_costs_no_digits(cv):
    X, y = thin_rows(0, 400, offset=1e8)
    thin, full = (
        osm.assess(LINEAR[2:], form(X), y, cv=cv) for form in (sparse.csr_array, np.array)
    )
    assert_allclose(thin.table["cv_error"], full.table["cv_error"], rtol=1e-9)


@pytest.mark.parametrize(
    "call",
    [
        lambda X, y: osm.bias_variance(LINEAR, X, y, n_boot=6).table,
        lambda X, y: osm.learning_curve(LINEAR, X, y, sizes=[0.8, 1.0]).table,
        lambda X, y: osm.assess_targets(LINEAR[:3], X, np.c_[y, y**2], cv=3).table,
        lambda X, y: pd.DataFrame(osm.smoother_matrix(LINEAR[0], X)),
        lambda X, y: pd.DataFrame([osm.effective_df(LINEAR[3], X, y, n_boot=6).estimate]),
    ],
)
def test_other_functions_give_the_dense_answer(call):
    X, y = thin_rows(1, 400)
    pd.testing.assert_frame_equal(call(sparse.csr_array(X), y), call(X, y), rtol=1e-6)


def test_a_path_on_tall_thin_rows_never_makes_them_dense():
    X = sparse.random(200_000, 300, 0.003, "csr", random_state=np.random.default_rng(0))
    y = X @ np.arange(300.0) + np.random.default_rng(1).normal(size=200_000)
    tracemalloc.start()
    result = osm.assess(osm.grid(Ridge(), alpha=np.logspace(0, 3, 10)), X, y, cv=5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(result.table["route"]) == {"linear"}
    assert peak < 8 * np.prod(X.shape) / 5


@pytest.mark.parametrize("model", [Ridge(), Lasso(1e-3), LogisticRegression()], ids=repr)
def test_a_few_sparse_fits_are_preferred_to_dense_algebra(model):
    X = sparse.csr_array(sparse.random(2000, 3000, density=0.002, random_state=0))
    result = osm.assess(model, X, X.sum(axis=1) > 3)
    assert (result.table["route"].iloc[0], result.scheme[-24:]) == (
        "refit",
        "10-fold cross-validation",
    )


def test_a_solver_that_converges_vouches_for_no_other_stopping_rule():
    X, y = thin_rows(2)
    result = osm.assess(osm.grid(Ridge(), max_iter=[None, 1]), sparse.csr_array(X), y, cv=3)
    assert list(result.table["route"]) == ["linear", "refit"]


@settings(max_examples=40)
@given(seed=st.integers(0, 2**32 - 1), log_tol=st.floats(-5, -0.5), log_scale=st.floats(-1, 3))
def test_a_ridge_is_routed_only_if_its_own_solver_ends_near_the_optimum(seed, log_tol, log_scale):
    X, y = thin_rows(seed, 300)
    X[:, 1] *= 10**log_scale
    model, thin = Ridge(tol=10**log_tol), sparse.csr_array(X)
    optimum, real = Ridge().fit(X, y).predict(X), model.fit(thin, y).predict(X)
    is_near = np.linalg.norm(real - optimum) <= 0.03 * np.linalg.norm(y - optimum)
    assert (osm.assess(model, thin, y, cv=3).table["route"].iloc[0] == "linear") == is_near


def test_large_sparse_rows_that_need_dense_work_are_refitted_or_refused():
    rng = np.random.default_rng(0)
    levels, y = rng.integers(300, size=200_000), rng.normal(size=200_000)
    X = sparse.csr_array((np.ones(200_000), (np.arange(200_000), levels)))
    result = osm.assess(osm.grid(Ridge(), alpha=np.arange(4) * 1e-9), X, y, cv=2)
    assert set(result.table["route"]) == {"refit"}
    assert result.table["cv_error"].notna().all()
    with pytest.raises(osm.InputError, match=r"200,000 x 300\) to make dense"):
        osm.assess(osm.LeastSquares(), X, y, cv=2)


@pytest.mark.parametrize("model", [Ridge(), Lasso()], ids=repr)
def test_an_automatic_grid_needs_no_dense_rows(model, monkeypatch):
    X, y = thin_rows(3)
    expected = osm.assess(osm.grid(model), X, y, cv=2).table.index
    monkeypatch.setattr(arrays, "MOST_CELLS_TO_DENSIFY", 0)
    assert list(osm.assess(osm.grid(model), sparse.csr_array(X), y, cv=2).table.index) == list(
        expected
    )
