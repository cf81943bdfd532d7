"""Peers that may be missing: Python packages from the "bench" extra, and R."""

import importlib
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np


class Unavailable(Exception):
    """The peer is not installed."""


@dataclass(frozen=True)
class Timed:
    """An answer from another process, and the time that its work alone took there."""

    value: np.ndarray
    seconds: float


def optional(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise Unavailable(f'{error.name} is missing; pip install ".[bench]"') from error


def in_r(work, answer, X, y, package="stats"):
    """Return a function that times ``work`` alone in R, then asks it for ``answer``."""
    if shutil.which("Rscript") is None:
        raise Unavailable("R is missing; on Debian, install r-base-core r-cran-leaps r-cran-rms")
    script = f"""
        invisible(loadNamespace("{package}")); set.seed(0)
        values <- matrix(readBin("rows", "double", {X.size + len(y)}), {len(y)}, byrow = TRUE)
        X <- values[, -1, drop = FALSE]; y <- values[, 1]
        start <- Sys.time(); {work}; seconds <- as.numeric(Sys.time() - start, units = "secs")
        cat(sprintf("%.17g", c(seconds, {answer})))
    """

    def run():
        with tempfile.TemporaryDirectory() as folder:
            np.column_stack([y, X]).tofile(Path(folder, "rows"))
            Path(folder, "peer.R").write_text(script)
            done = subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise Unavailable(done.stderr.strip())
        seconds, *value = map(float, done.stdout.split())
        return Timed(np.array(value), seconds)

    return run
