"""Run a command in this project's own environment, setting that up first if need be.

python run.py outsample compare examples/penguins.csv --target body_mass_g
python run.py pytest
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
PROGRAMS = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")
INSTALLED_FROM = ENVIRONMENT / "installed-from.toml"


def set_up():
    project = (ROOT / "pyproject.toml").read_bytes()
    if INSTALLED_FROM.exists() and INSTALLED_FROM.read_bytes() == project:
        return
    print(f"Installing into {ENVIRONMENT}; this takes a minute, once.", file=sys.stderr)
    if not any(PROGRAMS.glob("pip*")):
        venv.create(ENVIRONMENT, with_pip=True)
    install = [PROGRAMS / "python", "-m", "pip", "install", "--quiet", "--editable", ".[dev]"]
    if subprocess.call(install, cwd=ROOT, stdout=sys.stderr):
        sys.exit("The installation failed; pip's message is above.")
    INSTALLED_FROM.write_bytes(project)


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036  this script meets whatever Python is at hand
        sys.exit("outsample needs Python 3.11 or later.")
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    set_up()
    sys.exit(subprocess.call([PROGRAMS / sys.argv[1], *sys.argv[2:]]))
