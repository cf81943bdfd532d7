"""Plots and the HTML report."""

import base64
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from oracle import classes, regression
from playwright.sync_api import sync_playwright
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

import outsample as osm

NAMES = ["<b>x</b>", "=1+1", "[red]", "a b", "$x^$", "größe", "_名前"]
X, y = regression(0, 60)


@pytest.fixture(scope="module")
def result():
    models = {name: Ridge(4**power) for power, name in enumerate(NAMES)}
    frame = pd.DataFrame({"$a^$": X[:, 0], "<script>alert(1)</script>": y})
    return osm.assess(models, frame, frame.columns[1])


def test_names_stay_text_in_every_rendering(result):
    html = result.to_html()
    images = "".join(base64.b64decode(m).decode() for m in re.findall('base64,([^"]+)', html))
    for name in NAMES:
        assert name in str(result)
        assert name.replace("<", "&lt;").replace(">", "&gt;") in images
    assert not re.search("<b>|<script", html + images + result._repr_html_())


def test_the_report_works_offline_on_a_phone_and_in_print(result, tmp_path):
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("needs Debian's chromium")
    result.to_html(tmp_path / "a.html")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page, fetched = browser.new_page(offline=True, viewport={"width": 360, "height": 700}), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((tmp_path / "a.html").as_uri())
        assert fetched == [(tmp_path / "a.html").as_uri()]
        assert page.inner_text(".verdict") == result.verdict
        assert [
            each.lstrip("*< ") for each in page.locator("tbody th").all_inner_texts()[1:]
        ] == NAMES[1:]
        assert page.evaluate("[...document.images].filter(each => each.naturalWidth).length") == 9
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 700, "height": 1000})
        assert page.evaluate("document.documentElement.scrollWidth") == 700


@pytest.mark.parametrize(
    "make",
    [
        lambda: osm.assess(osm.grid(LogisticRegression()), *classes(0, 60)),
        lambda: osm.assess(SVC(), X, np.arange(60) % 3),
        lambda: osm.assess(["y ~ a", "y ~ 1"], {"a": list("ab") * 30, "y": y}, cv=osm.holdout()),
        lambda: osm.assess([Ridge(), Ridge(2)], X, np.ones(60)),
        lambda: osm.assess(Ridge(), *regression(0, 4000), sample_weight=np.arange(4000) % 2),
        lambda: osm.bias_variance([Ridge(), Ridge(9)], X, y, n_boot=5),
        lambda: osm.bias_variance(SVC(), *classes(0, 60), n_boot=5),
        lambda: osm.learning_curve([Ridge(), osm.KNearest(20)], X, y),
    ],
)
def test_every_kind_of_result_has_a_report(make, tmp_path):
    result = make()
    result.save_plots(tmp_path / "a.svg")
    assert (tmp_path / "a.svg").read_text().count('id="axes_') >= 1
    assert "<table>" in result._repr_html_()
    assert '"format": 1' in result.to_json()


def test_a_plot_takes_and_returns_axes_and_draws_the_table(result):
    ax = Figure().subplots()
    assert result.plot(ax=ax) is ax
    drawn = result.table.sort_values("df")[["df", "cv_error"]]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), drawn)
    with pytest.raises(osm.InputError, match="Did you mean 'residuals'"):
        result.plot("residual")
