"""`learning_curve`: training and held-out error against the amount of data."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from outsample.data import Data
from outsample.errors import InputError, require_memory
from outsample.findings import Check
from outsample.inference.intervals import uncertainty
from outsample.inference.units import HeldOut
from outsample.judging import read_loss
from outsample.losses import Loss
from outsample.numerics.arrays import Floats, Indices, Mask
from outsample.preparation import Problem, prepare
from outsample.report import cells, plots
from outsample.report.page import Page, Picture, Table
from outsample.report.reported import Reported
from outsample.routes.evaluation import Running
from outsample.routes.fitter import Fitter
from outsample.schemes import make_splits
from outsample.splits import Splits, automatic_folds, spread_evenly, strata_of_units

N_SIZES = 6
FEWEST_ROWS = 10
CELLS_PER_BLOCK = 30_000_000
MOST_FITS_PER_BLOCK = 60
MOST_SHOWN = 30
MOST_DRAWN = 6


@dataclass(frozen=True, repr=False, eq=False)
class LearningCurve(Reported):
    """Each candidate's errors at each training size. `learning_curve` makes it."""

    _problem: Problem
    _table: pd.DataFrame
    _loss: Loss
    scheme: str
    checks: tuple[Check, ...]

    @property
    def table(self) -> pd.DataFrame:
        """For each ``size`` and ``name``: ``train_error``, ``cv_error`` and ``cv_se``."""
        return self._table.copy()

    @property
    def best(self) -> pd.Series:
        """For each size, the name of the candidate with the lowest held-out error."""
        return self._wide("cv_error").dropna(axis=1, how="all").idxmin().rename("best")

    def _wide(self, key: str) -> pd.DataFrame:
        wide = self._table.pivot(index="name", columns="size", values=key)
        return wide.loc[self._table["name"].unique()]

    def _leaders(self, most: int) -> list[str]:
        """Those that are best at some size, then those that end best, in the order given."""
        errors = self._wide("cv_error")
        ranked = dict.fromkeys([*self.best, *errors.iloc[:, -1].sort_values().index])
        return list(errors.index[errors.index.isin(list(ranked)[:most])])

    def _facts(self) -> dict[str, Any]:
        seed = self._problem.seed
        return {"loss": self._loss.title, "random_state": seed, "table": self._table}

    def _page(self) -> Page:
        names, tables = self._leaders(MOST_SHOWN), []
        for key, caption in [("cv_error", "Held-out error"), ("train_error", "Training error")]:
            columns = [(f"{n:,}", cells.numbers(c)) for n, c in self._wide(key).loc[names].items()]
            groups = [dict(columns[first : first + 6]) for first in range(0, len(columns), 6)]
            tables.append(Table("model", names, groups, caption=f"{caption}, by rows fitted:"))
        (first, _), *later = (
            (name, next(run)[0]) for name, run in groupby(self.best.items(), lambda each: each[1])
        )
        changes = "".join(f"; {name} overtakes at {size:,}" for name, size in later)
        span = f"at {self.best.index[0]:,} rows{changes}" if later else "at every size"
        return Page(
            f"{self._problem.response}: learning curves of the {self._loss.title} by {self.scheme}",
            tables,
            ["The table has each held-out error's standard error."],
            self.checks,
            f"{first} has the lowest held-out error {span}." if len(names) > 1 else "",
            {"scheme": self.scheme, "random_state": self._problem.seed},
        )

    def _pictures(self) -> dict[str, Picture]:
        caption = "Held-out error with one standard error (solid), and training error (dashed)."
        return {"curves": Picture(caption, self._draw)}

    def _draw(self, ax: Any) -> None:
        names = self._leaders(MOST_DRAWN)
        error, se, train = (
            self._wide(k).loc[names].T for k in ("cv_error", "cv_se", "train_error")
        )
        low, high = error - se, error + se
        plots.curves(ax, {n: plots.Curve(error.index, error[n], (low[n], high[n])) for n in names})
        for name, colour in zip(names, plots.COLOURS, strict=False):
            ax.plot(train.index, train[name], "--", color=colour, linewidth=1)
        plots.log_scale_if_wide(ax, "x", error.index, ratio=8)
        plots.cut_off_peaks(ax, error)
        plots.finish(ax, "rows fitted (dashed: training error)", self._loss.title)


def learning_curve(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    sizes: Any = None,
    cv: Any = 5,
    loss: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    missing: str = "drop",
    route: str = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> LearningCurve:
    """Fit each model to more and more of each fold's training rows, and score it on the fold.

    A subset holds the smaller ones. It is random, in proportion to the classes and of whole
    groups; for splits in time order it is the rows nearest to the test rows.

    Parameters
    ----------
    sizes : list of int or float, optional
        Numbers of rows, or shares up to 1.0 of the fewest that a fold trains on. By default,
        six steps from a twentieth. With groups, a subset ends at the nearest whole group.
    cv : as in `assess`, default 5
    models, X, y, loss, groups, sample_weight, missing, route, n_jobs, random_state
        As in `assess`.
    """
    rows = {"groups": groups, "sample_weight": sample_weight, "missing": missing}
    problem = prepare(models, X, y, random_state=random_state, **rows)
    candidates, data = problem.candidates, problem.data
    chosen = read_loss(loss, candidates, data)
    cv = automatic_folds(data) if isinstance(cv, str) and cv == "auto" else cv
    splits = make_splits(cv, data, problem.n_given, problem.seed)
    steps = _read_sizes(sizes, min(len(splits.train(fold)) for fold in range(len(splits))))
    shape = (len(steps), len(candidates))
    require_memory(
        len(steps) * len(candidates) * len(splits.rows), "The predictions", "Try fewer models."
    )
    fitter = Fitter(candidates, data, Running.read(route, n_jobs), resamples=True)
    held_out, train_error = data.no_predictions(*shape, len(splits.rows)), np.zeros(shape)
    subsets = _subsets(data, splits, steps, problem.seed, by_folds=isinstance(cv, Integral))
    per_block = np.clip(CELLS_PER_BLOCK // (len(candidates) * len(data)), 1, MOST_FITS_PER_BLOCK)
    while block := list(islice(subsets, per_block)):
        wanted = np.array([each for _, _, each in block])
        counts = wanted.astype(np.int8)
        for mask, (fold, _, _) in zip(wanted, block, strict=True):
            mask[splits.test(fold)] = True
        for (fold, step, each), predicted in zip(
            block, fitter.on_resamples(counts, wanted=wanted).swapaxes(0, 1), strict=True
        ):
            held_out[step, :, splits.positions(fold)] = predicted[:, splits.test(fold)]
            train_error[step] += _mean_losses(chosen, data, np.flatnonzero(each), predicted)
    train_error = train_error.ravel() / len(splits)
    losses = HeldOut(data, splits, chosen, list(held_out.reshape(-1, *held_out.shape[2:])))
    with np.errstate(all="ignore"):
        spreads = losses.spreads(range(len(train_error)))
        bars = uncertainty(losses, spreads, train_error, np.nan * train_error)
    fitter.troubles.require_any(bars.error)
    table = pd.DataFrame(
        {
            "size": np.repeat(steps, len(candidates)),
            "name": problem.names * len(steps),
            "train_error": train_error,
            "cv_error": bars.error,
            "cv_se": bars.se,
        }
    )
    checks = (*problem.gaps(), *fitter.troubles.checks(candidates, "which leaves their size blank"))
    return LearningCurve(problem, table, chosen, splits.scheme, checks)


def _read_sizes(sizes: Any, most: int) -> Indices:
    if sizes is None:
        least = min(max(most / 20, FEWEST_ROWS), max(most // 2, 1))
        return np.unique(np.geomspace(least, most, N_SIZES).round().astype(np.intp))
    given = np.atleast_1d(sizes)
    if given.dtype.kind == "f" and len(given) and given.max() <= 1:
        given = np.where(given > 0, np.maximum(np.floor(given * most + 1e-9), 1), 0)
    is_counts = given.dtype.kind in "iuf" and given.ndim == 1 and len(given)
    if not is_counts or not ((given >= 1) & (given <= most) & (given % 1 == 0)).all():
        raise InputError(
            f"sizes={sizes!r} must be numbers of rows from 1 to {most:,}, the fewest that a fold "
            "trains on, or shares of that up to 1.0."
        )
    return np.unique(given.astype(np.intp))


def _subsets(
    data: Data, splits: Splits, sizes: Indices, seed: int, by_folds: bool
) -> Iterator[tuple[int, int, Mask]]:
    """Yield each fold and size's number, and the rows to fit."""
    units = data.units
    places = spread_evenly(strata_of_units(data), seed) + np.linspace(0, 1e-9, units.max() + 1)
    ranks, own_fold = places[units], np.zeros(len(data))
    if by_folds:
        # Shuffled folds are random samples already. Each fold's subsets start from the next fold,
        # so they differ between folds as much as they can, and share their cross-products.
        own_fold[splits.rows] = splits.fold_of_position()
    for fold in range(len(splits)):
        train = splits.train(fold)
        keys = ranks[train] + (own_fold[train] - fold) % len(splits) * by_folds
        if splits.time_ordered and data.groups is None:
            keys = np.abs(train - splits.test(fold).mean() + 0.25)
        ordered, ranked = np.sort(keys), np.full(len(data), np.inf)
        ranked[train] = keys
        for step, size in enumerate(sizes):
            last = ordered[size - 1]
            start, end = (np.searchsorted(ordered, last, side) for side in ("left", "right"))
            is_nearer_without = start and size - start < end - size
            yield fold, step, ranked < last if is_nearer_without else ranked <= last


def _mean_losses(loss: Loss, data: Data, rows: Indices, predicted: Floats) -> Floats:
    y, weights = data.y[rows], data.w[rows]
    with np.errstate(all="ignore"):
        return (
            np.array([loss.per_row(y, each[rows]) @ weights for each in predicted]) / weights.sum()
        )
