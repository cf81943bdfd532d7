"""The arguments of `assess` and its result, as a user meets them."""

import copy
import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from oracle import regression
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import HuberRegressor, LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

import outsample as osm

X, y = regression(0, 40)
FRAME = pd.DataFrame(X, columns=["age", "dose", "mass"]).assign(y=y)


def messages(result, code):
    return [check.message for check in result.checks if check.code == code]


def test_the_table_has_the_documented_columns_and_the_order_given():
    models = {"tree": DecisionTreeRegressor(), "ridge": osm.grid(Ridge(), alpha=[10, 0.5])}
    table = osm.assess(models, X, y).table
    assert list(table.index) == ["tree", "ridge(alpha=10)", "ridge(alpha=0.5)"]
    assert " ".join(table) == (
        "df train_error r2 cp aic bic gcv loo cv_error cv_se cv_low cv_high cv_r2 diff diff_se "
        "route seconds"
    )
    assert (table["cv_low"] < table["cv_error"]).all()
    assert (table["cv_error"] < table["cv_high"]).all()


def test_unnamed_models_get_distinct_readable_names():
    scaled = make_pipeline(StandardScaler(), Ridge())
    models = [Ridge(2), Ridge(2), "y ~ age", osm.grid(scaled, alpha=[1.00001, 1.00002])]
    assert list(osm.assess([*models, osm.Formula("y ~ age", Ridge())], FRAME).table.index) == [
        "Ridge(alpha=2)",
        "Ridge(alpha=2) #2",
        "y ~ age",
        "StandardScaler + Ridge(alpha=1.00001)",
        "StandardScaler + Ridge(alpha=1.00002)",
        "y ~ age | Ridge",
    ]


def test_a_grid_may_replace_a_step():
    model = osm.grid(
        make_pipeline(StandardScaler(), Ridge()),
        standardscaler=["passthrough"],
        ridge=[Ridge(4), SVR()],
    )
    table = osm.assess([model, Ridge(4), SVR()], X, y).table
    np.testing.assert_allclose(table["cv_error"][:2], table["cv_error"][2:])


@pytest.mark.parametrize(
    "frame", [FRAME, pl.DataFrame(FRAME.to_dict("list")), FRAME.convert_dtypes()]
)
def test_frames_with_named_columns_equal_arrays(frame):
    expected = osm.assess(Ridge(), X[:, :2], y, sample_weight=np.abs(X[:, 2])).table["cv_error"]
    positive = (
        frame.with_columns(pl.col("mass").abs())
        if hasattr(frame, "lazy")
        else frame.assign(mass=frame["mass"].abs())
    )
    np.testing.assert_allclose(
        osm.assess(Ridge(), positive, "y", sample_weight="mass").table["cv_error"], expected
    )


def test_criteria_follow_their_definitions():
    weights = np.linspace(1, 3, 40)
    result = osm.assess(osm.grid(osm.Polynomial(), degree=[1, 2, 9]), X, y, sample_weight=weights)
    table, n = result.table, 40
    error, df = table["train_error"], table["df"]
    assert result.sigma2_source == "Polynomial(degree=2)"  # degree 9 has more than n / 2 df
    assert result.sigma2 == pytest.approx(n * error.iloc[1] / (n - 7))
    np.testing.assert_allclose(table["cp"], error + 2 * df * result.sigma2 / n)
    np.testing.assert_allclose(table["aic"], table["cp"] / result.sigma2)
    np.testing.assert_allclose(table["bic"], n * error / result.sigma2 + df * np.log(n))
    np.testing.assert_allclose(table["gcv"], error / (1 - df / n) ** 2)
    variance = np.cov(y, aweights=weights, ddof=0)
    np.testing.assert_allclose(
        table[["r2", "cv_r2"]], 1 - table[["train_error", "cv_error"]] / variance
    )


@pytest.mark.parametrize("convention", ["esl", "r"])
def test_rows_of_weight_zero_count_for_nothing(convention):
    weights = np.where(np.arange(40) < 30, np.linspace(1, 3, 40), 0)
    with_zeros, without = (
        osm.assess(Ridge(), X[:n], y[:n], sample_weight=weights[:n], convention=convention).table
        for n in (40, 30)
    )
    np.testing.assert_allclose(with_zeros.loc[:, :"diff_se"], without.loc[:, :"diff_se"])


def test_every_rule_chooses_by_its_column_without_refitting():
    result = osm.assess(osm.grid(osm.Polynomial(), degree=range(7)), X[:, 0], y)
    for rule, column in [
        ("min", "cv_error"),
        *((name, name) for name in ("cp", "aic", "bic", "gcv")),
    ]:
        assert result.select(rule).best == result.table[column].idxmin()
    assert result.rule == "one_se"


def test_one_se_takes_the_simplest_of_exact_fits():
    x = np.linspace(-2, 3, 30)
    result = osm.assess(osm.grid(osm.Polynomial(), degree=range(6, 0, -1)), x, 1 + x - 2 * x**2)
    assert result.best == "Polynomial(degree=2)"


def test_a_rule_whose_column_is_blank_is_refused():
    with pytest.raises(osm.InputError, match=r"select='aic'.*df is not known"):
        osm.assess(SVR(), X, y, select="aic")


@pytest.mark.parametrize(
    "loss", ["absolute", lambda observed, predicted: abs(observed - predicted)]
)
def test_other_losses(loss):
    result = osm.assess(Ridge(), X, y, loss=loss)
    held_out, row = result.predictions(), result.table.iloc[0]
    assert row["cv_error"] == pytest.approx(
        (held_out["observed"] - held_out["predicted"]).abs().mean()
    )
    assert row["cv_r2"] == pytest.approx(osm.assess(Ridge(), X, y).table["cv_r2"].iloc[0])
    assert np.isnan(row["cp"])


def test_auto_takes_leave_one_out_only_where_it_is_cheap():
    assert osm.assess(Ridge(), X, y, route="refit").scheme == "leave-one-out"
    assert osm.assess([Ridge(), SVR()], X, y).scheme == "10-fold cross-validation"
    assert osm.assess(SVR(), X, y, groups=np.arange(40) % 4).predictions()["fold"].max() == 3


def test_brute_force_gives_the_same_table():
    models = [osm.grid(make_pipeline(StandardScaler(), Ridge()), alpha=[1, 9]), "y ~ age + dose"]
    fast, slow = (osm.assess(models, FRAME, cv=5, route=route).table for route in ("auto", "refit"))
    np.testing.assert_allclose(fast.loc[:, :"diff_se"], slow.loc[:, :"diff_se"], rtol=1e-8)
    assert set(slow["route"]) == {"refit"}


def test_unseeded_models_give_the_same_answer_for_any_n_jobs():
    models = [RandomForestRegressor(3), make_pipeline(StandardScaler(), RandomForestRegressor(2))]
    one, two = (osm.assess(models, X, y, cv=3, n_jobs=n_jobs).table for n_jobs in (1, 2))
    pd.testing.assert_frame_equal(one.drop(columns="seconds"), two.drop(columns="seconds"))


def test_a_failing_candidate_is_reported_and_spares_the_others():
    models = {"bad": Ridge(-1), "late": KNeighborsRegressor(35), "good": Ridge()}
    result = osm.assess(models, X, y, cv=4)
    assert result.best == "good"
    assert result.table["cv_error"].isna().tolist() == [True, True, False]
    bad, late = messages(result, "failed")
    assert "'alpha' parameter" in bad
    assert "late: failed in fold 0" in late


def test_warnings_from_refits_become_one_check():
    (message,) = messages(osm.assess(HuberRegressor(max_iter=1), X, y, cv=3), "warning")
    assert "ConvergenceWarning" in message


def test_weights_that_a_model_cannot_take_are_reported():
    result = osm.assess(KNeighborsRegressor(), X, y, cv=4, sample_weight=np.arange(40.0))
    assert len(messages(result, "weights_not_used")) == 1
    losses = result.predictions()["loss"]
    assert result.table["cv_error"].iloc[0] == pytest.approx(np.average(losses, weights=range(40)))


def test_weights_reach_pipelines_while_metadata_routing_is_on():
    model, options = make_pipeline(StandardScaler(), Ridge()), {"cv": 3, "sample_weight": y**2}
    with config_context(enable_metadata_routing=True):
        slow = osm.assess(model, X, y, route="refit", **options).table["cv_error"]
    np.testing.assert_allclose(slow, osm.assess(model, X, y, **options).table["cv_error"])


@pytest.mark.parametrize("route", ["auto", "refit"])
def test_the_callers_objects_are_never_changed(route):
    features, response = X.copy(), y.copy()
    models = [make_pipeline(StandardScaler(copy=False), SVR()), LinearRegression(copy_X=False)]
    before = pickle.dumps(models)
    result = osm.assess(models, features, response, cv=3, route=route)
    assert result.best_estimator is not models[1]
    np.testing.assert_array_equal(np.column_stack([features, response]), FRAME)
    assert pickle.dumps(models) == before


def test_the_result_does_not_change_with_the_callers_objects():
    features, model = X.copy(), make_pipeline(Ridge(3))
    result = osm.assess(model, features, y)
    features[:], model[0].alpha = 0, 1e9
    table = result.table
    table.iloc[0, 0] = -1
    assert result.table["df"].iloc[0] > 1
    restored = pickle.loads(pickle.dumps(copy.copy(result)))
    np.testing.assert_allclose(restored.best_estimator.predict(X), Ridge(3).fit(X, y).predict(X))


def test_a_large_array_that_changed_is_noticed():
    features, response = regression(1, 30_000, 40)
    result = osm.assess(Ridge(), features, response)
    features *= 2
    with pytest.raises(osm.InputError, match="has been changed"):
        _ = result.best_estimator


@pytest.fixture
def gappy():
    frame = FRAME.copy()
    frame.loc[[3, 8], "dose"], frame.loc[5, "y"] = np.nan, np.nan
    return frame


def test_incomplete_rows_leave_for_all_candidates_alike(gappy):
    result = osm.assess(["y ~ age", "y ~ age + dose"], gappy)
    assert set(result.predictions("y ~ age")["row"]) == set(range(40)) - {3, 5, 8}
    assert messages(result, "rows_dropped") == [
        "3 of 40 rows left out for every model, for missing values in y (1) and dose (2)."
    ]
    assert json.loads(result.to_json())["n_dropped"] == 3


@pytest.mark.parametrize(
    ("model", "n_rows"),
    [
        ("y ~ age + mass", 39),
        (HistGradientBoostingRegressor(max_iter=2), 39),
        (make_pipeline(StandardScaler(), SimpleImputer(), Ridge()), 39),
        (make_pipeline(StandardScaler(), Ridge()), 37),
        (make_pipeline(make_column_transformer((StandardScaler(), ["age"])), Ridge()), 39),
        (
            make_pipeline(
                make_column_transformer((SimpleImputer(), [1]), remainder="passthrough"), Ridge()
            ),
            39,
        ),
        (
            make_pipeline(
                make_column_transformer((SimpleImputer(), [0]), remainder="passthrough"), Ridge()
            ),
            37,
        ),
    ],
)
def test_rows_stay_where_every_candidate_can_take_them(gappy, model, n_rows):
    assert osm.assess(model, gappy, "y", cv=3).n_rows == n_rows


def test_imputation_happens_inside_each_fold(gappy):
    models = [Ridge(), osm.Formula("y ~ .", Ridge())]
    result = osm.assess(models, gappy, missing="impute", cv=4)
    expected = osm.assess(make_pipeline(SimpleImputer(), Ridge()), gappy, "y", cv=4)
    np.testing.assert_allclose(result.table["cv_error"], expected.table["cv_error"].iloc[0])
    assert "dose (2)" in messages(result, "values_imputed")[0]


def test_text_columns_need_a_formula_or_an_encoder(penguins):
    encoder = make_column_transformer(
        (OneHotEncoder(), ["species", "island", "sex"]), remainder="passthrough"
    )
    models = ["body_mass_g ~ .", make_pipeline(encoder, osm.LeastSquares()), Ridge()]
    result = osm.assess(models, penguins, cv=5)
    assert result.table["cv_error"].iloc[0] == pytest.approx(result.table["cv_error"].iloc[1])
    assert "X has text or dates in 'species', 'island' and 'sex'" in messages(result, "failed")[0]


def changed(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": y[:-1]}, "y has 39 values but X has 40 rows"),
        ({"y": None}, "y is missing"),
        ({"y": X}, r"y must have one value per row; got the shape \(40, 3\)"),
        ({"y": changed(y, 4, np.inf)}, "response y is inf in row 4"),
        ({"X": changed(X, (7, 1), -np.inf)}, "Column 1 of X is -inf in row 7"),
        ({"X": FRAME.assign(dose=np.inf), "y": "y"}, "Column 'dose' of X is inf in row 0"),
        ({"X": FRAME, "y": "Mas"}, "y='Mas' is not a column of X. Did you mean 'mass'"),
        ({"X": X[:1], "y": y[:1]}, "Only 1 row"),
        ({"X": changed(X, (slice(None), 0), np.nan)}, "missing values in column 0"),
        ({"X": changed(X, (2, 1), np.nan), "missing": "raise"}, r"column 1, in 1 row \(row 2,"),
        ({"groups": "site"}, "X has no column names"),
        ({"sample_weight": changed(np.ones(40), 9, -2)}, "sample_weight is -2 in row 9"),
        ({"sample_weight": np.zeros(40)}, "sample_weight is 0"),
        ({"sample_weight": [1, 2]}, "sample_weight has 2 values"),
        ({"select": "onese"}, "select='onese'.*Did you mean 'one_se'"),
        ({"convention": "R"}, "Did you mean 'r'"),
        ({"loss": "mse"}, "loss='mse' is not known"),
        ({"loss": lambda a, b: np.mean(a - b)}, "one loss per row"),
        ({"sigma2": -1}, "sigma2=-1"),
        ({"n_jobs": 0}, "n_jobs=0"),
        ({"random_state": "a"}, "random_state='a'"),
        ({"models": []}, "models is empty"),
        ({"models": Ridge}, r"Pass Ridge\(\)"),
        ({"models": StandardScaler()}, "cannot fit and predict"),
        ({"models": osm.Polynomial(-1)}, "No model could be assessed.*degree=-1"),
    ],
)
def test_bad_input_names_the_argument_and_the_value(arguments, message):
    with pytest.raises(osm.InputError, match=message):
        osm.assess(**{"models": Ridge(), "X": X, "y": y, **arguments})


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"alpah": [1]}, "Did you mean 'alpha'"),
        ({"alpha": []}, "no values"),
        ({"alpha": range(10**6)}, "limit"),
    ],
)
def test_bad_grids_are_refused_at_once(values, message):
    with pytest.raises(osm.InputError, match=message):
        osm.grid(Ridge(), **values)


def test_new_rows_are_imputed_as_the_training_rows_were(penguins):
    dropping, imputing = (
        osm.assess("body_mass_g ~ sex", penguins, missing=missing, cv=2).predict(penguins.head(4))
        for missing in ("drop", "impute")
    )
    assert dropping["predicted"].isna().tolist() == [False, False, False, True]
    assert imputing["predicted"].notna().all()
