"""The result of `simulate`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.findings import Check
from outsample.numerics.arrays import Floats
from outsample.preparation import Problem
from outsample.report import cells, plots
from outsample.report.comparison import model_table
from outsample.report.machine import records
from outsample.report.page import HEADINGS, Page, Picture, Table, columns_of, offered
from outsample.report.plots import Curve
from outsample.report.reported import Reported
from outsample.simulation import tables
from outsample.simulation.trials import Batch, Trials, stacked

ERRORS = ("df", "train_error", "in_sample_error", "optimism", "covariance")
PARTS = ("test_error", "test_error_se", "noise", "bias2", "variance")
R2 = ("r2_fitted", "r2_true", "r2_new")
BOUNDARY = ("zero_one_error", "bayes_error", "leaves_bayes", "leaves_bayes_normal")
METHODS = ("bias", "sd", "regret", "regret_se", "seconds", "usually_chooses")
MOST_STRANDS = 100
NOTES = (
    "test = noise + bias² + variance. optimism = in-sample - train, and on average it equals "
    "covariance, which is (2 / n) sum cov(fit, response).",
    "The table has the Monte Carlo error of every figure.",
)


@dataclass(frozen=True, repr=False, eq=False)
class Simulation(Reported):
    """Each candidate's errors over many training sets. `simulate` makes it."""

    _problem: Problem
    _trials: Trials
    _batches: list[Batch]
    _columns: dict[str, Floats]
    checks: tuple[Check, ...]

    @property
    def table(self) -> pd.DataFrame:
        """One row per candidate. Each figure has its Monte Carlo error in ``<figure>_se``."""
        return self._problem.by_candidate(self._columns)

    @property
    def pointwise(self) -> pd.DataFrame:
        """The parts of the error for each candidate and point of ``at``, or each test point."""
        return self._pointwise.copy()

    @property
    def sets(self) -> pd.DataFrame:
        """A row for each training set and candidate. ``test_error`` is that one fit's."""
        n_sets, size = self._figures["test_error"].shape
        keys = ("train_error", "in_sample_error", "test_error", "r2_fitted")
        return pd.DataFrame(
            {"set": np.repeat(np.arange(n_sets), size), "name": self._problem.names * n_sets}
            | {key: self._figures[key].ravel() for key in keys}
        )

    @property
    def estimates(self) -> pd.DataFrame:
        """For each ``method`` and candidate: how its estimate misses each fit's own test error."""
        return self._methods[0].copy()

    @property
    def selection(self) -> pd.DataFrame:
        """A row per method. ``regret`` is its choice's test error less that of the set's best.

        ``bias`` and ``sd`` are those of its estimate for the candidate that is best on average,
        and ``seconds`` its time for one set.
        """
        return self._methods[1].copy()

    @cached_property
    def _pointwise(self) -> pd.DataFrame:
        return tables.pointwise(self._trials, self._batches, self._problem.names)

    @cached_property
    def _figures(self) -> dict[str, Floats]:
        return stacked([batch.figures for batch in self._batches])

    @cached_property
    def _methods(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        estimates = stacked([batch.estimates for batch in self._batches])
        seconds = dict(pd.DataFrame([batch.seconds for batch in self._batches]).sum())
        errors = self._figures["test_error"]
        return tables.methods(self._trials, estimates, seconds, errors, self._problem.names)

    def _facts(self) -> dict[str, Any]:
        return {
            "loss": self._trials.law.loss.title,
            "n_rows": self._trials.scenario.n,
            "n_sets": len(self._figures["test_error"]),
            "random_state": self._problem.seed,
            "table": self.table,
            "selection": self.selection,
        }

    def _page(self) -> Page:
        facts, table, is_binary = self._facts(), self.table, self._trials.scenario.is_binary
        groups = [ERRORS, PARTS, BOUNDARY if is_binary else R2]
        models, notes = model_table(table, self._problem.grids, groups, "test_error")
        shown = [models]
        if len(rows := records(self.selection)):
            caption = "Ways to estimate the best model's error, and to choose:"
            labels = [row["method"] for row in rows]
            shown.append(Table("method", labels, [columns_of(rows, METHODS)], caption=caption))
        best = table["test_error"].idxmin()
        total, noise, bias2, variance = cells.alike(list(table.loc[best, [PARTS[0], *PARTS[2:]]]))
        return Page(
            f"{facts['n_sets']:,} training sets of {facts['n_rows']:,} rows at "
            f"{'a fixed' if self._trials.fixed else 'redrawn'} X: {facts['loss']}",
            shown,
            [*notes, *NOTES],
            self.checks,
            f"{best} has the lowest test error: {total} = noise {noise} + bias² {bias2} + "
            f"variance {variance}.",
            {key: facts[key] for key in ("n_sets", "random_state")},
        )

    def _pictures(self) -> dict[str, Picture]:
        return offered(
            parts=(True, self._parts, "Test error as noise, bias² and variance."),
            errors=(
                len(self._problem.names) > 2,
                self._errors,
                "Training and test error of single training sets (faint), and their means.",
            ),
            pointwise=(
                self._trials.probes.X.shape[1:] == (1,),
                self._fits,
                "The truth, and the mean fit with one standard deviation over training sets.",
            ),
            regret=(
                len(self._problem.names) > 1 and len(self.selection) > 0,
                self._regret,
                "What each way of choosing loses against the best choice for the set.",
            ),
        )

    @property
    def _complexity(self) -> tuple[Floats, str] | None:
        """The mean nominal df, if that orders the candidates along one path."""
        df = self._figures["nominal_df"].mean(axis=0)
        is_path = len(df) > 2 and len(set(self._problem.grids)) == 1 and np.isfinite(df).all()
        return (df, "degrees of freedom") if is_path and np.ptp(df) else None

    def _parts(self, ax: Any) -> None:
        table, title = self.table, self._trials.law.loss.title
        if self._complexity is None:
            rows = plots.thinned(table)
            plots.stacked(ax, list(rows.index), {HEADINGS.get(k, k): rows[k] for k in PARTS[2:]})
            plots.finish(ax, title, "")
            return
        df, label = self._complexity
        keys = ("test_error", "bias2", "variance", "noise")
        plots.curves(ax, {HEADINGS.get(key, key): Curve(df, table[key]) for key in keys})
        plots.log_scale_if_wide(ax, "x", df)
        plots.cut_off_peaks(ax, table["test_error"])
        plots.finish(ax, label, title)

    def _errors(self, ax: Any) -> None:
        table = self.table
        x, label = self._complexity or (
            np.arange(len(table)) * 1.0,
            "candidate, in the order given",
        )
        for series, key in enumerate(("train_error", "test_error")):
            plots.strands(ax, x, self._figures[key][:MOST_STRANDS], series)
        plots.curves(ax, {HEADINGS[k]: Curve(x, table[k]) for k in ("train_error", "test_error")})
        plots.log_scale_if_wide(ax, "x", x)
        plots.cut_off_peaks(ax, self._figures["test_error"])
        plots.finish(ax, label, self._trials.law.loss.title)

    def _fits(self, ax: Any) -> None:
        names, series = self._problem.names, {}
        for name in dict.fromkeys([names[0], self.table["test_error"].idxmin(), names[-1]]):
            rows = self._pointwise[self._pointwise["name"] == name]
            fit, sd = rows["mean_fit"], rows["bias_se"] * np.sqrt(len(self._figures["df"]))
            series[name] = Curve(rows["x"], fit, (fit - sd, fit + sd))
        plots.curves(ax, series)
        rows = rows.sort_values("x")
        ax.plot(rows["x"], rows["truth"], "k--", label="truth", gid="series")
        plots.finish(ax, "x", "response")

    def _regret(self, ax: Any) -> None:
        regret, margin = self.selection["regret"], 1.96 * self.selection["regret_se"]
        plots.intervals(ax, list(regret.index), (regret, regret - margin, regret + margin))
        ax.set_xlim(left=0)
        plots.finish(ax, "regret, with 95% limits", "")
