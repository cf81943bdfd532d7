"""Measure whether the error bars hold: ``python benchmarks/error_bars.py [STUDY ...]``.

Each setting is simulated many times through the public call. An interval covers if it holds the
error on 10,000 new rows of the chosen model as fitted to that set. The output is Markdown.
"""

import argparse
import warnings
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special
from scipy.signal import lfilter
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import RepeatedKFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import outsample as osm

N_NEW = 10_000
LINE = osm.LeastSquares()
LOGISTIC = LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-8)


def linear(rng, n, p, noise=np.random.Generator.normal, slopes=0.5):
    X = rng.normal(size=(n, p))
    return X, (X * slopes).sum(axis=1) + noise(rng, size=n), {}


def heavy_tailed(rng, size):
    return rng.standard_t(3, size) / np.sqrt(3)


def autocorrelated(rng, size):
    return lfilter([np.sqrt(1 - 0.7**2)], [1, -0.7], rng.normal(size=size + 50))[50:]


def curved(rng, n, sample=np.random.Generator.uniform):
    x = 2 * sample(rng, size=(n, 1))
    return x, (x[:, 0] - 1) ** 2 + 0.3 * rng.normal(size=n), {}


def weighted(rng, n, p):
    X, y, _ = linear(rng, n, p)
    return X, y, {"sample_weight": rng.exponential(size=n)}


def subjects(rng, n, p):
    """Ten rows share half the variance of the noise and of each column."""
    groups = np.arange(n) // 10
    both = (rng.normal(size=(n, p + 1)) + rng.normal(size=(n // 10, p + 1))[groups]) / np.sqrt(2)
    return both[:, 1:], both[:, 1:].sum(axis=1) / 2 + both[:, 0], {"groups": groups}


def two_classes(rng, n, p, strength=1.5, slopes=None):
    X = rng.normal(size=(n, p))
    logits = (X * (strength / np.sqrt(p) if slopes is None else slopes)).sum(axis=1)
    return X, (rng.uniform(size=n) < special.expit(logits)) * 1, {}


def counts(rng, n, p):
    X = rng.normal(size=(n, p))
    return X, rng.poisson(np.exp(1 + X.sum(axis=1) / p)), {}


LOSSES = {
    "squared": lambda model, X, y: (y - model.predict(X)) ** 2,
    "absolute": lambda model, X, y: np.abs(y - model.predict(X)),
    "zero_one": lambda model, X, y: y != model.predict(X),
    "brier": lambda model, X, y: (y - model.predict_proba(X)[:, 1]) ** 2,
    "deviance": lambda model, X, y: 2 * np.logaddexp(0, (1 - 2 * y) * model.decision_function(X)),
    "poisson": lambda model, X, y: 2 * (special.xlogy(y, y / (f := model.predict(X))) - y + f),
}


@dataclass(frozen=True)
class Setting:
    models: object
    draw: object
    n: int
    loss: str = "squared"
    options: dict = field(default_factory=dict)

    def assess(self, rng):
        X, y, extra = self.draw(rng, self.n)
        seed = int(rng.integers(2**31))
        extra |= self.options
        return osm.assess(self.models, X, y, loss=self.loss, random_state=seed, **extra)

    def true_error(self, model, rng):
        X, y, _ = self.draw(rng, N_NEW)
        return LOSSES[self.loss](model, X, y).mean()


def on(models, draw, n, p, loss="squared", cv="auto", **how):
    return Setting(models, partial(draw, p=p, **how), n, loss, {"cv": cv})


SIZES = [(50, 5), (100, 20), (100, 50), (500, 20)]
TREE = DecisionTreeRegressor(min_samples_leaf=5)
INTERVALS = {
    **{f"least squares, {n} x {p}": on(LINE, linear, n, p) for n, p in SIZES},
    **{f"least squares, {n} x {p}, 10 folds": on(LINE, linear, n, p, cv=10) for n, p in SIZES},
    "5-NN, 100 x 5": on(osm.KNearest(5), linear, 100, 5),
    "5-NN, 100 x 5, 10 folds": on(osm.KNearest(5), linear, 100, 5, cv=10),
    "1-NN, 100 x 5": on(osm.KNearest(1), linear, 100, 5),
    "tree, 100 x 5": on(TREE, linear, 100, 5),
    "unpruned tree, 100 x 5": on(DecisionTreeRegressor(), linear, 100, 5),
    **{
        f"logistic, {n} x {p}, {loss}": on(LOGISTIC, two_classes, n, p, loss)
        for n, p in [(100, 5), (200, 20)]
        for loss in ("deviance", "zero_one")
    },
    "5-NN classes, 100 x 5, brier": on(KNeighborsClassifier(), two_classes, 100, 5, "brier"),
    "tree classes, 100 x 5, zero_one": on(
        DecisionTreeClassifier(), two_classes, 100, 5, "zero_one"
    ),
    "20 subjects of 10 rows": on(LINE, subjects, 200, 5),
    "20 subjects of 10 rows, 10 folds": on(LINE, subjects, 200, 5, cv=10),
    "20 subjects of 10 rows, 5-NN": on(osm.KNearest(5), subjects, 200, 5),
    "ridge, 60 x 200": on(Ridge(20), linear, 60, 200, slopes=0.1),
    "kernel ridge, 100 x 5": on(KernelRidge(0.01, kernel="rbf"), linear, 100, 5),
    "lasso, 100 x 50, 10 folds": on(Lasso(0.1), linear, 100, 50, cv=10, slopes=np.arange(50) < 5),
    "Poisson, 100 x 5": on(PoissonRegressor(alpha=0), counts, 100, 5, "poisson"),
    "absolute loss, 100 x 20": on(LINE, linear, 100, 20, "absolute"),
    "weights, 100 x 10": on(LINE, weighted, 100, 10),
    "5 x 5 folds, 100 x 20": on(LINE, linear, 100, 20, cv=RepeatedKFold(n_repeats=5)),
    "holdout of 20%, 200 x 5": on(LINE, linear, 200, 5, cv=osm.holdout()),
    "AR(1) noise, GapKFold": on(LINE, linear, 300, 3, cv=osm.GapKFold(), noise=autocorrelated),
    "AR(1) noise, time order": on(LINE, linear, 300, 3, cv=TimeSeriesSplit(), noise=autocorrelated),
    "t(3) noise, 100 x 5": on(LINE, linear, 100, 5, noise=heavy_tailed),
    "degree 6 on 30 rows": Setting(osm.Polynomial(6), curved, 30),
    "logistic near separation, 100 x 10": on(
        LOGISTIC, two_classes, 100, 10, "deviance", strength=6
    ),
}


def interval(setting, rng):
    result = setting.assess(rng)
    truth, limits = setting.true_error(result.best_estimator, rng), result.expected_error
    is_flagged = any("separation" in c.code or c.code == "upper_limit" for c in result.checks)
    return limits.low <= truth <= limits.high, limits.high - limits.low, is_flagged


def summarise_intervals(rows):
    covered, width, flagged = rows.T
    return {
        "covered %": 100 * covered.mean(),
        "median width": np.median(width),
        "flagged %": 100 * flagged.mean(),
        "missed unflagged %": 100 * np.mean((1 - covered) * (1 - flagged)),
    }


def on_columns(columns, model=None):
    return osm.Formula("~ " + " + ".join(f"x{j}" for j in columns), model)


def nested(n, small, extra, times=1.0):
    """At ``times=1`` the extra columns gain exactly the error that estimating them costs."""
    slope = times * np.sqrt(1 / (n - small - extra - 3))
    models = [on_columns(range(small)), on_columns(range(small + extra))]
    return on(models, linear, n, small + extra, slopes=np.repeat([1, slope], [small, extra]))


def apart(model, draw, loss="squared", slopes=0.3, cv="auto"):
    """Two models on disjoint columns, which matter equally unless ``slopes`` differ."""
    models = [on_columns(range(3), model), on_columns(range(3, 6), model)]
    return on(models, draw, 100, 6, loss, cv, slopes=slopes)


PAIRS = {
    "null: 5 columns against 6": nested(100, 5, 1),
    "null: 5 columns against 10": nested(100, 5, 5),
    "null: 30 columns against 33": nested(100, 30, 3),
    "null: 2 columns against 3, 50 rows": nested(50, 2, 1),
    "null: logistic, 2 columns against 3": on(
        [on_columns(range(k), LOGISTIC) for k in (2, 3)],
        *(two_classes, 200, 3, "deviance"),
        slopes=[0.5, 0.5, 0.155],
    ),
    "null: other columns": apart(None, linear),
    "null: other columns, 10 folds": apart(None, linear, cv=10),
    "null: other columns, 5-NN": apart(osm.KNearest(5), linear),
    "null: other columns, tree": apart(TREE, linear),
    "null: other columns, 0/1 loss": apart(LOGISTIC, two_classes, "zero_one", 0.6),
    "power: 5 columns against 10": nested(100, 5, 5, times=3),
    "power: other columns": apart(None, linear, slopes=np.repeat([0.45, 0.2], 3)),
}


def pair(setting, rng):
    result = setting.assess(rng)
    table = result.table
    return result.versus(*table.index).pvalue < 0.05, table["diff"].max() > 1.98 * table[
        "diff_se"
    ].max()


def summarise_pairs(rows):
    return dict(
        zip(["versus rejects %", "plain z rejects %"], 100 * rows.mean(axis=0), strict=True)
    )


def noise_subsets(size, p=50):
    rng = np.random.default_rng(0)
    subsets = (
        [[j] for j in range(p)] if size == 1 else [rng.permutation(p)[:size] for _ in range(50)]
    )
    return on([on_columns(each) for each in subsets], linear, 60, p, slopes=0)


POLYNOMIALS = osm.grid(osm.Polynomial(), degree=range(1, 9))
WINNERS = {
    "50 noise subsets of 5 columns, 60 rows": noise_subsets(5),
    "50 single noise columns, 60 rows": noise_subsets(1),
    "ridge grid, 100 x 20": on(osm.grid(Ridge()), linear, 100, 20, slopes=0.2),
    "degrees 1 to 8, 60 rows": Setting(POLYNOMIALS, curved, 60),
    "degrees 1 to 8, skewed x": Setting(
        POLYNOMIALS, partial(curved, sample=np.random.Generator.exponential), 60
    ),
}


def winner(setting, rng):
    result = setting.assess(rng)
    truth, limits = setting.true_error(result.best_estimator, rng), result.expected_error
    errors = result.table["cv_error"]
    own, covered = errors[result.best], limits.low <= truth <= limits.high
    return own - truth, limits.estimate - truth, covered, own / errors.min()


def summarise_winners(rows):
    own, corrected, covered, _ = rows.mean(axis=0)
    return {
        "bias of cv_error": own,
        "bias of expected_error": corrected,
        "covered %": 100 * covered,
        "worst chosen / minimum": rows[:, 3].max(),
    }


def planted(leak, clean=linear, n=100, p=5, models=LINE, **how):
    def draw(rng, n):
        X, y, _ = clean(rng, n, p, **how)
        return (*leak(rng, X, y), {})

    return Setting(models, draw, n, "squared" if models is LINE else "deviance")


def with_copies(rng, X, y):
    rows = rng.permutation(np.append(np.arange(len(y)), np.arange(10)))
    return X[rows], y[rows]


def with_giveaway(rng, X, y):
    return np.column_stack([X, y + 0.05 * y.std() * rng.normal(size=len(y))]), y


def with_subjects(rng, X, y):
    order = rng.permutation(len(y))
    return np.column_stack([X, np.arange(len(y)) // 10])[order], y[order]


def as_drawn(rng, X, y):
    return X, y


LEAK_CODES = ["duplicate_rows", "target_leak", "autocorrelation", "possible_groups"]
LEAKS = {
    "clean, 30 x 3": planted(as_drawn, n=30, p=3),
    "clean, 100 x 20": planted(as_drawn, p=20),
    "clean, t(3) noise": planted(as_drawn, noise=heavy_tailed),
    "clean, coarse whole numbers": planted(lambda _, X, y: (X.round(), y.round()), n=300),
    "clean, fine whole numbers": planted(lambda _, X, y: ((5 * X).round(), y), n=300),
    "clean, sorted by a column": planted(lambda _, X, y: (X[(o := X[:, 0].argsort())], y[o])),
    "clean, classes": planted(as_drawn, two_classes, models=LOGISTIC),
    "clean, classes on 0/1 columns": planted(
        lambda _, X, y: (X > 0, y), two_classes, models=LOGISTIC
    ),
    "10 of 100 rows copied": planted(with_copies),
    "a column is y plus 5% noise": planted(with_giveaway),
    "a column is the class plus 5% noise": planted(
        with_giveaway, two_classes, models=LogisticRegression()
    ),
    "AR(1) noise at 0.7": planted(as_drawn, noise=autocorrelated),
    "20 numbered subjects, shuffled": planted(with_subjects, subjects, n=200),
}


def leak(setting, rng):
    codes = {check.code for check in setting.assess(rng).checks}
    return [code in codes for code in LEAK_CODES]


def summarise_leaks(rows):
    return {f"{code} %": 100 * share for code, share in zip(LEAK_CODES, rows.mean(0), strict=True)}


STUDIES = {
    "intervals": (INTERVALS, interval, summarise_intervals),
    "pairs": (PAIRS, pair, summarise_pairs),
    "winners": (WINNERS, winner, summarise_winners),
    "leaks": (LEAKS, leak, summarise_leaks),
}


def simulate(trial, setting, seeds):
    warnings.simplefilter("ignore")
    return [trial(setting, np.random.default_rng(seed)) for seed in seeds]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", metavar="STUDY", help=", ".join(STUDIES))
    parser.add_argument("--sets", type=int, default=1000)
    parser.add_argument("--only", default="", help="run the settings whose name holds this text")
    arguments = parser.parse_args()
    batches = np.array_split(np.arange(arguments.sets), 8)
    for study in arguments.studies or STUDIES:
        settings, trial, summarise = STUDIES[study]
        for number, name in enumerate(name for name in settings if arguments.only in name):
            parts = Parallel(-1)(delayed(simulate)(trial, settings[name], b) for b in batches)
            row = pd.Series(summarise(np.vstack(parts).astype(float)))
            if not number:
                print(f"\n| Setting | {' | '.join(row.index)} |\n|---|{'--:|' * len(row)}")
            cells = (f"{value:.{1 if '%' in key else 3}f}" for key, value in row.items())
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
