"""Read the arguments against a table on disk, with a few pilot rows standing in for it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from outsample.autogrid import automatic_values
from outsample.candidates import expand, read_models
from outsample.data import Data, text_columns
from outsample.errors import InputError, listing
from outsample.files.parquet import Parquet
from outsample.files.tables import explained, is_parquet
from outsample.inputs import read_column
from outsample.models.fitting import fit_model
from outsample.models.formula import Formula
from outsample.numerics.moments import Moments
from outsample.preparation import Problem, prepare
from outsample.streaming.fits import designs_of, rows_with_moments
from outsample.streaming.rows import Rows
from outsample.streaming.survey import Survey


@dataclass(frozen=True)
class StreamedProblem(Problem):
    """``data`` is only the pilot rows. ``moments`` are those of each candidate's columns."""

    n_complete: int
    moments: dict[int, Moments]

    @property
    def n_rows(self) -> int:
        return self.n_complete

    def fit(self, member: int) -> Any:
        model, rows = super().fit(member), rows_with_moments(self.moments[member])
        X = (
            rows.X
            if isinstance(model, Formula)
            else pd.DataFrame(rows.X, columns=self.data.X.columns)
        )
        linear = model.estimator_ if isinstance(model, Formula) else model
        fit_model(linear, Data(X, rows.y, np.arange(len(rows)), rows.weights))
        return model


def prepare_streamed(
    models: Any, table: Parquet, y: Any, options: dict[str, Any]
) -> tuple[Rows, Problem, Survey]:
    roles = {"y": y, **{name: options[name] for name in ("sample_weight", "groups")}}
    if not is_parquet(table.path):
        raise InputError(
            f"X names {table.path}, but only Parquet is streamed. Read it with pandas."
        )
    with explained(table.path):
        glimpse = table.glimpse()
    for argument, name in roles.items():
        if name is not None and not isinstance(name, str):
            raise InputError(f"For a table on disk, {argument} must be the name of a column.")
        if name is not None:
            read_column(argument, name, glimpse)
    if options["missing"] == "impute":
        raise InputError('A streamed table takes missing="drop" or "raise". Fill its gaps first.')
    weights, groups = roles["sample_weight"], roles["groups"]

    def prepared(frame: pd.DataFrame, weights: str | None) -> Problem:
        own = frame.drop(columns=[groups] if groups else [], errors="ignore")
        return prepare(models, own, y, sample_weight=weights, random_state=options["random_state"])

    # Only the columns' roles are read off the glimpse, so its gaps may be filled with anything.
    text = text_columns(glimpse)
    glimpse = glimpse.astype(dict.fromkeys(text, object)).fillna(dict.fromkeys(text, "")).fillna(1)
    outline = prepared(glimpse.drop(columns=[weights] if weights else []), None)
    sources = [name for terms in outline.formulas for name in terms.response_columns(table.columns)]
    needed = {*outline.used, *sources, *roles.values()}
    columns = [name for name in table.columns if name in needed]
    rows = Rows(
        *(table.pieces, columns, outline.gapless, outline.formulas),
        *(y, weights, groups, len(columns), options["n_jobs"]),
    )
    formulas = [design.formula for design in designs_of(outline.candidates, outline.data)]
    survey = Survey.of(rows, list(filter(None, formulas)))
    if survey.gaps and (options["missing"] == "raise" or len(survey.pilot) < 2):
        raise InputError(
            f"Values are missing in {listing(survey.gaps)}, in {table.n_rows - survey.n_rows:,} of "
            f'{table.n_rows:,} rows. Leave those columns out, or pass missing="drop".'
        )
    problem, entries = prepared(survey.pilot, weights), read_models(models)
    if any(entry.automatic for _, entry in entries):
        sample, totals = prepared(survey.sample(rows), weights).data, survey.totals
        for place, (name, entry) in enumerate(entries):
            if entry.automatic:
                values = automatic_values(entry.estimator, sample, 0, (totals.n, totals.weight))
                entries[place] = name, replace(entry, values=values, automatic=False)
        problem = replace(problem, candidates=expand(entries, problem.data, problem.seed))
    return rows, problem, survey
