import io
import json
import subprocess
import sys

import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import outsample as osm
from outsample.cli.catalogue import FAMILIES
from outsample.simulation.gallery import SCENARIOS

TARGET = ("--target", "body_mass_g")


@pytest.fixture
def compare(command, penguins_file):
    return lambda *arguments, file=penguins_file: command("compare", file, *arguments)


def test_the_main_job_runs_as_a_process(penguins_file):
    command = [sys.executable, "-m", "outsample", "compare", penguins_file, *TARGET]
    output = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    assert "333 rows" in output
    assert output.split("\n\n")[-1].startswith("Choose ")


def test_help_imports_no_numerical_library():
    code = "import sys, outsample.cli.app; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_options_give_the_same_numbers_as_the_call(compare, penguins):
    features = ["flipper_length_mm", "bill_depth_mm"]
    _, output, _ = compare(
        *TARGET, "--features", *features, "--models", "poly:1-2", "ridge:0.5,20",
        "--cv", "3", "--groups", "island", "--weights", "year", "--format", "json",
    )  # fmt: skip
    models = [
        osm.grid(osm.Polynomial(), degree=[1, 2]),
        osm.grid(make_pipeline(StandardScaler(), Ridge()), alpha=[0.5, 20]),
    ]
    expected = osm.assess(
        models, penguins[features], penguins["body_mass_g"],
        cv=3, groups=penguins["island"], sample_weight=penguins["year"],
    )  # fmt: skip
    table = pd.DataFrame(json.loads(output)["table"])
    assert list(table["name"]) == [
        "poly(degree=1)",
        "poly(degree=2)",
        "ridge(alpha=0.5)",
        "ridge(alpha=20)",
    ]
    assert list(table["cv_error"]) == pytest.approx(list(expected.table["cv_error"]))


@pytest.mark.parametrize(
    ("cv", "scheme"),
    [
        ("loo", "leave-one-out"),
        ("2x3", "6 splits"),
        ("0.25", "holdout"),
        ("time", "TimeSeries"),
        ("year", "3 given folds"),
    ],
)
def test_every_scheme(compare, cv, scheme):
    code, output, _ = compare("--models", "log(body_mass_g) ~ sex", "linear", "--cv", cv)
    assert code == 0
    assert scheme in output.splitlines()[0]


def test_every_short_name_runs_without_values(compare):
    names = [name for name in FAMILIES if name not in ("forest", "boost")]
    code, output, _ = compare(
        *TARGET, "--features", "bill_length_mm", "--models", *names, "--cv", "3", "--format", "json"
    )
    table = pd.DataFrame(json.loads(output)["table"])
    assert code == 0
    assert table["cv_error"].notna().all()
    assert "refit" not in set(table["route"])


def test_csv_is_data_and_its_text_stays_text(compare, penguins, tmp_path):
    penguins.rename(columns={"sex": "=1+1", "island": "`x` [red]"}).to_csv(
        tmp_path / "a.csv", index=False
    )
    _, output, remarks = compare(
        *TARGET,
        "--models",
        "linear",
        "+body_mass_g ~ `=1+1`",
        "--format",
        "csv",
        file=tmp_path / "a.csv",
    )
    table = pd.read_csv(io.StringIO(output))
    assert list(table["name"]) == ["linear", "'+body_mass_g ~ `=1+1`"]
    assert list(table["df"]) == [10, 2]
    assert "11 of 344 rows left out" in remarks


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--target", "body_mass"], "Did you mean 'body_mass_g'?"),
        ([], "--target"),
        ([*TARGET, "--groups", "isle"], "--groups 'isle' is not in the file"),
        ([*TARGET, "--select", "best"], "'best' is not one of"),
        ([*TARGET, "--models", "absent:model"], "No module named 'absent'"),
        ([*TARGET, "--report", "absent/a.html"], "Cannot write"),
        ([*TARGET, "--models", "rigde"], "Did you mean 'ridge'?"),
        ([*TARGET, "--models", "poly:6-1"], "'6-1' is not a number or a rising range"),
        ([*TARGET, "--models", "linear:2"], "takes no values"),
        ([*TARGET, "--models", "year ~ sex"], "y differs"),
        ([*TARGET, "--cv", "999"], "--cv 999 cannot be made from 333 rows"),
        ([*TARGET, "--cv", "often"], "--cv 'often' is not known"),
    ],
)
def test_errors_are_one_line(compare, arguments, message):
    code, output, error = compare(*arguments)
    assert (code, output, error.count("\n")) == (2, "", 1)
    assert message in error


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "No such file"),
        ("", "Cannot read"),
        ("x;y\n1.234;2\n2.500;3\n", "--decimal"),
        ("1.5,2\n4,5.1\n", "looks like data"),
        ("x,y\n1,2\n4,5,6\n3,3\n", "line 3 has more cells"),
        ("x,y\n1,2\n2,3\n3,5\noops,4\n", "Column 'x' holds numbers, but line 5 has 'oops'"),
    ],
)
def test_unusable_files_are_explained(compare, tmp_path, content, message):
    if content is not None:
        (tmp_path / "a.csv").write_text(content)
    code, _, error = compare("--target", "y", file=tmp_path / "a.csv")
    assert code == 2
    assert message in error


@pytest.mark.parametrize(
    ("arguments", "heading"),
    [
        (["--target", "sex"], "sex (2 classes: female and male): 333 rows, Brier score"),
        (["--target", "island", "--loss", "zero_one", "--cv", "3"], "(3 classes"),
        (["--target", "year", "--loss", "deviance", "--models", "knn"], "(3 classes: 2007"),
        ([*TARGET, "--loss", "poisson", "--cv", "3"], "Poisson deviance"),
    ],
)
def test_the_kind_of_target_picks_the_models(compare, arguments, heading):
    code, output, _ = compare(*arguments)
    assert code == 0
    assert heading in output.splitlines()[0]


def test_a_test_file_scores_fits_to_all_training_rows(compare, penguins, tmp_path):
    train, test = penguins.dropna()[::2], penguins[1::2]
    train.to_csv(tmp_path / "train.csv", index=False)
    test.iloc[:, ::-1].rename(columns=str.upper).to_excel(tmp_path / "test.xlsx", index=False)
    _, output, _ = compare(
        *TARGET, "--models", "linear", "--test", tmp_path / "test.xlsx", "--format", "json",
        file=tmp_path / "train.csv",
    )  # fmt: skip
    errors = osm.Formula("body_mass_g ~ .").fit(train).predict(test.dropna())
    expected = ((errors - test.dropna()["body_mass_g"]) ** 2).mean()
    assert json.loads(output)["table"][0]["test_error"] == pytest.approx(expected)


def test_new_rows_are_predicted_in_place(compare, penguins, tmp_path):
    new = penguins.head(5).drop(columns="sex").assign(note="=1+1")
    new.to_csv(tmp_path / "new.csv", index=False)
    arguments = ["--target", "sex", "--models", "logistic", "--predict", tmp_path / "new.csv"]
    _, output, messages = compare(*arguments)
    rows = pd.read_csv(io.StringIO(output))
    assert rows["predicted"].fillna("").tolist() == ["male", "female", "female", "", "female"]
    assert set(rows["note"]) == {"'=1+1"}
    assert "No prediction for 1 row" in messages
    compare(*arguments, "--predictions", tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == output


def test_held_out_predictions_name_the_lines_of_the_file(compare, penguins, tmp_path):
    compare(*TARGET, "--models", "linear", "--predictions", tmp_path / "out.csv")
    rows = pd.read_csv(tmp_path / "out.csv")
    assert list(rows["observed"]) == list(penguins["body_mass_g"][rows["file_row"] - 2])


def test_no_output_replaces_an_input(compare, penguins_file, tmp_path):
    (tmp_path / "a.csv").write_bytes(penguins_file.read_bytes())
    (tmp_path / "link.html").symlink_to(tmp_path / "a.csv")
    code, _, error = compare(*TARGET, "--report", tmp_path / "link.html", file=tmp_path / "a.csv")
    assert (code, "already an input" in error) == (2, True)
    assert (tmp_path / "a.csv").read_bytes() == penguins_file.read_bytes()


def test_the_users_own_estimator(compare, tmp_path, monkeypatch):
    (tmp_path / "my_models.py").write_text("from sklearn.svm import SVC\nmine = SVC(C=3)\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    models = ["my_models:mine", "sklearn.tree:DecisionTreeClassifier", "mean"]
    code, output, _ = compare("--target", "year", "--models", *models, "--cv", "2")
    assert code == 0
    assert "3 classes" in output
    assert "failed" not in output


def test_score_sets_r2_against_the_squared_correlation(command, tmp_path):
    (tmp_path / "a.csv").write_text("y,double,off\n1,2,2\n2,4,3\n3,6,4\n4,,5\n")
    _, output, _ = command(
        "score", tmp_path / "a.csv", "--observed", "Y", "--predicted", "double", "off",
        "--format", "json", "--report", tmp_path / "a.html",
    )  # fmt: skip
    table = pd.DataFrame(json.loads(output)["table"])[["r2", "correlation2", "gain", "offset"]]
    assert table.to_numpy().ravel() == pytest.approx([-6, 1, 0.5, 0, -0.5, 1, 1, -1])


@pytest.mark.parametrize("name", SCENARIOS)
def test_each_ready_scenario_has_its_figure(command, name, tmp_path):
    code, output, _ = command("simulate", name, "--sets", 4, "--report", tmp_path / "a.html")
    assert (code, max(map(len, output.splitlines())) <= 100) == (0, True)
    assert "<img" in (tmp_path / "a.html").read_text()


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--models", "linear"], "line 7 (g is 'row 1')"),
        (["--weights", "row 2"], "--weights is -1 in line 4"),
        (
            ["--cv", "99"],
            "--cv 99 cannot be made from 12 rows. Ask for 2 to 12 folds, or pass --cv loo.",
        ),
    ],
)
def test_messages_name_the_files_lines_and_the_commands_options(command, tmp_path, options, told):
    rows = [
        f"{i % 5},{'row 1' if i == 4 else 'ab'[i % 2]},{1 - 2 * (i == 1)},{i}" for i in range(12)
    ]
    (file := tmp_path / "rows.csv").write_text("\n".join(["x,g,row 2,y", rows[0], "", *rows[1:]]))
    _, output, error = command("compare", file, "--target", "y", "--features", "x", "g", *options)
    assert told in " ".join((output + error).split())
