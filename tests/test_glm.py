"""Logistic models of several classes and of many columns, held row by row to refitting."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracle import SCHEMES, classes, fit, schemes
from scipy.linalg import block_diag
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm
from outsample.routes import evaluation


def logistic(C, **settings):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-13, **settings)


def assert_chances_equal_refitting(models, X, y, **options):
    result, weights = (
        osm.assess(dict(enumerate(models)), X, y, **options),
        options.get("sample_weight"),
    )
    for index, model in enumerate(models):
        held_out = result.predictions(str(index))
        for _, rows in held_out.groupby("fold"):
            train = np.delete(np.arange(len(y)), rows["row"])
            refit = fit(model, X[train], y[train], None if weights is None else weights[train])
            found = rows[[f"p_{label}" for label in refit.classes_]]
            assert_allclose(found, refit.predict_proba(X[rows["row"]]), atol=1e-8)
    assert set(result.table["route"]) == {"logistic"}
    return result


@pytest.mark.parametrize("scheme", SCHEMES)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32 - 1), n_classes=st.integers(3, 4))
def test_several_classes_equal_refitting(scheme, seed, n_classes):
    X, y = classes(seed, 72, 2, n_classes)
    models = [logistic(0.05), logistic(np.inf), logistic(3, fit_intercept=False)]
    models.append(make_pipeline(StandardScaler(), logistic(0.2)))
    assert_chances_equal_refitting(models, X, y, **schemes(seed, len(y))[scheme])


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("shape", [(40, 90), (150, 70), (260, 210)])
def test_many_columns_need_no_refit(shape, n_classes, monkeypatch):
    monkeypatch.setattr(evaluation, "attempt", None)
    X, y = classes(1, *shape, n_classes)
    weights = 1 + np.arange(len(y)) % 3
    assert_chances_equal_refitting([logistic(1e-3), logistic(2)], X, y, cv=3, sample_weight=weights)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_fold_without_one_class_is_fitted_to_the_others(intercept):
    X, y = classes(2, 60)
    y[[0, 3]] = 2
    model = logistic(0.1, fit_intercept=intercept)
    result = assert_chances_equal_refitting([model], X, y, cv=np.arange(60) % 3)
    assert not result.predictions().query("fold == 0")["p_2"].any()


def test_the_df_of_several_classes_is_the_trace():
    X, y = classes(3, 90, n_classes=3)
    design = np.column_stack([np.ones(90), X])
    hessian = sum(
        np.kron(np.diag(p) - np.outer(p, p), np.outer(row, row))
        for p, row in zip(logistic(0.05).fit(X, y).predict_proba(X), design, strict=True)
    )
    penalised = hessian + block_diag(*[np.diag([0, 20, 20, 20])] * 3)
    trace = np.trace(np.linalg.pinv(penalised, rcond=1e-12) @ hessian)
    assert osm.assess(logistic(0.05), X, y).table["df"].iloc[0] == pytest.approx(trace)


@pytest.mark.parametrize("shape", [(90, 3), (40, 90)])
def test_resamples_of_several_classes_equal_refitting(shape):
    X, y = classes(4, *shape, 3)
    quick, slow = (osm.validate(logistic(0.1), X, y, n_boot=8, route=r) for r in ("auto", "refit"))
    assert_allclose(quick.table, slow.table, atol=1e-7)


def test_only_the_penalties_whose_solver_stops_short_are_refitted():
    X, y = classes(5, 40, 90)
    model = make_pipeline(StandardScaler(), LogisticRegression())
    result = osm.assess(osm.grid(model, C=[1e-3, 1e4]), X, y, cv=3)
    assert list(result.table["route"]) == ["logistic", "refit"]
    chances = model.set_params(logisticregression__C=1e4).fit(X, y).predict_proba(X)
    deviance = -2 * np.log(chances[np.arange(40), y]).mean()
    assert result.table["train_error"].iloc[1] == pytest.approx(deviance)
