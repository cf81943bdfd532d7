import h5py
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.io import loadmat, savemat
from scipy.signal import lfilter
from sklearn.base import clone
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.model_selection import KFold, LeaveOneGroupOut, LeaveOneOut, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import outsample as osm
from outsample.targets import assess

ALPHAS = [0.1, 3, 100]
RIDGE = osm.grid(Ridge(), alpha=ALPHAS)
FAMILIES = {
    "ridge": [Ridge(alpha) for alpha in ALPHAS],
    "scaled": [make_pipeline(StandardScaler(), Ridge(alpha)) for alpha in ALPHAS],
    "kernel": [KernelRidge(alpha / 10, kernel="rbf", gamma=0.05) for alpha in ALPHAS],
    "mixed": [
        LinearRegression(),
        KNeighborsRegressor(3),
        DecisionTreeRegressor(max_depth=1, random_state=0),
    ],
}


def targets(n=24, p=3, n_targets=5, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(2, 1, (n, p))
    signal = X @ rng.normal(size=(p, n_targets)) * np.linspace(0, 1, n_targets)
    return X, signal + rng.normal(5, 1, (n, n_targets))


def squares(model, X, Y, w, train, test):
    """Refit. Models that treat their outputs apart take all targets in one fit."""
    steps = [f"{name}__" for name, _ in getattr(model, "steps", [])] or [""]
    weights = {f"{s}sample_weight": w[train] for s in steps if "Neighbors" not in repr(model)}
    parts = np.split(Y, Y.shape[1], axis=1) if "Tree" in repr(model) else [Y]
    fits = [clone(model).fit(X[train], part[train], **weights) for part in parts]
    return w[test] @ (Y[test] - np.column_stack([fit.predict(X[test]) for fit in fits])) ** 2


def by_refitting(models, X, Y, w, pairs, inner_pairs):
    outer = np.array([[squares(m, X, Y, w, *pair) for m in models] for pair in pairs])
    total, best = w[np.concatenate([test for _, test in pairs])].sum(), outer.sum(0).argmin(0)
    if inner_pairs is None:
        return outer.sum(axis=0).min(axis=0) / total, best
    error = 0
    for (train, _), own in zip(pairs, outer, strict=True):
        inner = [sum(squares(m, X, Y, w, *pair) for pair in inner_pairs(train)) for m in models]
        error += own[np.argmin(inner, axis=0), np.arange(Y.shape[1])]
    return error / total, best


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("scheme", ["runs", "loo", "time"])
@pytest.mark.parametrize(("n", "p"), [(10, 2), (10, 14), (60, 2)])
@pytest.mark.parametrize("family", FAMILIES)
def test_every_target_equals_refitting(family, n, p, scheme, nested):
    if (n > 10 and scheme == "loo") or (n == 10 and scheme == "time"):
        n = 8 if scheme == "loo" else 30
    (X, Y), models = targets(n, p), FAMILIES[family] * (1 + (n == 60))
    w, runs = np.random.default_rng(1).uniform(0.5, 2, n), np.arange(n) % 4
    splitter = {"runs": LeaveOneGroupOut(), "loo": LeaveOneOut(), "time": TimeSeriesSplit(2)}[
        scheme
    ]
    groups = runs if scheme == "runs" else None

    def pairs(rows):
        split = splitter.split(rows, groups=None if groups is None else groups[rows])
        return [(rows[train], rows[test]) for train, test in split]

    cv = "auto" if scheme == "runs" else splitter
    result = osm.assess_targets(models, X, Y, cv=cv, groups=groups, sample_weight=w, nested=nested)
    error, best = by_refitting(models, X, Y, w, pairs(np.arange(n)), pairs if nested else None)
    assert_allclose(result.table["cv_error"], error, rtol=1e-8)
    names = osm.assess(models, X, Y[:, 0], cv=2).table.index.str.removesuffix(" #2")
    assert list(result.table["best"].str.removesuffix(" #2")) == list(names[best])


@pytest.mark.parametrize("p", [4, 300])
def test_many_targets_take_other_forms_of_the_same_sums(p):
    (X, Y), w, rows = targets(200, p, 700), np.linspace(1, 2, 200), np.arange(200)
    models, pairs = [Ridge(alpha) for alpha in (1, 10, 30, 100, 1e3, 1e4)], list(KFold(4).split(X))

    def inner_pairs(train):
        others = [test for _, test in pairs if test[0] in train]
        return [(np.setdiff1d(train, test), test) for test in others]

    table = osm.assess_targets(models, X, Y, cv=rows // 50, sample_weight=w).table
    assert_allclose(table["cv_error"], by_refitting(models, X, Y, w, pairs, inner_pairs)[0])


def test_one_target_agrees_with_assess_even_with_a_level_seen_once():
    X, Y = targets()
    frame = pd.DataFrame({"x": X[:, 0], "g": ["rare", *"ab" * 11, "a"], "u": Y[:, 0], "v": Y[:, 4]})
    frame.loc[3, "x"] = np.nan
    row = osm.assess_targets("~ x + g", frame, ["u", "v"], cv="loo").table.loc["v"]
    expected = osm.assess("v ~ x + g", frame).table.iloc[0]
    assert_allclose(
        row[["cv_error", "cv_r2"]].astype(float), expected[["cv_error", "cv_r2"]].astype(float)
    )


def test_autocorrelated_noise_scores_no_better_than_zero_when_runs_are_left_out():
    noise = lfilter([1], [1, -0.9], np.random.default_rng(0).normal(size=(240, 340)), axis=0)
    X, Y, models = noise[:, :40], noise[:, 40:], osm.grid(Ridge())
    by_runs = osm.assess_targets(models, X, Y, groups=np.arange(240) // 40).table["cv_r2"]
    assert by_runs.mean() <= 0 < 0.3 < osm.assess_targets(models, X, Y).table["cv_r2"].mean()


def test_bad_targets_are_marked_and_blocks_change_nothing(tmp_path, monkeypatch):
    X, Y = targets(n_targets=7)
    Y = Y.astype(np.float32)
    Y[:, 0], Y[2, 3], Y[5, 4] = 7, np.nan, np.inf
    whole = osm.assess_targets(RIDGE, X, Y)
    assert list(whole.table["status"][[0, 1, 3, 4]]) == ["constant", "ok", *["incomplete"] * 2]
    assert whole.edge_share == whole.table.query("status == 'ok'")["alpha"].isin([0.1, 100]).mean()
    monkeypatch.setattr(assess, "CELLS_PER_BLOCK", 500)
    with h5py.File(tmp_path / "a.h5", "w") as file:
        blocked = osm.assess_targets(RIDGE, X, file.create_dataset("Y", data=Y))
        pd.testing.assert_frame_equal(blocked.table, whole.table)
        assert_allclose(blocked.predict(X), whole.predict(X), rtol=1e-6)


@pytest.mark.parametrize("model", [Ridge(), Lasso(tol=1e-12, max_iter=10**6), KernelRidge()])
@pytest.mark.parametrize("p", [3, 30])
def test_coefficients_are_those_of_the_chosen_fit(model, p):
    X, Y = targets(p=p)
    result = osm.assess_targets(osm.grid(model, alpha=[0.1, 0.5, 100]), X, Y, cv=3)
    slopes, intercepts = result.coefficients()
    for target, alpha in enumerate(result.table["alpha"]):
        fit = clone(model).set_params(alpha=alpha).fit(X, Y[:, target])
        assert_allclose((X + 1) @ slopes[:, target] + intercepts[target], fit.predict(X + 1))


def test_the_ceiling_is_the_share_of_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 1))
    repeats = X * [1, 2, 0] + rng.normal(size=(3, 4000, 3))
    repeats[:, :, 2] -= repeats[:, :, 2].mean(axis=0)
    single = osm.assess_targets(Ridge(), X, repeats[0], repeats=repeats).table
    averaged = osm.assess_targets(Ridge(), X, repeats.mean(axis=0), repeats=list(repeats)).table
    labels = np.tile(np.arange(4000), 3)
    stacked = osm.assess_targets(Ridge(), X[labels], np.vstack(repeats), repeats=labels).table
    assert_allclose(single["ceiling"], [0.5, 0.8, 0], atol=0.02)
    assert_allclose(stacked["ceiling"], single["ceiling"])
    assert_allclose(averaged["ceiling"], [3 / 4, 12 / 13, 0], atol=0.02)
    assert_allclose(single["r2_of_ceiling"], [1, 1, np.nan], atol=0.04)


@pytest.mark.parametrize("version", ["5", "7.3"])
def test_the_command_reads_and_writes_matlab_files(version, command, tmp_path):
    X, Y = targets()
    arrays = {"X": X, "Y": Y, "run": np.arange(24.0)[:, None] // 6}
    if version == "5":
        savemat(tmp_path / "a.mat", arrays)
    else:
        with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
            for name, array in arrays.items():
                file.create_dataset(name, data=array.T).attrs["MATLAB_class"] = np.bytes_("double")
    arguments = ["targets", tmp_path / "a.mat", "--groups", "run", "--models", "ridge:0.1,3,100"]
    _, output, _ = command(*arguments, "--out", tmp_path / "b.mat", "--coefficients")
    command(*arguments, "--out", tmp_path / "b.npz", "--report", tmp_path / "b.html")
    command(*arguments, "--out", tmp_path / "b.csv")
    expected = osm.assess_targets(FAMILIES["scaled"], X, Y, groups=arrays["run"]).table["cv_r2"]
    saved = loadmat(tmp_path / "b.mat")
    assert "leave-one-group-out" in output
    assert saved["coefficients"].shape == (3, 5)
    for table in (saved, np.load(tmp_path / "b.npz"), pd.read_csv(tmp_path / "b.csv")):
        assert_allclose(np.ravel(table["cv_r2"]), expected)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, Y: osm.assess_targets(RIDGE, X, Y.T), "Transpose it"),
        (lambda X, Y: osm.assess_targets(RIDGE, X, Y, repeats=range(24)), "no label twice"),
        (lambda X, Y: osm.assess_targets(RIDGE, X, Y, repeats=Y), "one label per row"),
        (lambda X, Y: osm.assess_targets(Ridge(-1), X, Y, cv=KFold(2)), "No model could be fitted"),
        (lambda X, Y: osm.assess_targets(osm.KNearest(), X, Y).coefficients(), "no slope"),
        (lambda X, Y: osm.assess_targets(RIDGE, X, Y).save("a.txt"), "must end in"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(osm.InputError, match=message):
        call(*targets())
