"""``outsample score``: columns of predictions against one of observations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from outsample.errors import InputError
from outsample.files.columns import find_column, usable
from outsample.files.sheet import Sheet
from outsample.findings import Check
from outsample.report import cells, plots
from outsample.report.machine import records
from outsample.report.page import Page, Picture, Table, columns_of
from outsample.report.reported import Reported
from outsample.scoring import Score, score

FIGURES = ("r2", "correlation2", "gain", "offset", "r2_absolute", "mse")
NOTE = (
    "The squared correlation is the R² that offset + gain x prediction would have. It forgives a "
    "wrong scale and level, which R² does not."
)


@dataclass(frozen=True, repr=False, eq=False)
class Scores(Reported):
    """``rows`` has the observed values first."""

    rows: pd.DataFrame
    scores: dict[str, Score]
    notes: Sequence[str]
    checks: Sequence[Check]

    @property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame.from_dict({k: vars(v) for k, v in self.scores.items()}, orient="index")
        return table[[*FIGURES, "n_rows"]].rename_axis("name")

    def _facts(self) -> dict[str, Any]:
        return {"observed": self.rows.columns[0], "n_rows": len(self.rows), "table": self.table}

    def _page(self) -> Page:
        table = Table("predicted", list(self.scores), [columns_of(records(self.table), FIGURES)])
        name = self.table["mse"].idxmin()
        r2, forgiving = map(cells.percentage, self.table.loc[name, ["r2", "correlation2"]])
        verdict = f"{name} has an R² of {r2}; with its gain and offset corrected, {forgiving}."
        heading = f"{self.rows.columns[0]}: predictions for {len(self.rows):,} rows"
        is_defined = self.table.loc[name].notna().all()
        return Page(heading, [table], [*self.notes, NOTE], self.checks, verdict * int(is_defined))

    def _pictures(self) -> dict[str, Picture]:
        caption = "R² measures the distance from the diagonal, and correlation from the best line."
        return {
            name: Picture(caption, partial(self._draw, name)) for name in list(self.scores)[:12]
        }

    def _draw(self, name: str, ax: Any) -> None:
        predicted, line = self.rows[name], self.scores[name]
        plots.cloud(ax, predicted.to_numpy(), self.rows.iloc[:, 0].to_numpy())
        plots.guide(ax, (predicted.median(),) * 2, 1)
        ends = predicted.agg(["min", "max"])
        plots.curves(ax, {"best line": plots.Curve(ends, line.offset + line.gain * ends)})
        plots.finish(ax, name, self.rows.columns[0])


def score_columns(
    sheet: Sheet, observed: str, predicted: Sequence[str], weights: str | None
) -> Scores:
    """Score all the columns on the same rows: those that are complete."""
    observed = find_column("--observed", observed, sheet.frame)
    predicted = [find_column("--predicted", name, sheet.frame) for name in predicted]
    weighing = [] if weights is None else [find_column("--weights", weights, sheet.frame)]
    frame = usable(sheet, list(dict.fromkeys([observed, *predicted, *weighing])), [])
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        raise InputError(f"Column {name!r} holds text, and score takes numbers. Choose another.")
    rows = frame.dropna().astype(float)
    sample_weight = rows[weighing[0]] if weighing else None
    scores = {n: score(rows[observed], rows[n], sample_weight=sample_weight) for n in predicted}
    checks = [
        replace(check, message=f"{name}: {check.message}")
        for name, each in scores.items()
        for check in each.checks
    ]
    if len(rows) < len(frame):
        message = f"{len(frame) - len(rows):,} of {len(frame):,} rows left out for missing values."
        checks.insert(0, Check("rows_dropped", message))
    return Scores(rows, scores, sheet.notes, checks)
