"""``python -m outsample``."""

from outsample.cli.app import main

main()
