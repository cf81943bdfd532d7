"""The manual's examples run, its links lead somewhere, and it names the whole interface."""

import re
import shlex
import shutil
from pathlib import Path

import matplotlib
import pytest
import typer

import outsample as osm
from outsample.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page(page, command, tmp_path, monkeypatch):
    text, names, output = page.read_text(encoding="utf-8"), {}, ""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    for language, code in re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if language == "python":
            exec(code, names)
        elif language == "sh":
            for line in re.findall(
                r"^(?:python run.py )?outsample (.*)", code.replace("\\\n", ""), re.M
            ):
                status, output, error = command(*shlex.split(line))
                assert status == 0, error
        elif language == "console":  # what the last command printed, perhaps abridged
            assert set(code.splitlines()) - {"..."} <= set(output.splitlines())
    for target in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / target).exists()


def test_every_public_name_and_option_is_documented():
    api, manual = ((ROOT / "docs" / name).read_text() for name in ("api.md", "command-line.md"))
    assert [name for name in osm.__all__ if not re.search(rf"`{name}\b", api)] == []
    commands = typer.main.get_command(app).commands.values()
    options = {o for each in commands for p in each.params for o in p.opts if o.startswith("--")}
    assert [option for option in options if f"`{option}" not in manual] == []
