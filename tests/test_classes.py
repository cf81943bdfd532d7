"""Classifiers and count models in `assess`, `nested_test` and `SearchCV`."""

import numpy as np
import pandas as pd
import pytest
from oracle import classes, counts, regression
from scipy.stats import chi2, poisson
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import outsample as osm

X, y = classes(0, 80)


def logistic(C=np.inf):
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-12)


def codes(result):
    return {check.code for check in result.checks}


@pytest.mark.parametrize(
    "labels",
    [["no", "yes"], [False, True], [-1, 7], [0.5, 1.5], [0, "a"], pd.Categorical(["a", "b"])],
    ids=str,
)
def test_labels_of_any_type_give_the_same_numbers(labels):
    models = [logistic(), KNeighborsClassifier(), DecisionTreeClassifier()]
    expected = osm.assess(models, X, y, cv=4)
    result = osm.assess(models, X, pd.Series(labels).iloc[y], cv=4)
    np.testing.assert_allclose(result.table["cv_error"], expected.table["cv_error"])
    assert set(map(str, result.best_estimator.predict(X))) == set(map(str, labels))


@pytest.mark.parametrize(
    ("models", "loss"),
    [
        ([logistic(), logistic(1)], "mean deviance"),
        ([logistic(), KNeighborsClassifier()], "Brier score"),
        ([logistic(), LinearSVC()], "0/1 error"),
    ],
)
def test_the_default_loss_is_one_that_all_can_serve(models, loss):
    result = osm.assess(models, X, y, cv=3)
    assert loss in str(result).splitlines()[0]
    wrong = result.predictions().eval("observed != predicted").mean()
    assert result.table.loc[result.best, "cv_zero_one"] == pytest.approx(wrong)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_losses_and_criteria_follow_their_definitions(n_classes):
    X, y = classes(1, 90, n_classes=n_classes)
    folds = KFold(5)
    held_out = cross_val_predict(logistic(), X, y, cv=folds, method="predict_proba")
    row = osm.assess(logistic(), X, y, cv=folds, convention="r").table.iloc[0]
    deviance = 2 * log_loss(y, logistic().fit(X, y).predict_proba(X), normalize=False)
    assert row["cv_error"] == pytest.approx(2 * log_loss(y, held_out))
    assert row["df"] == 4 * (n_classes - 1)
    assert row["aic"] == pytest.approx(deviance + 2 * row["df"])
    assert row["bic"] == pytest.approx(deviance + np.log(90) * row["df"])
    brier = np.square(held_out - np.eye(n_classes)[y]).sum(axis=1).mean()
    row = osm.assess(logistic(), X, y, cv=folds, loss="brier").table.iloc[0]
    assert row["cv_error"] == pytest.approx(brier / 2 if n_classes == 2 else brier)


def test_penalised_df_is_the_trace():
    chances = logistic(0.05).fit(X, y).predict_proba(X)[:, 1]
    design = np.column_stack([np.ones(len(y)), X])
    hessian = design.T * chances * (1 - chances) @ design
    trace = np.trace(np.linalg.solve(hessian + np.diag([0, 20, 20, 20]), hessian))
    assert osm.assess(logistic(0.05), X, y).table["df"].iloc[0] == pytest.approx(trace)


def test_poisson_aic_is_that_of_the_likelihood():
    X, y = counts(2)
    model = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-12)
    result = osm.assess(model, X, y, convention="r")
    loglik = poisson.logpmf(y, model.fit(X, y).predict(X)).sum()
    assert result.table["aic"].iloc[0] == pytest.approx(-2 * loglik + 8)
    assert "Poisson deviance" in str(result)


@pytest.mark.parametrize("grouped", [False, True])
def test_folds_are_stratified(grouped):
    rare = (np.arange(80) < 10) * 1
    groups = np.arange(80) // 2 if grouped else None
    held_out = osm.assess(logistic(1), X, rare, cv=5, groups=groups).predictions()
    assert list(held_out.groupby("fold")["observed"].sum()) == [2] * 5


def test_a_class_of_one_row_is_named_and_sinks_nothing():
    labels = np.where(np.arange(80) == 5, 2, y)
    result = osm.assess([logistic(1), KNeighborsClassifier()], X, labels, cv=4, loss="deviance")
    assert result.table["cv_error"].notna().all()
    assert {"rare_class", "probability_floor"} <= codes(result)
    assert result.predictions()["loss"][5] == pytest.approx(-2 * np.log(0.01))


def test_a_fold_that_trains_on_one_class_predicts_it():
    result = osm.assess(logistic(1), X, y, cv=y, loss="zero_one")
    assert result.table["cv_error"].iloc[0] == 1


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separation_is_named(n_classes):
    labels = X[:, 0].argsort().argsort() * n_classes // 80
    result = osm.assess(LogisticRegression(C=np.inf), X, labels)
    assert "separation" in codes(result)
    assert result.table["cv_error"].notna().all()


def test_a_solver_that_stops_short_is_refitted():
    result = osm.assess(LogisticRegression(max_iter=1), X, y, cv=3)
    assert result.table["route"].iloc[0] == "refit"
    assert "not_converged" in codes(result)


def test_auto_takes_folds_where_leave_one_out_would_cost_n_squared():
    assert osm.assess(logistic(), X, y).scheme == "leave-one-out"
    assert "10-fold" in osm.assess(logistic(), *classes(0, 20_000)).scheme


@pytest.mark.parametrize("cv", ["loo", 5])
def test_auc_of_an_intercept_is_a_half(cv):
    frame = pd.DataFrame({"x": X[:, 0], "y": y})
    result = osm.assess(osm.Formula("y ~ 1", logistic()), frame, cv=cv)
    assert result.table["cv_auc"].iloc[0] == pytest.approx(0.5)


def test_auc_compares_only_rows_of_one_fold():
    result = osm.assess(logistic(), X, y, cv=4)
    folds = result.predictions().groupby("fold")
    expected = np.mean([roc_auc_score(rows["observed"], rows["p_1"]) for _, rows in folds])
    assert result.table["cv_auc"].iloc[0] == pytest.approx(expected)


def test_a_precomputed_kernel_is_cut_to_each_fold():
    plain = osm.assess(SVC(kernel="linear"), X, y, cv=3).table["cv_error"].iloc[0]
    result = osm.assess(SVC(kernel="precomputed"), X @ X.T, y, cv=3)
    assert result.table["cv_error"].iloc[0] == plain


@pytest.mark.parametrize(
    ("model", "response", "options", "message"),
    [
        (logistic(), np.zeros(80, int), {}, "only one class, 0"),
        (logistic(), regression(0, 80)[1], {}, "too many for classes"),
        (LinearSVC(), y, {"loss": "deviance"}, "no predict_proba in LinearSVC"),
        (logistic(), y, {"loss": "squared"}, "cannot score classifiers"),
        (Ridge(), y, {"loss": "zero_one"}, "wrap them in PlugIn"),
        ([logistic(), Ridge()], y, {}, "mixes a classifier"),
        (PoissonRegressor(), y - 1, {}, "a count cannot be negative"),
        (Ridge(), np.array(["a", "b"])[y], {}, "use a classifier"),
    ],
)
def test_bad_input_is_named(model, response, options, message):
    with pytest.raises(osm.InputError, match=message):
        osm.assess(model, X, response, **options)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_likelihood_ratio_test(n_classes):
    X, y = classes(3, 120, n_classes=n_classes)
    frame = pd.DataFrame(X, columns=list("abc")).assign(y=y)
    small, large = (osm.Formula(text, logistic()) for text in ("y ~ a", "y ~ ."))
    test = osm.nested_test(small, large, frame)
    losses = [log_loss(y, logistic().fit(Z, y).predict_proba(Z)) for Z in (X[:, :1], X)]
    statistic, df = 240 * (losses[0] - losses[1]), 2 * (n_classes - 1)
    assert (test.statistic, test.df) == (pytest.approx(statistic), df)
    assert test.pvalue == pytest.approx(chi2.sf(statistic, df))
    with pytest.raises(osm.InputError, match="unpenalised"):
        osm.nested_test(small, osm.Formula("y ~ .", logistic(1)), frame)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc", "f1"])
@pytest.mark.parametrize(
    ("model", "values"),
    [
        (logistic(), {"C": [0.01, 1]}),
        (KNeighborsClassifier(), {"n_neighbors": [3, 8]}),
        (RandomForestClassifier(3, random_state=0), {"max_depth": [1, 3]}),
    ],
)
def test_search_equals_grid_search(model, values, scoring):
    ours, theirs = (
        kind(model, values, scoring=scoring, cv=3).fit(X, y)
        for kind in (osm.SearchCV, GridSearchCV)
    )
    for key in ("split0_test_score", "mean_test_score"):
        np.testing.assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], 1e-8)
    assert ours.best_params_ == theirs.best_params_
