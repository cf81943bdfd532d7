"""``python -m outsample``."""

from outsample.cli.app import run

run()
