"""The jobs to time. Each function makes its data and returns the two ways to do the job."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from peers import in_r, optional
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import HuberRegressor, Lasso, LassoCV, LogisticRegression, Ridge, RidgeCV
from sklearn.metrics import brier_score_loss, log_loss, roc_auc_score, zero_one_loss
from sklearn.model_selection import (
    GridSearchCV,
    KFold,
    LeaveOneOut,
    cross_val_predict,
    cross_validate,
    learning_curve,
)
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import outsample as osm

CASES = {}
TEN_FOLDS = KFold(10, shuffle=True, random_state=0)
MSE = "neg_mean_squared_error"


@dataclass(frozen=True)
class Case:
    """We must take at most ``peer's time / floor + allowance`` seconds."""

    peer_name: str
    peer: Callable
    ours: Callable
    floor: float
    tolerance: float = 1e-8
    allowance: float = 0.0
    most_megabytes: float = np.inf
    read: Callable = np.asarray
    """Turns what our side returns into the answer to compare, outside the timing."""


def case(job):
    def register(function):
        function.job, CASES[function.__name__] = job, function
        return function

    return register


def linear_data(rng, n, p):
    """Correlated columns of unequal scale and offset, half of which matter."""
    X = rng.normal(size=(n, p))
    X += 0.5 * X[:, :1]
    y = X @ (rng.normal(size=p) * (np.arange(p) % 2)) + np.sqrt(p) * rng.normal(size=n)
    X *= rng.uniform(0.5, 3, p)
    X += rng.normal(size=p)
    return X, y


def errors(models, X, y, **options):
    return lambda: osm.assess(models, X, y, **options).table["cv_error"].to_numpy()


def searched(model, values, X, y, kind=GridSearchCV):
    search = kind(model, values, cv=TEN_FOLDS, scoring=MSE)
    return lambda: -search.fit(X, y).cv_results_["mean_test_score"]


def against_ridge_cv(rng, n, p, n_alphas, **limits):
    X, y = linear_data(rng, n, p)
    alphas = np.logspace(-2, 5, n_alphas)
    ours = errors(osm.grid(Ridge(), alpha=alphas), X, y, cv="loo")
    return Case(
        "RidgeCV", lambda: -RidgeCV(alphas).fit(X, y).best_score_, lambda: ours().min(), **limits
    )


@case("ridge, leave-one-out, 100,000 x 200, 50 penalties")
def ridge_loo(rng):
    return against_ridge_cv(rng, 100_000, 200, 50, floor=15)


@case("the same, 100 x 10, 10 penalties")
def ridge_loo_tiny(rng):
    return against_ridge_cv(rng, 100, 10, 10, floor=1, allowance=0.005)


@case("the same, 1,000,000 x 100, 50 penalties")
def ridge_loo_million(rng):
    return against_ridge_cv(rng, 1_000_000, 100, 50, floor=15, most_megabytes=800)


@case("the same, 1,000 x 10,000")
def ridge_loo_wide(rng):
    return against_ridge_cv(rng, 1000, 10_000, 50, floor=1)


@case("scaler + ridge, 10 folds, 20,000 x 100, 30 penalties")
def scaled_ridge_folds(rng):
    X, y = linear_data(rng, 20_000, 100)
    model, values = (
        make_pipeline(StandardScaler(), Ridge()),
        {"ridge__alpha": np.logspace(-2, 5, 30)},
    )
    ours = errors(osm.grid(model, **values), X, y, cv=TEN_FOLDS)
    return Case("GridSearchCV", searched(model, values, X, y), ours, floor=100)


@case("scaler + ridge, leave-one-out, 1,000 x 30")
def scaled_ridge_loo(rng):
    X, y = linear_data(rng, 1000, 30)
    model = make_pipeline(StandardScaler(), Ridge(alpha=10))
    return Case(
        "cross_val_predict",
        lambda: np.mean((y - cross_val_predict(model, X, y, cv=LeaveOneOut())) ** 2),
        errors(model, X, y, cv="loo"),
        floor=200,
    )


@case("`SearchCV` of scaler + ridge, 20,000 x 100")
def scaled_ridge_search(rng):
    X, y = linear_data(rng, 20_000, 100)
    model, values = (
        make_pipeline(StandardScaler(), Ridge()),
        {"ridge__alpha": np.logspace(-2, 5, 30)},
    )
    ours = searched(model, values, X, y, osm.SearchCV)
    return Case("GridSearchCV", searched(model, values, X, y), ours, floor=100)


@case("k-NN, 10 folds, 10,000 x 8, k to 30")
def knn_folds(rng):
    X, y = linear_data(rng, 10_000, 8)
    model, values = KNeighborsRegressor(), {"n_neighbors": range(1, 31)}
    ours = errors(osm.grid(model, **values), X, y, cv=TEN_FOLDS)
    return Case("GridSearchCV", searched(model, values, X, y), ours, floor=40)


@case("kernel ridge, 10 folds, 2,000 rows, 20 penalties")
def kernel_ridge_folds(rng):
    kernel_ridge = optional("himalaya.kernel_ridge")
    (X, y), alphas = linear_data(rng, 2000, 10), np.logspace(-2, 3, 20)
    peer = kernel_ridge.KernelRidgeCV(alphas, "rbf", {"gamma": 0.01}, cv=TEN_FOLDS)
    ours = errors(osm.grid(KernelRidge(kernel="rbf", gamma=0.01), alpha=alphas), X, y, cv=TEN_FOLDS)
    return Case("himalaya", lambda: -peer.fit(X, y).cv_scores_, lambda: ours().min(), 5, 1e-6)


@case("lasso, 10 folds, 20,000 x 200, 100 penalties")
def lasso_folds(rng):
    X, y = linear_data(rng, 20_000, 200)
    alphas = np.geomspace(1, 1e-3, 100) * np.abs((y - y.mean()) @ X).max() / len(y)
    return Case(
        "LassoCV",
        lambda: LassoCV(alphas=alphas, cv=TEN_FOLDS).fit(X, y).mse_path_.mean(axis=1),
        errors(osm.grid(Lasso(), alpha=alphas), X, y, cv=TEN_FOLDS),
        floor=2,
        tolerance=1e-3,  # the peer's solver stops at tol=1e-4
    )


def curve_data(rng, n):
    x = rng.uniform(size=(n, 1))
    return x, np.sin(9 * x[:, 0]) + 0.5 * rng.normal(size=n)


@case("smoothing spline by GCV, 100,000 rows")
def smoothing_spline(rng):
    x, y = curve_data(rng, 100_000)
    return Case(
        "R smooth.spline",
        in_r("fit <- smooth.spline(X[, 1], y)", "mean((y - predict(fit, X[, 1])$y)^2)", x, y),
        lambda: osm.SmoothingSpline().fit(x, y),
        floor=4,
        tolerance=1e-4,  # R keeps about 200 knots, and we keep all
        read=lambda spline: np.mean((y - spline.predict(x)) ** 2),
    )


@case("best subset of every size, 1,000 x 40")
def best_subsets(rng):
    X, y = linear_data(rng, 1000, 40)
    return against_leaps(X, y)


@case("the same, on pure noise")
def best_subsets_noise(rng):
    return against_leaps(rng.normal(size=(1000, 40)), rng.normal(size=1000))


def against_leaps(X, y):
    """We also search again for a holdout, which is the least that `assess` can be asked for."""
    models = osm.grid(osm.BestSubset(), size=range(1, 41))
    return Case(
        "R leaps",
        in_r("fit <- leaps::regsubsets(X, y, nvmax = 40)", "summary(fit)$rss / length(y)", X, y),
        lambda: osm.assess(models, X, y, cv=osm.holdout()).table["train_error"],
        floor=50,
    )


@case("kernel bandwidth search, 1,000 rows")
def bandwidth_search(rng):
    regression = optional("statsmodels.nonparametric.kernel_regression")
    x, y = curve_data(rng, 1000)
    return Case(
        "statsmodels",
        lambda: abs(regression.KernelReg(y, x, "c", reg_type="ll").bw[0]),
        lambda: osm.KernelSmoother(degree=1).fit(x, y).bandwidth_,
        floor=35,
        tolerance=1e-2,
    )


def logistic_data(rng, n, p):
    X = rng.normal(size=(n, p))
    return X, (X @ rng.normal(size=p) / np.sqrt(p) + rng.logistic(size=n) > 0) * 1


@case("logistic, leave-one-out, 2,000 x 20")
def logistic_loo(rng):
    (X, y), model = logistic_data(rng, 2000, 20), LogisticRegression()

    def peer():
        chances = cross_val_predict(model, X, y, cv=LeaveOneOut(), method="predict_proba")
        return 2 * log_loss(y, chances)

    # The peer's solver stops at tol=1e-4.
    return Case("cross_val_predict", peer, errors(model, X, y, cv="loo"), 25, tolerance=1e-4)


def corrected(X, y, measures, n_boot):
    model = LogisticRegression(C=np.inf)
    return lambda: osm.validate(model, X, y, n_boot=n_boot).table.loc[measures, "corrected"]


@case("`validate`, logistic, 200 x 10, 200 resamples")
def validate_logistic(rng):
    X, y = logistic_data(rng, 200, 10)

    def measures(model, X, y):
        logits, chances = model.decision_function(X), model.predict_proba(X)[:, 1]
        line = LogisticRegression(C=np.inf).fit(logits[:, None], y)
        scores = [score(y, chances) for score in (roc_auc_score, brier_score_loss, log_loss)]
        return np.array([*scores, line.coef_[0, 0], zero_one_loss(y, logits > 0)])

    def peer():
        gaps = []
        for rows in np.random.default_rng(0).integers(200, size=(200, 200)):
            model = LogisticRegression(C=np.inf).fit(X[rows], y[rows])
            gaps.append(measures(model, X[rows], y[rows]) - measures(model, X, y))
        apparent = measures(LogisticRegression(C=np.inf).fit(X, y), X, y)
        return (apparent - np.mean(gaps, axis=0)) * [1, 1, 2, 1, 1]

    ours = corrected(X, y, ["auc", "brier", "deviance", "slope", "zero_one"], 200)
    return Case("scikit-learn loop", peer, ours, floor=40, tolerance=2e-3)


@case("the same, 2,000 resamples")
def validate_against_rms(rng):
    X, y = logistic_data(rng, 200, 10)
    work = "v <- rms::validate(rms::lrm(y ~ X, x = TRUE, y = TRUE), B = 2000)[, 5]"
    peer = in_r(work, 'v["Dxy"] / 2 + 0.5, v["B"], v["Slope"]', X, y, package="rms")
    # The two draw other resamples; the slope's Monte Carlo error is 0.5% of it.
    return Case("R rms", peer, corrected(X, y, ["auc", "brier", "slope"], 2000), 2, tolerance=0.02)


def against_cross_validate(model, X, y, n_jobs):
    def peer():
        scores = cross_validate(model, X, y, cv=TEN_FOLDS, scoring=MSE, n_jobs=n_jobs)
        model.fit(X, y)
        return -scores["test_score"].mean()

    return Case(
        "cross_validate + fit", peer, errors(model, X, y, cv=TEN_FOLDS, n_jobs=n_jobs), 0.95
    )


@case("a forest, refitted, 10 folds")
def refit_forest(rng):
    forest = RandomForestRegressor(20, random_state=0)
    return against_cross_validate(forest, *linear_data(rng, 1000, 10), n_jobs=None)


@case("the same, on 2 workers")
def refit_forest_2_jobs(rng):
    forest = RandomForestRegressor(20, random_state=0)
    return against_cross_validate(forest, *linear_data(rng, 1000, 10), n_jobs=2)


@case("scaler + Huber, refitted, 10 folds")
def refit_pipeline(rng):
    model = make_pipeline(StandardScaler(), HuberRegressor())
    return against_cross_validate(model, *linear_data(rng, 5000, 20), n_jobs=None)


def against_mlxtend(rng, models, each, floor, tolerance):
    decompose = optional("mlxtend.evaluate").bias_variance_decomp
    X, y = linear_data(rng, 700, 10)
    train, test = (X[:500], y[:500]), (X[500:], y[500:])
    return Case(
        "mlxtend",
        lambda: [decompose(model, *train, *test, loss="mse", random_seed=0)[0] for model in each],
        lambda: osm.bias_variance(models, *train, test=test).table["error"],
        floor,
        tolerance,  # the two draw other resamples
    )


@case("`bias_variance`, ridge, 500 x 10, 30 penalties")
def bias_variance_ridge(rng):
    alphas = np.logspace(-2, 4, 30)
    return against_mlxtend(rng, osm.grid(Ridge(), alpha=alphas), list(map(Ridge, alphas)), 50, 0.01)


@case("`bias_variance`, a tree")
def bias_variance_tree(rng):
    tree = DecisionTreeRegressor(random_state=0)
    return against_mlxtend(rng, tree, [tree], 1, 0.03)


@case("`learning_curve`, ridge, 20,000 x 100, 10 sizes")
def learning_curve_ridge(rng):
    (X, y), sizes = linear_data(rng, 20_000, 100), np.linspace(0.1, 1, 10)
    folds = KFold(5, shuffle=True, random_state=0)

    def peer():  # the two draw other subsets, so only the last point can agree
        return -learning_curve(Ridge(), X, y, train_sizes=sizes, cv=folds, scoring=MSE)[2][
            -1
        ].mean()

    return Case(
        "learning_curve",
        peer,
        lambda: osm.learning_curve(Ridge(), X, y, sizes=sizes).table["cv_error"].iloc[-1],
        floor=10,
    )


RIDGE_SCRIPT = """
import sys, numpy, pandas
from sklearn.linear_model import RidgeCV
X = pandas.read_csv(sys.argv[1])
y = X.pop("y")
print(-RidgeCV(len(y) * numpy.geomspace(1e-4, 100, 30)).fit(X, y).best_score_)
"""


def against_script(rng, n, **limits):
    """Time whole processes on a CSV file, which lasts as long as the case."""
    (X, y), file = linear_data(rng, n, 20), tempfile.NamedTemporaryFile(suffix=".csv")  # noqa: SIM115
    pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(file.name, index=False, float_format="%.6f")
    command = ["-m", "outsample", "compare", "--models", "ridge", "--target", "y", "--format=json"]

    def run(arguments):
        return json.loads(subprocess.check_output([sys.executable, *arguments, file.name]))

    return Case(
        "pandas + RidgeCV",
        lambda: run(["-c", RIDGE_SCRIPT]),
        lambda: min(row["cv_error"] for row in run(command)["table"]),
        **limits,  # we standardise the columns and the script does not, so the errors differ
    )


@case("`outsample compare`, ridge, a CSV of 400 x 20")
def command_small(rng):
    return against_script(rng, 400, floor=1, allowance=0.35, tolerance=0.02)


@case("the same, 1,000,000 x 20")
def command_million(rng):
    return against_script(rng, 1_000_000, floor=1.5, tolerance=1e-4)


def many_targets(rng, n, p, n_targets):
    X = linear_data(rng, n, p)[0]
    Y = X @ (rng.normal(size=(p, n_targets)) * rng.uniform(0, 0.5 / np.sqrt(p), n_targets))
    return X, Y + rng.normal(size=Y.shape), np.logspace(0, 6, 20)


def target_errors(model, X, Y, alphas, **options):
    models = osm.grid(model, alpha=alphas)
    return lambda: osm.assess_targets(models, X, Y, nested=False, **options).table["cv_error"]


@case("ridge for 3,000 targets, 10 folds, 2,000 x 300, 20 penalties")
def targets_folds(rng):
    X, Y, alphas = many_targets(rng, 2000, 300, 3000)
    peer = optional("himalaya.ridge").RidgeCV(alphas, fit_intercept=True, cv=TEN_FOLDS)
    ours = target_errors(Ridge(), X, Y, alphas, cv=TEN_FOLDS)
    return Case("himalaya", lambda: -peer.fit(X, Y).cv_scores_, ours, 5, 1e-6)


@case("the same by leave-one-out")
def targets_loo(rng):
    X, Y, alphas = many_targets(rng, 2000, 300, 3000)
    peer, ours = (
        RidgeCV(alphas, alpha_per_target=True),
        target_errors(Ridge(), X, Y, alphas, cv="loo"),
    )
    return Case("RidgeCV", lambda: -peer.fit(X, Y).best_score_, ours, 2)


@case("ridge for 5,000 targets, 6 runs, 600 x 5,000")
def targets_wide(rng):
    (X, Y, alphas), runs = many_targets(rng, 600, 5000, 5000), np.arange(600) // 100
    peer = optional("himalaya.kernel_ridge").KernelRidgeCV(alphas, cv=KFold(6))
    ours = target_errors(Ridge(fit_intercept=False), X, Y, alphas, groups=runs)
    return Case("himalaya", lambda: -peer.fit(X, Y).cv_scores_, ours, 2, 1e-6)
