import json

import pytest
from oracle import regression
from rich.cells import cell_len
from sklearn.linear_model import Ridge
from sklearn.svm import SVR

import outsample as osm

X, y = regression(0, 40)


@pytest.mark.parametrize("scale", [1e-9, 1e-3, 1, 1e3, 1e9])
def test_the_text_fits_100_columns_and_ends_with_the_choice(scale):
    models = {
        "a very long name " * 8: SVR(),
        "名前" * 9: Ridge(),
        "poly": osm.grid(osm.Polynomial()),
    }
    result = osm.assess(models, X, scale * y, convention="r")
    text = str(result)
    assert max(map(cell_len, text.splitlines())) <= 100
    assert "10-fold cross-validation" in text
    assert text.split("\n\n")[-1].startswith(f"Choose {result.best.split()[0]}")


def test_a_long_grid_is_thinned_but_keeps_the_choice_and_the_minimum():
    result = osm.assess(osm.grid(Ridge(), alpha=[1.3**power for power in range(50)]), X, y)
    text = str(result)
    assert f"* {result.best} " in text
    assert f"< {result.select('min').best} " in text
    assert "more candidates" in text


def test_names_cannot_drive_the_terminal():
    text = str(osm.assess({"\x1b[31mred\nline": Ridge()}, X, y))
    assert "\x1b" not in text
    assert r"\x1b[31mred\nline" in text


def test_json_is_strict_and_has_the_same_facts():
    result = osm.assess({"svr": SVR(), "ridge": Ridge()}, X, y)
    facts = json.loads(result.to_json(), parse_constant=pytest.fail)
    assert (facts["n_rows"], facts["best"]) == (40, result.best)
    assert facts["table"][0]["df"] is None
    assert [row["cv_error"] for row in facts["table"]] == list(result.table["cv_error"])
