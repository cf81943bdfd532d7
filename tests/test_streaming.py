"""A Parquet table gives the answers that it gives in memory."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm
from outsample.files import parquet
from outsample.streaming import rows

SCALED = make_pipeline(StandardScaler(), Ridge())
PLAIN = [
    osm.LeastSquares(),
    LinearRegression(),
    osm.grid(Ridge(fit_intercept=False), alpha=[1, 1e4]),
    osm.grid(SCALED, alpha=[1, 3000]),
]
FORMULAS = [
    "y ~ 1",
    "y ~ poly(a, 3) + site * b",
    osm.grid(osm.Formula("y ~ a + site + C(c > 0)", SCALED), alpha=[1, 3000]),
]


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(parquet, "CELLS_PER_PIECE", 10_000)
    monkeypatch.setattr(rows, "CELLS_PER_CHUNK", 1)


def table(n=5500):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal([5, -3, 0], [1, 20, 0.1], (n, 3)), columns=list("abc"))
    frame["y"] = frame["a"] + frame["b"] / 9 + 100 + rng.standard_t(5, n)
    frame["site"] = np.where(np.arange(n) > n - 900, "late", rng.choice(["u", "v"], n))
    frame["w"], frame["g"] = rng.integers(0, 4, n) / 2, rng.choice(list("hgfedcba"), n)
    frame.loc[:40, "a"], frame.loc[n - 1, "y"] = np.nan, np.nan
    return frame


def both(models, frame, tmp_path, **options):
    frame.to_parquet(tmp_path / "a.parquet", row_group_size=len(frame) // 2 + 1)
    streamed, loaded = (
        osm.assess(models, X, "y", **options) for X in (tmp_path / "a.parquet", frame)
    )
    pd.testing.assert_frame_equal(
        *(each.table.drop(columns=["seconds", "route"]) for each in (streamed, loaded)),
        rtol=1e-9,
        atol=1e-11,
    )
    assert (streamed.best, streamed.scheme) == (loaded.best, loaded.scheme)
    return streamed, loaded


@pytest.mark.parametrize("cv", ["loo", 4])
@pytest.mark.parametrize(
    "roles", [{}, {"sample_weight": "w", "convention": "r"}, {"groups": "g", "loss": "absolute"}]
)
@pytest.mark.parametrize("models", [PLAIN, FORMULAS])
def test_every_column_agrees(models, roles, cv, tmp_path):
    unused = {"w", "g", *["site"] * (models is PLAIN)} - set(roles.values())
    frame = table().drop(columns=list(unused))
    streamed, loaded = both(models, frame, tmp_path, cv=cv, **roles)
    pair, new = streamed.table.index[[1, -1]], frame.dropna().tail(9)
    assert streamed.versus(*pair).se == pytest.approx(loaded.versus(*pair).se, rel=1e-9)
    assert streamed.expected_error.high == pytest.approx(loaded.expected_error.high, rel=2e-3)
    assert streamed.checks[0] == loaded.checks[0]
    assert_allclose(streamed.predict(new), loaded.predict(new), rtol=1e-10)


@pytest.mark.parametrize("cv", ["loo", 3])
def test_dependent_columns_an_offset_and_a_row_of_leverage_one(cv, tmp_path):
    frame = table(300)[["a", "b", "y"]].assign(twin=lambda f: f["a"] * 2, alone=0.0, one=1)
    frame["b"] += 1e6
    frame.loc[77, "alone"] = 1
    streamed, _ = both([osm.LeastSquares(), Ridge(5), SCALED], frame, tmp_path, cv=cv)
    assert "row 77" in streamed.checks[1].message


def test_automatic_grids_agree(tmp_path):
    streamed, _ = both(osm.grid(SCALED), table()[["a", "b", "y"]], tmp_path, cv=3)
    assert streamed.to_html().count("<img") == 4


def test_the_command_streams_a_partitioned_folder(command, tmp_path):
    table().drop(columns="w").to_parquet(tmp_path / "parts", partition_cols=["site"])
    arguments = ["--target", "y", "--groups", "g", "--models", "mean", "linear", "--format", "json"]
    streamed, loaded = (
        json.loads(command("compare", tmp_path / "parts", *arguments, how)[1])
        for how in ("--stream", "--no-stream")
    )
    assert streamed["columns"] == loaded["columns"]
    assert streamed["table"][1]["cv_error"] == pytest.approx(loaded["table"][1]["cv_error"], 1e-9)


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (Lasso(), {}, "cannot be streamed"),
        ("y ~ bs(a, df=5)", {}, "learns knots"),
        ("y ~ g", {"groups": "site", "cv": osm.holdout()}, "number of folds"),
        ("y ~ C(a > 6.9)", {}, "occurs in only one row"),
        (
            "y ~ a",
            {"missing": "raise"},
            "missing in y and a, in 42 of 99|missing in a and y, in 42 of 99",
        ),
        ("y ~ a", {"groups": [1]}, "name of a column"),
    ],
)
def test_what_cannot_be_streamed_is_refused(models, options, message, tmp_path):
    frame = table(99)
    frame.assign(a=frame["a"].clip(upper=6).mask(frame.index == 50, 7)).to_parquet(
        tmp_path / "a.pq"
    )
    with pytest.raises(osm.InputError, match=message):
        osm.assess(models, tmp_path / "a.pq", "y", **options)
