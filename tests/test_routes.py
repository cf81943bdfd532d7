"""Every entry of the dispatch table, held row by row to refitting."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracle import SCHEMES, assert_equals_refitting, data_for, fit, regression, schemes
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MinMaxScaler,
    PolynomialFeatures,
    SplineTransformer,
    StandardScaler,
)
from sklearn.svm import SVR

import outsample as osm
from outsample.routes import evaluation
from outsample.routes.steps import Step, defaults_of
from outsample.routes.table import ROUTES, find_route


def scaled(model):
    return make_pipeline(StandardScaler(), model)


TIGHT = {"tol": 1e-15, "max_iter": 100_000}
NEWTON = {"solver": "newton-cholesky", "tol": 1e-13}
# A type with no entry here is still tested, at its default settings.
EXAMPLES = {
    osm.LeastSquares: [osm.LeastSquares(), osm.LeastSquares(False), scaled(osm.LeastSquares())],
    osm.Polynomial: [osm.Polynomial(degree) for degree in (3, 0, 1, 2)],
    LinearRegression: [
        LinearRegression(),
        LinearRegression(fit_intercept=False),
        scaled(LinearRegression()),
        *(make_pipeline(StandardScaler(), PCA(count), LinearRegression()) for count in (1, 2, 3)),
        make_pipeline(PolynomialFeatures(2), LinearRegression()),
    ],
    Ridge: [
        *(Ridge(alpha) for alpha in (0, 0.1, 30)),
        Ridge(fit_intercept=False, solver="svd"),
        *(scaled(Ridge(alpha)) for alpha in (0, 0.1, 30)),
        scaled(Ridge(fit_intercept=False)),
        make_pipeline(MinMaxScaler(), Ridge()),
        make_pipeline(PCA(2), Ridge(5)),
        make_pipeline(PolynomialFeatures(2), StandardScaler(), Ridge()),
        make_pipeline(SplineTransformer(4), Ridge()),
        make_pipeline(SplineTransformer(3, knots="quantile"), Ridge()),
    ],
    osm.RegressionSpline: [
        osm.RegressionSpline(df=5),
        osm.RegressionSpline(degree=1, knots=[1.5, 2.5]),
        osm.RegressionSpline(natural=True, df=4),
        osm.RegressionSpline(natural=True, df=3, boundary=(0, 4)),
        osm.RegressionSpline(natural=True, knots=[2], boundary=(1, 3)),
    ],
    osm.SmoothingSpline: [
        *(osm.SmoothingSpline(lam) for lam in (0.01, 1, 100)),
        osm.SmoothingSpline(df=5),
    ],
    osm.KernelSmoother: [
        osm.KernelSmoother(0.4),
        osm.KernelSmoother([2, 3, 4], degree=1),
        osm.KernelSmoother(5, degree=2),
        osm.KernelSmoother(2.5, kernel="epanechnikov"),
        osm.KernelSmoother(15, degree=1, kernel="tricube"),
    ],
    osm.KNearest: [osm.KNearest(k) for k in (4, 1, 11)],
    KNeighborsRegressor: [
        *(KNeighborsRegressor(k) for k in (3, 1)),
        KNeighborsRegressor(weights="distance", p=1),
        scaled(KNeighborsRegressor()),
    ],
    KernelRidge: [
        *(KernelRidge(alpha, kernel="rbf") for alpha in (1e-3, 0.01, 0.1, 1, 10)),
        KernelRidge(kernel="poly", degree=2, gamma=0.1),
        KernelRidge(),
        scaled(KernelRidge(kernel="laplacian")),
    ],
    Lasso: [
        *(Lasso(alpha, **TIGHT) for alpha in (0.3, 0.01, 50)),
        Lasso(0.1, fit_intercept=False, **TIGHT),
        scaled(Lasso(0.2, **TIGHT)),
    ],
    ElasticNet: [
        *(ElasticNet(a, **TIGHT) for a in (0.1, 1)),
        scaled(ElasticNet(0.3, l1_ratio=0.2, **TIGHT)),
    ],
    osm.BestSubset: [osm.BestSubset(size) for size in (2, 0, 1, 3)],
    osm.Stepwise: [osm.Stepwise(size, way) for size in (1, 2) for way in ("forward", "backward")],
    LogisticRegression: [
        *(LogisticRegression(C=C, **NEWTON) for C in (1, 0.01, np.inf)),
        LogisticRegression(fit_intercept=False, **NEWTON),
        *(scaled(LogisticRegression(C=C, **NEWTON)) for C in (0.1, 10)),
    ],
    PoissonRegressor: [
        *(PoissonRegressor(alpha=alpha, **NEWTON) for alpha in (1, 0.01, 0)),
        scaled(PoissonRegressor(alpha=0.3, **NEWTON)),
    ],
    KNeighborsClassifier: [
        *(KNeighborsClassifier(k) for k in (4, 1)),
        scaled(KNeighborsClassifier(weights="distance")),
    ],
    osm.PlugIn: [
        osm.PlugIn(Ridge()),
        osm.PlugIn(scaled(Ridge(20))),
        osm.PlugIn(osm.KNearest(5)),
        scaled(osm.PlugIn(osm.KernelSmoother(1))),
    ],
}
ONE_COLUMN = {osm.SmoothingSpline, osm.RegressionSpline}


def examples(kind):
    return EXAMPLES.get(kind) or [kind()]


def rows_for(kind, seed, n=30):
    if kind not in ONE_COLUMN:
        return data_for(examples(kind)[0], seed, n)
    x, y = regression(seed, n, 1)
    return 2 + (x - x.mean()) / x.std(), y


each_route = pytest.mark.parametrize("kind", ROUTES, ids=lambda kind: kind.__name__)


@each_route
@pytest.mark.parametrize("scheme", SCHEMES)
@given(seed=st.integers(0, 2**32 - 1), n=st.integers(24, 32))
def test_route_equals_refitting(kind, scheme, seed, n):
    X, y = rows_for(kind, seed, n)
    result = assert_equals_refitting(examples(kind), X, y, **schemes(seed, len(y))[scheme])
    assert "refit" not in set(result.table["route"])


@each_route
def test_df_and_loo_are_those_of_the_fit(kind):
    X, y = rows_for(kind, 1)
    weights = np.linspace(0.5, 2, len(y))
    for model in examples(kind):
        row = osm.assess(model, X, y, cv=3, sample_weight=weights).table.iloc[0]
        if np.isfinite(row["loo"]):
            brute = osm.assess(model, X, y, cv="loo", sample_weight=weights, route="refit")
            assert row["loo"] == pytest.approx(brute.table["cv_error"].iloc[0], rel=1e-8)
        try:
            matrix = osm.smoother_matrix(model, X, sample_weight=weights)
        except osm.InputError:
            continue
        np.testing.assert_allclose(matrix @ y, fit(model, X, y, weights).predict(X), atol=1e-8)
        leverage = osm.leverage(model, X, sample_weight=weights)
        np.testing.assert_allclose(np.diag(matrix), leverage, atol=1e-9)
        assert row["df"] == pytest.approx(np.trace(matrix))


@each_route
def test_subclasses_are_refitted(kind):
    class Flipped(kind):
        def predict(self, X):
            return 1 - super().predict(X)

    X, y = rows_for(kind, 2)
    settings = examples(kind)[0].get_params(deep=False)
    result = osm.assess(
        {"own": kind(**settings), "sub": Flipped(**settings)}, X, y, cv=3, loss=np.equal
    )
    assert result.table.loc["sub", "route"] == "refit"
    own, sub = (result.predictions(name)["predicted"] for name in ("own", "sub"))
    np.testing.assert_allclose(sub, 1 - own, atol=1e-7)


UNKNOWN_SETTINGS = [
    Ridge(positive=True),
    Ridge(solver="sag"),
    Ridge(alpha=np.array([2.0])),
    LinearRegression(positive=True),
    Lasso(positive=True),
    KNeighborsRegressor(metric="cosine"),
    KNeighborsRegressor(weights=np.exp),
    KernelRidge(kernel="sigmoid"),
    osm.KernelSmoother(),
    LogisticRegression(solver="liblinear"),
    LogisticRegression(class_weight="balanced"),
    LogisticRegression(l1_ratio=1, solver="saga"),
    osm.PlugIn(SVR()),
]


@pytest.mark.parametrize("model", UNKNOWN_SETTINGS, ids=repr)
def test_unknown_settings_are_refitted(model):
    assert osm.assess(model, *data_for(model, 3), cv=3).table["route"].iloc[0] == "refit"


@pytest.mark.parametrize("scheme", ["loo", "folds", "groups", "weighted loo", "weighted folds"])
def test_shortcuts_need_no_fit_in_any_fold(scheme, monkeypatch):
    monkeypatch.setattr(evaluation, "attempt", None)
    models = [osm.LeastSquares(), osm.Polynomial(2), Ridge(), scaled(Ridge()), LinearRegression()]
    result = osm.assess(models, *regression(4, n=60), **schemes(4, 60)[scheme])
    assert result.table["cv_error"].notna().all()


class Counting(TransformerMixin, BaseEstimator):
    fits = 0

    def fit(self, X, y=None):
        Counting.fits += 1
        return self

    def transform(self, X):
        return X


def test_transformers_are_fitted_once_a_fold_however_the_models_are_listed():
    Counting.fits = 0
    models = [make_pipeline(Counting(), Ridge(alpha)) for alpha in (1, 2, 3)]
    models += [osm.grid(make_pipeline(Counting(), osm.Polynomial()), degree=[1, 2])]
    assert set(osm.assess(models, *regression(5), cv=5).table["route"]) == {"linear", "polynomial"}
    assert Counting.fits == 5 + 1

    Counting.fits = 0
    osm.assess(osm.grid(make_pipeline(Counting(), SVR()), C=[1, 2, 3]), *regression(5), cv=5)
    assert Counting.fits == 5 + 1


def test_screening_by_y_is_redone_in_every_fold_and_has_no_df():
    rng = np.random.default_rng(6)
    X, y = rng.normal(size=(40, 300)), rng.normal(size=40)
    model = make_pipeline(SelectKBest(f_regression, k=8), osm.LeastSquares())
    row = assert_equals_refitting([model], X, y, cv="loo").table.iloc[0]
    assert row["r2"] > 0.5
    assert row["cv_r2"] < 0
    assert np.isnan(row["df"])


@pytest.mark.parametrize("kind", [kind for kind in ROUTES if kind.__module__.startswith("sklearn")])
def test_a_setting_that_a_later_scikit_learn_adds_means_refitting_once_it_is_set(kind, monkeypatch):
    monkeypatch.setitem(defaults_of(kind), "novel", False)
    model = kind()
    model.novel = False
    assert find_route((Step(model),)) is not None
    model.novel = True
    assert find_route((Step(model),)) is None
