import pickle

import formulaic
import numpy as np
import pandas as pd
import pytest
from oracle import least_squares
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm
from outsample.models.design import FormulaDesign


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(1, 9, 36), "b b": rng.normal(size=36)})
    frame["tied"] = np.round(frame["a"] * 2 + frame["b b"])
    frame["g"] = rng.permutation(np.repeat(["u", "v", "w"], [8, 10, 18]))
    frame["y"] = 9 + np.sin(frame["a"]) + frame["b b"] * (frame["g"] == "u") + rng.normal(size=36)
    return frame


def by_formulaic(right_side, frame, folds):
    predictions = np.empty(len(frame))
    for fold in np.unique(folds):
        train, test = frame[folds != fold], frame[folds == fold]
        design = formulaic.model_matrix(right_side, train, context={})
        new = design.model_spec.get_model_matrix(test).to_numpy(float)
        predictions[folds == fold] = least_squares(
            design.to_numpy(float), train["y"].to_numpy(), np.ones(len(train)), new, intercept=False
        )
    return predictions


@pytest.mark.parametrize("cv", ["loo", 3])
@pytest.mark.parametrize(
    ("right_side", "has_cheap_loo"),
    [
        ("1", True),
        ("a - 1", True),
        ("0 + g + a", True),
        ("np.log(a) + `b b` * g + I(a**2)", True),
        ("C(g, contr.sum) + C(a > 4)", True),
        ("poly(a, 3) * g + center(`b b`)", True),
        ("center(a):`b b`", False),
        ("I(scale(a)**2)", False),
        ("I(a - a.mean()) + g", False),
        ("bs(a, df=6) + g", True),
        ("bs(tied, df=4, degree=2) + bs(`b b`, knots=[0])", True),
        ("cr(tied, df=4) + cr(np.log(a), df=3)", True),
    ],
)
def test_formulas_equal_refitting(frame, right_side, has_cheap_loo, cv):
    result = osm.assess(f"y ~ {right_side}", frame, cv=cv)
    assert result.table["route"].iloc[0] == "linear"
    held_out = result.predictions()
    extending = right_side.replace("df=6", "df=6, extrapolation='extend'")
    for setting in ("degree=2", "knots=[0]"):
        extending = extending.replace(setting, f"{setting}, extrapolation='extend'")
    expected = by_formulaic(extending, frame, held_out["fold"].to_numpy())
    np.testing.assert_allclose(held_out["predicted"], expected, rtol=1e-8)
    assert (osm.assess(f"y ~ {right_side}", frame).scheme == "leave-one-out") == has_cheap_loo


@pytest.mark.parametrize("term", ["g", "C(g)", "C(g, contr.sum)", "C(g, contr.helmert)", "0 + g"])
@pytest.mark.parametrize("rare", ["a first", "z last"])
@pytest.mark.parametrize("route", ["auto", "refit"])
def test_an_unseen_level_takes_the_mean_effect_under_any_coding(frame, term, rare, route):
    rest = frame.iloc[1:]
    frame.loc[0, "g"] = rare
    result = osm.assess(f"y ~ {term} + a", frame, cv=[(range(1, 36), [0])], route=route)
    others = osm.Formula("y ~ g + a").fit(rest).predict(rest.assign(a=frame.loc[0, "a"]))
    assert result.predictions()["predicted"][0] == pytest.approx(others.mean())
    (message,) = (check.message for check in result.checks if check.code == "unseen_level")
    assert f"is {rare!r})" in message


def test_a_penalised_formula_with_a_rare_baseline_equals_its_refits(frame):
    frame.loc[3, "g"] = "a"
    model = osm.grid(
        osm.Formula("y ~ g + a", make_pipeline(StandardScaler(), Ridge())), alpha=[1, 9]
    )
    fast, slow = (osm.assess(model, frame, cv="loo", route=route) for route in ("auto", "refit"))
    np.testing.assert_allclose(fast.table["cv_error"], slow.table["cv_error"], rtol=1e-9)


@pytest.mark.parametrize("dtype", ["category", "object", "string"])
def test_every_dtype_of_text_gives_the_same_fit(frame, dtype):
    frame.loc[0, "g"] = "rare"
    expected = osm.assess("y ~ g", frame).table["cv_error"]
    np.testing.assert_allclose(
        osm.assess("y ~ g", frame.astype({"g": dtype})).table["cv_error"], expected
    )


def test_powers_of_integers_do_not_overflow(frame):
    frame["n"] = np.round(frame["a"] * 1000).astype("int32")
    tables = [osm.assess("y ~ I(n**6)", f).table for f in (frame, frame.astype({"n": float}))]
    assert tables[0]["cv_error"].iloc[0] == pytest.approx(tables[1]["cv_error"].iloc[0])


def test_a_transformed_response_is_shared_and_never_a_feature(frame):
    numbers = frame.drop(columns="g")
    result = osm.assess(["log(y) ~ .", osm.LeastSquares()], numbers)
    np.testing.assert_allclose(result.predictions()["observed"], np.log(frame["y"]))
    assert list(result.table["df"]) == [4, 4]


def test_the_chosen_formula_pickles_and_predicts_new_rows(frame):
    model = osm.assess("y ~ bs(a, df=4) + C(g)", frame).best_estimator
    new = pd.DataFrame({"g": ["v", "u"], "a": [0.5, 3.0]})
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(new), model.predict(new)
    )
    with pytest.warns(UserWarning, match="training lacked: 'new'"):
        assert np.isfinite(model.predict(new.assign(g="new"))).all()


def test_a_formula_may_name_the_columns_of_an_array(frame):
    X = frame[["a", "tied"]].to_numpy()
    table = osm.assess(["y ~ x0 + x1", osm.LeastSquares()], X, frame["y"]).table
    assert table["cv_error"].iloc[0] == pytest.approx(table["cv_error"].iloc[1])


@pytest.mark.parametrize(
    ("models", "options", "message"),
    [
        (["y ~ a", "log(y) ~ a"], {}, "different left sides"),
        ("y ~ a + tide", {}, "'tide'.*Did you mean 'tied'"),
        ("y ~ log(tide)", {}, "Did you mean 'tied'"),
        ("y ~ (a +", {}, "cannot be read"),
        ("y + a ~ tied", {}, "one response"),
        ("y ~ a + y", {}, "Take it off the right side"),
        ("y ~ a + g", {"groups": "g"}, r"pass groups=X\['g'\]"),
        ("y ~ tied", {"y": "a"}, "y differs"),
        ("y ~ log(`b b`)", {}, r"The term log\(`b b`\) is nan"),
        ("a + tied", {}, "not a formula"),
    ],
)
def test_bad_formulas_are_explained(frame, models, options, message):
    with pytest.raises(osm.InputError, match=message):
        osm.assess(models, frame, **options)


@pytest.mark.parametrize(
    "right_side",
    [".", "g + a - 1", "kind + a * g + flag", "count + a:g + a", "C(count) + count + one + kind"],
)
def test_columns_and_their_names_are_those_of_formulaic(frame, right_side):
    frame = frame.drop(columns="y").assign(
        kind=pd.Categorical(["z", "b", "m"] * 12, ["z", "unused", "m", "b"]),
        flag=np.arange(36) % 4 == 0,
        count=np.arange(36) % 5,
        one="same",
        mixed=pd.Series([3, 1] * 18, dtype="category"),
    )
    expected = formulaic.model_matrix(right_side, frame.astype({"count": float}))
    expected = expected.drop(columns="Intercept", errors="ignore")
    design = FormulaDesign(f"~ {right_side}")
    np.testing.assert_array_equal(design.fit_transform(frame), expected.to_numpy(float))
    assert list(design.get_feature_names_out()) == list(expected.columns)
    np.testing.assert_array_equal(design.transform(frame.iloc[::-7, ::-1]), expected[::-7])


def test_text_where_numbers_were_fitted_is_named(frame):
    model = osm.Formula("y ~ a + g").fit(frame)
    with pytest.raises(osm.InputError, match="'a' was fitted as numbers"):
        model.predict(frame.astype({"a": str}))


def test_a_new_level_of_a_factor_that_had_only_one_is_warned_of(frame):
    model = osm.Formula("y ~ a + one").fit(frame.assign(one="same"))
    with pytest.warns(UserWarning, match="levels that training lacked: 'other'"):
        model.predict(frame.assign(one="other"))
