from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings

from outsample.cli.app import main

settings.register_profile("quick", deadline=None, derandomize=True, max_examples=3, database=None)
settings.register_profile("long", deadline=None, max_examples=100, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def penguins_file():
    return Path(__file__).parents[1] / "examples" / "penguins.csv"


@pytest.fixture
def penguins(penguins_file):
    return pd.read_csv(penguins_file)


@pytest.fixture
def command(capsys):
    """Run the command line, and return its exit code, standard output and standard error."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main(list(map(str, arguments)))
        return stopped.value.code, *capsys.readouterr()

    return run
