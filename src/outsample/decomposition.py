"""`bias_variance`: the parts of a model's error on real data, by the bootstrap."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from outsample.data import Data
from outsample.draws import read_resamples, resamples
from outsample.errors import InputError, counted
from outsample.findings import Check
from outsample.inference.jackknife import Sums, jackknife, with_errors
from outsample.judging import read_loss
from outsample.losses import SQUARED, ZERO_ONE, Loss
from outsample.new_rows import read_test
from outsample.numerics.arrays import Floats, Mask
from outsample.preparation import Problem, prepare
from outsample.report import plots
from outsample.report.comparison import model_table
from outsample.report.page import HEADINGS, Page, Picture
from outsample.report.reported import Reported
from outsample.routes.evaluation import Running
from outsample.routes.fitter import Fitter

N_BATCHES = 10
CELLS_PER_BLOCK = 10_000_000
EXPLANATIONS = {
    "squared": "error = (bias² + noise) + variance. Without a known truth, bias² and noise cannot "
    "be told apart; simulate can.",
    "zero_one": "error = bias + variance unbiased - variance biased. bias, the error of the usual "
    "prediction, holds the noise too. Leaving that prediction hurts where it is right (unbiased) "
    "and can help where it is wrong (biased). variance is how often it is left at all.",
}


@dataclass(frozen=True, repr=False, eq=False)
class Decomposition(Reported):
    """Each candidate's error in parts that add up. `bias_variance` makes it."""

    _problem: Problem
    _columns: dict[str, Floats]
    _loss: Loss
    _scored_on: str
    n_boot: int
    checks: tuple[Check, ...]

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate. Each part has its Monte Carlo error in ``<part>_se``."""
        return self._problem.by_candidate(self._columns)

    def _facts(self) -> dict[str, Any]:
        seed = self._problem.seed
        return {"loss": self._loss.title, "random_state": seed, "table": self.table}

    def _page(self) -> Page:
        keys = [key for key in self._columns if not key.endswith("_se") or key == "error_se"]
        table, notes = model_table(self.table, self._problem.grids, [keys], "error")
        fits = counted(self.n_boot, "bootstrap resample")
        heading = f"{self._problem.response}: {self._loss.title} {self._scored_on}, over {fits}"
        notes += [
            EXPLANATIONS[self._loss.name],
            "A resample holds about 63% of the rows, so the error is above that of a fit to all.",
        ]
        return Page(heading, [table], notes, self.checks, "", {"random_state": self._problem.seed})

    def _pictures(self) -> dict[str, Picture]:
        return {"parts": Picture("The parts of each model's error.", self._draw)}

    def _draw(self, ax: Any) -> None:
        rows = plots.thinned(self.table)
        if self._loss is SQUARED:
            parts = {HEADINGS["bias2_plus_noise"]: rows["bias2_plus_noise"]}
            parts["variance"] = rows["variance"]
        else:
            parts = {"bias": rows["bias"], "variance that hurts": rows["variance_unbiased"]}
            parts["variance that helps"] = -rows["variance_biased"]
        plots.stacked(ax, list(rows.index), parts)
        plots.finish(ax, self._loss.title, "")


def bias_variance(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    test: Any = None,
    n_boot: int = 200,
    loss: str | None = None,
    groups: Any = None,
    sample_weight: Any = None,
    missing: str = "drop",
    route: str = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Decomposition:
    """Split each model's error into the part that all its fits share, and the part that varies.

    Parameters
    ----------
    test : (X, y), or a frame that holds the response, optional
        The rows to predict. By default each row is predicted by the resamples that lack it.
    n_boot : int, default 200
    loss : {"squared", "zero_one"}, optional
        Squared for regressors and 0/1 for classifiers; there is no other choice.
    models, X, y, groups, sample_weight, missing, route, n_jobs, random_state
        As in `assess`.

    Returns
    -------
    Decomposition
        Under squared loss, ``error = bias2_plus_noise + variance``. Under 0/1 loss,
        ``error = bias + variance_unbiased - variance_biased``, for any number of classes.
    """
    n_boot = read_resamples("n_boot", n_boot)
    rows = {"groups": groups, "sample_weight": sample_weight, "missing": missing}
    problem = prepare(models, X, y, random_state=random_state, **rows)
    candidates, data = problem.candidates, problem.data
    chosen = SQUARED if data.classes is None else ZERO_ONE
    if loss is not None and read_loss(loss, candidates, data) is not chosen:
        raise InputError(f"bias_variance splits only the {chosen.title} here. Leave loss out.")
    scored, checks = (data, []) if test is None else read_test(test, problem)
    fitter = Fitter(candidates, data, Running.read(route, n_jobs), resamples=True)
    per_block = max(CELLS_PER_BLOCK // (len(candidates) * max(len(scored), len(data))), 1)
    batches: dict[int, Sums] = {}
    done = 0
    for counts in resamples(data, n_boot, problem.seed, per_block):
        predicted = fitter.on_resamples(counts, scored.X, None if test is not None else counts == 0)
        counted_in = counts == 0 if test is None else np.ones((len(counts), 1), dtype=bool)
        for first in range(min(N_BATCHES, len(counts))):
            some, batch = slice(first, None, N_BATCHES), (done + first) % N_BATCHES
            sums = _sums(predicted[:, some], counted_in[some], scored)
            batches[batch] = {k: v + batches.get(batch, {}).get(k, 0) for k, v in sums.items()}
        done += len(counts)
    parts = partial(_squared_parts if chosen is SQUARED else _zero_one_parts, scored)
    columns = with_errors(*jackknife(parts, list(batches.values())))
    fitter.troubles.require_any(columns["error"])
    checks += fitter.troubles.checks(candidates, "and were left out")
    where = "out of bag" if test is None else f"on {counted(len(scored), 'test row')}"
    return Decomposition(problem, columns, chosen, where, n_boot, (*problem.gaps(), *checks))


def _sums(predicted: Floats, counted_in: Mask, scored: Data) -> Sums:
    """Sum over resamples, for each candidate and row: errors and their squares, or votes."""
    if scored.classes is not None:
        labels = np.where(counted_in, predicted[..., -1], np.nan)
        votes = [(labels == code).sum(axis=1) for code in range(scored.n_classes)]
        return {"votes": np.stack(votes, axis=-1) * 1.0}
    errors = predicted - scored.y
    succeeded = np.isfinite(errors.sum(axis=-1))
    errors[~succeeded] = 0
    if not counted_in.all():
        errors *= counted_in
    return {
        "count": succeeded @ (counted_in * 1.0),
        "errors": errors.sum(axis=1),
        "squares": np.einsum("cbi,cbi->ci", errors, errors),
    }


def _squared_parts(scored: Data, sums: Sums) -> Sums:
    shares = _shares(scored, sums["count"])
    count = np.maximum(sums["count"], 1)
    error, shared = (
        (shares * each).sum(axis=1)
        for each in (sums["squares"] / count, (sums["errors"] / count) ** 2)
    )
    return {"error": error, "bias2_plus_noise": shared, "variance": error - shared}


def _zero_one_parts(scored: Data, sums: Sums) -> Sums:
    count = sums["votes"].sum(axis=-1)
    chances = sums["votes"] / np.maximum(count, 1)[..., None]
    right = (chances * scored.numbers).sum(axis=-1)
    is_biased = chances.argmax(axis=-1) != scored.y
    by_row = {
        "error": 1 - right,
        "bias": is_biased,
        "variance": 1 - chances.max(axis=-1),
        "variance_unbiased": (1 - right) * ~is_biased,
        "variance_biased": right * is_biased,
    }
    shares = _shares(scored, count)
    return {name: (shares * values).sum(axis=1) for name, values in by_row.items()}


def _shares(scored: Data, count: Floats) -> Floats:
    weights = scored.w * (count > 0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
