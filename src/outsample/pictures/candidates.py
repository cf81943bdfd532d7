"""Plots that compare the candidates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from outsample.inference.paired import paired
from outsample.preparation import Problem
from outsample.report import plots
from outsample.report.page import HEADINGS, Picture, offered
from outsample.report.plots import Curve
from outsample.tabulation import Tabulation

MOST_MODELS = 16
CRITERIA = ("cv_error", "cp", "aic", "bic", "gcv")


@dataclass(frozen=True)
class CandidatePictures:
    """``member`` is the candidate whose grid to follow."""

    problem: Problem
    numbers: Tabulation
    best: int
    member: int

    def available(self) -> dict[str, Picture]:
        has_path = len(self._path) > 2
        return offered(
            errors=(has_path, self._errors, "Training and held-out error as df grows."),
            models=(True, self._models, "Held-out error of the best model of each kind."),
            differences=(
                len(self._shortlist) > 1,
                self._differences,
                "Excess over the lowest error. A 95% interval that holds 0 is a tie.",
            ),
            criteria=(
                has_path and len(self._criteria) > 1,
                self._criteria_by_df,
                "Each criterion on its own scale. It chooses where its curve reaches 0.",
            ),
        )

    @cached_property
    def _table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.numbers.columns).assign(kind=self.problem.grids)
        return table.dropna(subset="cv_error")

    @cached_property
    def _path(self) -> pd.DataFrame:
        """The member's grid or, if no grid is among the candidates, all that have a df."""
        table = self._table.dropna(subset="df")
        grids = table[table.duplicated("kind", keep=False)]
        if grids.empty:
            return table
        own = self.member if self.member in grids.index else grids["cv_error"].idxmin()
        return grids[grids["kind"] == grids.loc[own, "kind"]]

    @cached_property
    def _shortlist(self) -> pd.DataFrame:
        """The best candidates; of many, the best of each kind. The chosen one is among them."""
        table = self._table.sort_values("cv_error", kind="stable")
        leaders = table if len(table) <= MOST_MODELS else table.drop_duplicates("kind")
        leaders = leaders if len(leaders) > 1 else table.iloc[:: 1 + len(table) // MOST_MODELS]
        return table[table.index.isin([*leaders.index[:MOST_MODELS], self.best])]

    @cached_property
    def _criteria(self) -> list[str]:
        return [key for key in CRITERIA if self._path[key].notna().sum() > 2]

    def _errors(self, ax: Any) -> None:
        path = self._path
        band = (path["cv_low"], path["cv_high"])
        series = {"held out, with 95% band": Curve(path["df"], path["cv_error"], band)}
        plots.curves(ax, series | {"training": Curve(path["df"], path["train_error"])})
        for name, row, marker in [
            ("minimum", path["cv_error"].idxmin(), "s"),
            ("chosen", self.best, "o"),
        ]:
            if row in path.index:
                plots.mark(ax, path.loc[row, "df"], path.loc[row, "cv_error"], name, marker)
        plots.log_scale_if_wide(ax, "x", path["df"])
        plots.log_scale_if_wide(ax, "y", path["cv_error"], ratio=5)
        ax.set_ylim(top=min(ax.get_ylim()[1], 1.4 * path["cv_error"].max()) or None)
        of = f" of {path['kind'].iloc[0]}" if path["kind"].nunique() == 1 else ""
        plots.finish(ax, f"degrees of freedom{of}", self.numbers.judging.loss.title)

    def _models(self, ax: Any) -> None:
        rows = self._shortlist
        limits = [rows[key] for key in ("cv_error", "cv_low", "cv_high")]
        plots.intervals(ax, [self.problem.names[i] for i in rows.index], limits, "held out, 95%")
        ax.plot(rows["train_error"], range(len(rows)), "x", c=plots.ORANGE)[0].set(
            label="training", gid="series"
        )
        plots.mark(
            ax, rows.loc[self.best, "cv_error"], rows.index.get_loc(self.best), "chosen", "o"
        )
        plots.log_scale_if_wide(ax, "x", rows["cv_error"], ratio=4)
        plots.finish(ax, self.numbers.judging.loss.title, "")

    def _differences(self, ax: Any) -> None:
        numbers, (lowest, *others) = self.numbers, self._shortlist.index
        pairs = [paired(numbers.losses, numbers.uncertainty, each, lowest) for each in others]
        limits = np.array([(each.difference, each.low, each.high) for each in pairs])
        plots.intervals(ax, [self.problem.names[i] for i in others], limits.T)
        plots.guide(ax, (0, 0), np.inf)
        widths = limits[:, 2] - limits[:, 1]
        if (typical := np.median(widths)) > 0 and limits[:, 2].max() > 20 * typical:
            ax.set_xscale("symlog", linthresh=10 ** np.ceil(np.log10(typical)))
        plots.finish(ax, f"error less that of {self.problem.names[lowest]}", "")

    def _criteria_by_df(self, ax: Any) -> None:
        values = self._path[self._criteria]
        excess = values - values.min()
        scaled = excess / excess.max().where(lambda scale: scale > 0, 1)
        plots.curves(ax, {HEADINGS[key]: Curve(self._path["df"], scaled[key]) for key in scaled})
        plots.log_scale_if_wide(ax, "x", self._path["df"])
        ax.set_yscale("symlog", linthresh=1e-4, linscale=0.5)
        plots.finish(ax, "degrees of freedom", "excess over its minimum, as a share")
