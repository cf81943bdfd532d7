"""`assess` for a table on disk: the same table of results, from sums."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from outsample.errors import LimitError
from outsample.files.parquet import Parquet
from outsample.judging import Judging, read_loss
from outsample.losses import Loss
from outsample.report.page import Remarks
from outsample.result import Assessment
from outsample.routes.outcome import Outcome
from outsample.routes.path import affordable
from outsample.routes.shortcuts import LEVERAGE_ONE
from outsample.splits import AUTO_FOLDS
from outsample.streaming.fits import Design, designs_of, fit_designs
from outsample.streaming.folds import make_folding
from outsample.streaming.losses import (
    MOST_REFITTED_ROWS,
    Predictor,
    StreamedLosses,
    Sums,
    first_sums,
    require_room_for_groups,
    summed,
)
from outsample.streaming.preparation import StreamedProblem, prepare_streamed
from outsample.streaming.survey import Survey
from outsample.tabulation import tabulate

NOTE = "The table was streamed, so it was not checked for leaks. To check it, assess a sample."


def assess_streamed(
    models: Any, X: Any, y: Any, judge: Callable[[Loss], Judging], select: str, **options: Any
) -> Assessment:
    """``options`` are `assess`'s own, by name."""
    start, table = time.perf_counter(), X if isinstance(X, Parquet) else Parquet(Path(X))
    rows, problem, survey = prepare_streamed(models, table, y, options)
    candidates, totals = problem.candidates, survey.totals
    judging = judge(read_loss(options["loss"], candidates, problem.data))
    designs = designs_of(candidates, problem.data)
    rows = replace(rows, width=max(rows.width, len(candidates), *(len(d.origin) for d in designs)))
    cv = options["cv"]
    if isinstance(cv, str) and cv == "auto":
        cv = _automatic_scheme(designs, survey)
    folding, lists = make_folding(cv, survey, rows.groups, problem.seed)
    require_room_for_groups(folding, len(candidates))

    def first_pass() -> tuple[Predictor, Sums]:
        solved = fit_designs(rows, designs, folding, lists)
        predictor = Predictor(designs, solved, folding, judging.loss, len(candidates))
        return predictor, summed(rows.each_piece(first_sums, predictor, lists))

    predictor, sums = first_pass()
    if folding.scheme.leaves_one_out and len(unsafe := np.unique(sums["unsafe"])):
        if len(unsafe) > MOST_REFITTED_ROWS:
            raise LimitError(
                f"More than {MOST_REFITTED_ROWS:,} rows have a leverage near 1, and each would "
                "need a fit of its own. Pass cv=10."
            )
        folding = replace(folding, singled=unsafe)
        predictor, sums = first_pass()
    losses = StreamedLosses((rows, predictor, lists), sums, totals, problem.seed)
    outcomes = _outcomes(predictor, sums, totals.weight)
    numbers = tabulate(candidates, outcomes, losses, judging)
    for outcome in outcomes:
        outcome.seconds = (time.perf_counter() - start) / len(outcomes)
    paths = [path for paths in predictor.solved for path in paths]
    order = [problem.response, *rows.columns]
    dropped = {name: survey.gaps[name] for name in order if name in survey.gaps}
    whole = StreamedProblem(
        **vars(replace(problem, n_given=table.n_rows, dropped=dropped)),
        n_complete=survey.n_rows,
        moments={member: path.whole.fit.moments for path in paths for member in path.members},
    )
    return Assessment(whole, numbers, select, Remarks([NOTE]))


def _automatic_scheme(designs: list[Design], survey: Survey) -> str | int:
    """Leave one out if that needs no iteration, or one group out if the groups are few."""
    if survey.group_sizes is not None:
        operations = 30 * max(len(design.origin) for design in designs) ** 3
        return "loo" if affordable(len(survey.group_sizes), operations) else AUTO_FOLDS
    problems = (problem for design in designs for _, problem in design.paths)
    return AUTO_FOLDS if any(each.rescales for each in problems) else "loo"


def _outcomes(predictor: Predictor, sums: Sums, weight: float) -> list[Outcome]:
    outcomes = {}
    for path in (path for paths in predictor.solved for path in paths):
        fit = path.whole.fit
        for member, df, squares in zip(path.members, fit.df, fit.trace_of_square, strict=True):
            ones = tuple(f"row {row}" for each, row in sums["leverage_one"] if each == member)
            outcomes[member] = Outcome(
                "linear",
                np.empty(0),
                df=df,
                trace_of_square=squares,
                train_error=sums["train"][member] / weight,
                fit_error=sums["fit"][member] / weight,
                loo=sums["loo"][member] / weight,
                has_leverage_one=bool(ones),
                findings=path.whole.findings() + [replace(LEVERAGE_ONE, items=ones)] * bool(ones),
            )
    return [outcomes[member] for member in range(predictor.size)]
