import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracle import regression
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.metrics import make_scorer, max_error
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, LeaveOneOut, ShuffleSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import outsample as osm

X, y = regression(0, 48, 4)
GROUPS = np.arange(48) % 8
ALPHAS = {"alpha": [300, 0.1, 10]}
PIPELINE = Pipeline([("scale", StandardScaler()), ("model", Ridge())])
MIXED = [
    {"model__alpha": [0.1, 10], "model__fit_intercept": [True, False]},
    {"model": [KNeighborsRegressor()], "model__n_neighbors": [2, 9], "scale": ["passthrough"]},
    {"model": [SVR()]},
    {},
]


@pytest.mark.parametrize(
    ("options", "fit_options"),
    [
        ({}, {}),
        ({"cv": 3, "scoring": "neg_mean_squared_error"}, {"sample_weight": np.arange(1.0, 49)}),
        ({"cv": ShuffleSplit(4, random_state=0), "scoring": "neg_root_mean_squared_error"}, {}),
        ({"cv": GroupKFold(4), "scoring": "neg_mean_absolute_error"}, {"groups": GROUPS}),
        ({"scoring": "explained_variance"}, {"sample_weight": np.arange(1.0, 49)}),
        ({"scoring": make_scorer(max_error, greater_is_better=False)}, {}),
        ({"scoring": ["r2", "neg_median_absolute_error"], "refit": "r2"}, {}),
        ({"scoring": lambda model, X, y: -abs(model.predict(X).sum())}, {}),
        ({"refit": lambda results: 1}, {}),
        ({"return_train_score": True}, {}),
    ],
)
def test_the_results_are_grid_search_cvs(options, fit_options):
    searches = [(Ridge(), ALPHAS)] + [(PIPELINE, MIXED)] * ("sample_weight" not in fit_options)
    for model, values in searches:
        ours, theirs = (
            kind(model, values, **options).fit(X, y, **fit_options)
            for kind in (osm.SearchCV, GridSearchCV)
        )
        for key, expected in theirs.cv_results_.items():
            if key.startswith("param"):
                assert str(ours.cv_results_[key]) == str(expected)
            elif not key.endswith("_time"):
                assert_allclose(ours.cv_results_[key], expected, rtol=1e-9, err_msg=key)
        assert {name for name in vars(theirs) if name.endswith("_")} <= set(vars(ours))
        assert (ours.best_index_, ours.best_params_) == (theirs.best_index_, theirs.best_params_)
        assert_allclose(ours.predict(X), theirs.predict(X))
        assert ours.score(X, y) == pytest.approx(theirs.score(X, y))


def test_it_takes_the_routes_and_pickles():
    search = pickle.loads(pickle.dumps(osm.SearchCV(PIPELINE, MIXED).fit(X, y)))
    assert list(search.cv_results_["route"]) == [
        *["linear"] * 4,
        *["neighbours"] * 2,
        "refit",
        "linear",
    ]
    assert search.best_score_ == search.cv_results_["mean_test_score"].max()


@pytest.mark.parametrize("cv", ["loo", LeaveOneOut()])
def test_one_row_folds_are_pooled(cv):
    search = osm.SearchCV(Ridge(), ALPHAS, cv=cv).fit(X, y)
    assert_allclose(
        search.cv_results_["mean_test_score"],
        osm.assess(osm.grid(Ridge(), **ALPHAS), X, y).table["cv_r2"],
    )


@pytest.mark.parametrize("select", ["one_se", "cp", "aic", "bic", "gcv"])
def test_other_rules_choose_as_assess_does(select):
    values = {"degree": range(8)}
    search = osm.SearchCV(osm.Polynomial(), values, select=select).fit(X[:, :1], y)
    result = osm.assess(
        osm.grid(osm.Polynomial(), **values), X[:, :1], y, cv=KFold(), select=select
    )
    assert search.best_params_ == result.best_estimator.get_params()


def test_failures_score_nan_or_raise():
    with pytest.warns(FitFailedWarning):
        assert osm.SearchCV(Ridge(), {"alpha": [-1, 1]}).fit(X, y).best_params_ == {"alpha": 1}
    with pytest.raises(ValueError, match="'alpha' parameter"):
        osm.SearchCV(Ridge(), {"alpha": [-1, 1]}, error_score="raise").fit(X, y)
    with pytest.raises(ValueError, match="Invalid parameter 'alpah'"):
        osm.SearchCV(Ridge(), {"alpah": [1]}).fit(X, y)


def test_several_outputs_are_left_to_scikit_learn():
    Y = np.column_stack([y, -y])
    assert osm.SearchCV(Ridge(), ALPHAS).fit(X, Y).predict(X).shape == Y.shape
    with pytest.raises(osm.InputError, match="several outputs"):
        osm.SearchCV(Ridge(), ALPHAS, select="one_se").fit(X, Y)


def test_a_formula_can_be_searched():
    frame = pd.DataFrame(X, columns=list("abcd")).assign(y=y)
    search = osm.SearchCV(osm.Formula("y ~ .", Ridge()), {"estimator__alpha": ALPHAS["alpha"]}).fit(
        frame
    )
    assert_allclose(search.predict(frame), GridSearchCV(Ridge(), ALPHAS).fit(X, y).predict(X))


@pytest.mark.parametrize("kind", [osm.SearchCV, GridSearchCV])
@pytest.mark.parametrize("inner", [3, GroupKFold(3)])
def test_a_search_inside_assess_is_nested_with_groups_in_the_inner_folds(kind, inner):
    rng = np.random.default_rng(1)
    features, response = X[GROUPS] + 0.01 * rng.normal(size=X.shape), y[GROUPS]
    values = {"n_neighbors": [1, 12, 20]}
    model = make_pipeline(StandardScaler(), kind(KNeighborsRegressor(), values, cv=inner))
    result = osm.assess(model, features, response, cv="loo", groups=GROUPS)
    expected = np.empty(48)
    for test in np.arange(8)[:, None] == GROUPS:
        search = make_pipeline(
            StandardScaler(), GridSearchCV(KNeighborsRegressor(), values, cv=GroupKFold(3))
        )
        search.fit(features[~test], response[~test], gridsearchcv__groups=GROUPS[~test])
        expected[test] = search.predict(features[test])
    assert_allclose(result.predictions()["predicted"], expected)
    assert result.best_estimator[-1].cv == inner or isinstance(inner, GroupKFold)


@pytest.mark.parametrize(
    "model", [osm.SearchCV(Ridge(), ALPHAS, cv=KFold(3)), RidgeCV(cv=KFold(3))]
)
def test_an_inner_splitter_that_parts_groups_is_refused(model):
    with pytest.raises(osm.InputError, match="both sides of a split"):
        osm.assess(model, X, y, groups=GROUPS)
