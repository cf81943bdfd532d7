"""The page of an assessment."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from outsample.errors import listing
from outsample.findings import Check
from outsample.report.machine import records
from outsample.report.page import Page, Table, columns_of

MOST_ROWS = 30
MOST_GRIDS_IN_DETAIL = 3
ONE_FIT = ("df", "train_error", "r2", "cp", "aic", "bic", "gcv")
HELD_OUT = ("df", "cv_error", "cv_se", "cv_r2", "cv_zero_one", "cv_auc", "test_error")


def comparison_page(
    facts: Mapping[str, Any], notes: Sequence[str], checks: Sequence[Check], verdict: str
) -> Page:
    frame, best, minimum = facts["table"], facts["best"], facts["minimum"]
    repeats_cv = ((frame["loo"] == frame["cv_error"]) | frame["loo"].isna()).all()
    groups = [HELD_OUT, [*ONE_FIT, *["loo"] * (not repeats_cv), "route"]]
    grids = list(frame["grid"].where(frame["grid"] != "", frame.index))
    table, left_out = model_table(frame, grids, groups, "cv_error", {minimum: "<", best: "*"})
    legend = "* chosen" + (", < lowest cv error" if minimum != best else "") + "."
    searches = frame.loc[list(table.labels)].get("columns", {})
    chose = [f"{name} uses {columns}" for name, columns in searches.items() if columns]
    classes = facts["classes"]
    kinds = f" ({len(classes)} classes: {listing(classes)})" if classes else ""
    size = f"{facts['response']}{kinds}: {facts['n_rows']:,} rows"
    settings = {key: facts[key] for key in ("scheme", "loss", "select", "random_state")}
    return Page(
        f"{size}, {facts['loss']} by {facts['scheme']}",
        [table],
        [" ".join([legend, *left_out]), *chose, *notes],
        checks,
        verdict,
        {"models": listing(dict.fromkeys(grids), most=30), **settings},
    )


def model_table(
    frame: pd.DataFrame,
    grids: Sequence[str],
    groups: Sequence[Sequence[str]],
    error: str,
    marks: Mapping[str, str] | None = None,
) -> tuple[Table, list[str]]:
    """Show each candidate or, of many, each grid's best. Return a note on any left out."""
    errors = frame[error].fillna(np.inf)
    shown = frame.index.isin(list(marks or ()))
    by_grid = frame.groupby(np.array(grids)).indices
    for members in by_grid.values():
        lowest = errors.iloc[members].argmin()
        kept = [members[0], *members[max(lowest - 2, 0) : lowest + 3], members[-1]]
        kept = kept if len(by_grid) <= MOST_GRIDS_IN_DETAIL else [members[lowest]]
        shown[kept if len(frame) > MOST_ROWS else members] = True
    rows = records(frame[shown])
    columns = [columns_of(rows, keys) for keys in groups]
    note = f"{len(frame) - len(rows):,} more candidates are in .table, CSV and JSON."
    table = Table("model", list(frame.index[shown]), columns, marks or {})
    return table, [] if shown.all() else [note]
