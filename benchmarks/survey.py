"""Time many jobs at several sizes: ``python benchmarks/survey.py [TEXT IN A NAME ...]``.

Each cell is the peer's time over ours, with our seconds in brackets. It finds
the worst gaps; ``run.py`` also checks that the answers agree.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from cases import MSE, TEN_FOLDS, linear_data
from scipy import sparse
from sklearn import linear_model as lm
from sklearn import model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics import r2_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, SplineTransformer, StandardScaler

import outsample as osm

SHAPES = [(100, 5), (3000, 30), (30_000, 30), (200, 2000)]
ALPHAS = np.logspace(-1, 4, 10)
HOLDOUT = ms.ShuffleSplit(1, test_size=0.2, random_state=0)
SCALED = make_pipeline(StandardScaler(), lm.Ridge())


def search(model, X, y, fit=None, cv=TEN_FOLDS, scoring=MSE, **values):
    fit = fit or {}
    return (
        lambda: ms.GridSearchCV(model, values, cv=cv, scoring=scoring).fit(X, y, **fit),
        lambda: osm.assess(osm.grid(model, **values), X, y, cv=cv, **fit),
    )


def ridge_cv(X, y, **fit):
    return (
        lambda: lm.RidgeCV(ALPHAS).fit(X, y, **fit),
        lambda: osm.assess(osm.grid(lm.Ridge(), alpha=ALPHAS), X, y, cv="loo", **fit),
    )


def lasso(X, y):
    alphas = np.abs((y - y.mean()) @ X).max() / len(y) * np.geomspace(1, 0.01, 50)
    peer = lm.LassoCV(alphas=alphas, cv=TEN_FOLDS)
    return lambda: peer.fit(X, y), search(lm.Lasso(), X, y, alpha=alphas)[1]


def logistic(X, y, n_classes=2):
    labels, X = pd.qcut(y, n_classes, labels=False), StandardScaler().fit_transform(X)
    peer = lm.LogisticRegressionCV(Cs=1 / ALPHAS, cv=TEN_FOLDS, scoring="neg_log_loss")
    return lambda: peer.fit(X, labels), search(lm.LogisticRegression(), X, labels, C=1 / ALPHAS)[1]


def with_text(X):
    levels = np.random.default_rng(0).choice(list("abcdefghij"), (len(X), 3))
    return pd.DataFrame(X).add_prefix("x").assign(**dict(zip("fgh", levels.T, strict=True)))


def text(X, y, as_formula):
    encoder = make_column_transformer(
        (OneHotEncoder(drop="first"), list("fgh")), remainder="passthrough"
    )
    peer, ours = search(
        make_pipeline(encoder, lm.Ridge()), frame := with_text(X), y, ridge__alpha=ALPHAS
    )
    formula = search(osm.Formula("~ .", lm.Ridge()), frame, y, estimator__alpha=ALPHAS)[1]
    return peer, formula if as_formula else ours


def one_model(model, X, y, cv=TEN_FOLDS):
    def peer():
        ms.cross_validate(model, X, y, cv=cv)
        model.fit(X, y)

    return peer, lambda: osm.assess(model, X, y, cv=cv)


def f_test(X, y):
    from statsmodels.api import OLS, add_constant

    frame, small = pd.DataFrame(X[:, :30]).add_prefix("x").assign(y=y), add_constant(X[:, :2])
    return (
        lambda: OLS(y, add_constant(X[:, :30])).fit().compare_f_test(OLS(y, small).fit()),
        lambda: osm.nested_test("y ~ x0 + x1", "y ~ .", frame),
    )


def leverage(X, y):
    from statsmodels.api import OLS, add_constant

    X = X[:, : len(y) // 2]
    return (
        lambda: OLS(y, add_constant(X)).fit().get_influence().hat_matrix_diag,
        lambda: osm.leverage(osm.LeastSquares(), X),
    )


def learning(X, y):
    sizes = np.linspace(0.1, 1, 5)
    return (
        lambda: ms.learning_curve(lm.Ridge(), X, y, train_sizes=sizes, scoring=MSE),
        lambda: osm.learning_curve(lm.Ridge(), X, y, sizes=sizes),
    )


def bootstrap(function, X, y):
    rows = np.random.default_rng(0).integers(len(y), size=(50, len(y)))
    return (
        lambda: [r2_score(y, lm.Ridge().fit(X[each], y[each]).predict(X)) for each in rows],
        lambda: function(lm.Ridge(), X, y, n_boot=50),
    )


def search_cv(X, y):
    return tuple(
        partial(kind(SCALED, {"ridge__alpha": ALPHAS}, scoring=MSE).fit, X, y)
        for kind in (ms.GridSearchCV, osm.SearchCV)
    )


def thin(X):
    return sparse.csr_array(X * (np.quantile(X, 0.95, 0) < X))


def smoother(X, y):
    X = X[:3000, : len(y) // 2]
    design = np.column_stack([np.ones(len(X)), X])
    return (
        lambda: design @ np.linalg.pinv(design),
        lambda: osm.smoother_matrix(osm.LeastSquares(), X),
    )


def new_noise(function, model, X, y):
    responses = y + np.random.default_rng(0).normal(size=(30, len(y)))
    return (
        lambda: [model.fit(X, each).predict(X) for each in responses],
        lambda: function(model, X, y, sigma2=1.0, n_boot=30),
    )


def simulation(X, y):
    n, p = X.shape
    scenario = osm.Scenario(lambda X: X[:, 0], lambda rng, n: rng.normal(size=(n, p)), n)

    def peer():
        rng = np.random.default_rng(0)
        test = scenario.sample_x(rng, 2000)
        for _ in range(20):
            X = scenario.sample_x(rng, n)
            y = X[:, 0] + rng.normal(size=n)
            for model in (lm.Ridge(alpha).fit(X, y) for alpha in ALPHAS):
                model.predict(X), model.predict(test)

    return peer, lambda: osm.simulate(osm.grid(lm.Ridge(), alpha=ALPHAS), scenario, n_sets=20)


def targets(X, y):
    Y = y[:, None] + y.std() * np.random.default_rng(0).normal(size=(len(y), 300))
    models = osm.grid(lm.Ridge(), alpha=ALPHAS)
    return (
        lambda: lm.RidgeCV(ALPHAS, alpha_per_target=True).fit(X, Y),
        lambda: osm.assess_targets(models, X, Y, cv="loo", nested=False),
    )


def fit_and_predict(peer, ours, X, y):
    return lambda: peer.fit(X, y).predict(X), lambda: ours.fit(X, y).predict(X)


JOBS = {
    "ridge, leave-one-out": ridge_cv,
    "with weights": lambda X, y: ridge_cv(X, y, sample_weight=1 + np.arange(len(y)) % 3),
    "on a polars frame": lambda X, y: ridge_cv(pl.DataFrame(X), y),
    "on a sparse matrix": lambda X, y: ridge_cv(thin(X), y),
    "one sparse ridge fit": lambda X, y: one_model(lm.Ridge(), thin(X), y),
    "`SearchCV`": search_cv,
    "scaler + ridge": lambda X, y: search(SCALED, X, y, ridge__alpha=ALPHAS),
    "with 20 groups": lambda X, y: search(
        SCALED, X, y, {"groups": np.arange(len(y)) % 20}, ms.LeaveOneGroupOut(), ridge__alpha=ALPHAS
    ),
    "in time order": lambda X, y: search(
        SCALED, X, y, cv=ms.TimeSeriesSplit(), ridge__alpha=ALPHAS
    ),
    "text, by a formula": lambda X, y: text(X, y, as_formula=True),
    "text, by an encoder": lambda X, y: text(X, y, as_formula=False),
    "one least-squares fit": lambda X, y: one_model(lm.LinearRegression(), X, y),
    "one ridge fit, a holdout": lambda X, y: one_model(lm.Ridge(), X, y, HOLDOUT),
    "one neighbours fit, a holdout": lambda X, y: one_model(
        KNeighborsRegressor(), X[:10_000], y[:10_000], HOLDOUT
    ),
    "splines + ridge": lambda X, y: one_model(
        make_pipeline(SplineTransformer(), lm.Ridge()), X[:, :5], y
    ),
    "principal components": lambda X, y: search(
        make_pipeline(PCA(svd_solver="full"), lm.LinearRegression()),
        X,
        y,
        pca__n_components=[1, 3, 5],
    ),
    "lasso path": lasso,
    "neighbours": lambda X, y: search(
        KNeighborsRegressor(), X[:10_000], y[:10_000], n_neighbors=[1, 5, 25]
    ),
    "one neighbours fit": lambda X, y: one_model(KNeighborsRegressor(), X[:10_000], y[:10_000]),
    "one kernel ridge fit": lambda X, y: one_model(KernelRidge(kernel="rbf"), X[:2000], y[:2000]),
    "logistic path": logistic,
    "one logistic fit": lambda X, y: one_model(lm.LogisticRegression(), X, y > np.median(y)),
    "multinomial path": lambda X, y: logistic(X, y, 3),
    "one Poisson fit": lambda X, y: one_model(
        lm.PoissonRegressor(), X / 5, pd.qcut(y, 6, labels=False)
    ),
    "`nested_test`": f_test,
    "`leverage`": leverage,
    "`score`": lambda X, y: (lambda: r2_score(y, X[:, 0]), lambda: osm.score(y, X[:, 0])),
    "`learning_curve`": learning,
    "`validate`": lambda X, y: bootstrap(osm.validate, X, y),
    "`bias_variance`": lambda X, y: bootstrap(osm.bias_variance, X, y),
    "`smoother_matrix`": smoother,
    "`optimism` of ridge": partial(new_noise, osm.optimism, lm.Ridge()),
    "`effective_df` of the lasso": partial(new_noise, osm.effective_df, lm.Lasso(3)),
    "`simulate`": simulation,
    "`assess_targets`": targets,
    "`LeastSquares.fit`": partial(fit_and_predict, lm.LinearRegression(), osm.LeastSquares()),
    "`KNearest.fit`": lambda X, y: fit_and_predict(
        KNeighborsRegressor(), osm.KNearest(), X[:10_000], y[:10_000]
    ),
}


def seconds(function):
    times = []
    while len(times) < 5 and sum(times) < 0.5:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(
        f"| Job | {' | '.join(f'{n:,} x {p:,}' for n, p in SHAPES)} |\n|---|{'--:|' * len(SHAPES)}"
    )
    for name, job in JOBS.items():
        if any(text in name for text in sys.argv[1:] or [""]):
            job(*linear_data(np.random.default_rng(0), *SHAPES[0]))[1]()
            pairs = (map(seconds, job(*linear_data(np.random.default_rng(1), *s))) for s in SHAPES)
            cells = (f"{float(f'{peer / ours:.2g}'):g} ({ours:.2g})" for peer, ours in pairs)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
