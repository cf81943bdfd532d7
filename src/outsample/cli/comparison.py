"""``outsample compare``: from a file and options to one call of `assess`."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier

from outsample.assessment import assess
from outsample.cli.catalogue import default_models, own_models, read_models
from outsample.cli.output import Output, tell
from outsample.cli.roles import Plan, Roles, plan_columns, read_scheme, sentences
from outsample.cli.streamed import compare_streamed, is_too_large
from outsample.cli.wording import in_options, in_places
from outsample.errors import InputError, counted
from outsample.files.columns import Unused, find_column, like, usable
from outsample.files.sheet import Reading, Sheet
from outsample.files.tables import read_table
from outsample.files.writing import write_text
from outsample.findings import Check
from outsample.losses import CLASS_LOSSES
from outsample.models.design import read_formula
from outsample.models.formula import response_of
from outsample.new_rows import IN_TEST_ROWS
from outsample.report.machine import as_csv
from outsample.report.page import Remarks
from outsample.result import Assessment

FEWEST_ROWS_PER_SUBJECT = 1.2


@dataclass(frozen=True)
class Files:
    data: Path
    reading: Reading
    test: Path | None
    new: Path | None
    predictions: Path | None
    stream: bool | None


def run_comparison(
    files: Files, roles: Roles, models: Sequence[str], output: Output, **options: Any
) -> None:
    if files.stream or (files.stream is None and is_too_large(files.data)):
        if files.test or files.new or files.predictions:
            raise InputError(
                "--test, --predict and --predictions need the table in memory. Pass --no-stream."
            )
        result = compare_streamed(files.data, roles, models, **options)
    else:
        result, predicted = _compare_loaded(files, roles, models, options)
        if files.predictions is not None:
            write_text(files.predictions, as_csv(predicted))
        elif files.new is not None:
            output.write_files(result)
            print(result, file=sys.stderr)
            sys.stdout.write(as_csv(predicted))
            return
    output.show(result, result.table.assign(chosen=result.table.index == result.best))


def _compare_loaded(
    files: Files, roles: Roles, models: Sequence[str], options: dict[str, Any]
) -> tuple[Assessment, pd.DataFrame | None]:
    """Return the result, and the predictions if any are wanted."""
    sheet = read_table(files.data, files.reading)
    roles = roles.found_in(sheet.frame)
    plan = plan_columns(sheet, roles, models)
    wanted = {*plan.responses, *plan.features, roles.weights}
    frame = usable(sheet, [name for name in sheet.frame if name in wanted], roles.categorical)
    features, own = frame[plan.features], own_models(models)
    test = None if files.test is None else _read_alike(files.test, files.reading, frame)[1]
    new = None if files.new is None else _read_alike(files.new, files.reading, features)
    kind = _kind_of(_response(frame, roles, models), options["loss"], list(own.values()))
    names, too_slow = (models, []) if models else default_models(features, kind)
    try:
        result = assess(
            read_models(names, own, features, kind),
            frame,
            plan.y,
            cv=sheet.frame[roles.cv] if roles.folds else read_scheme(roles.cv, kind == "classes"),
            groups=None if roles.groups is None else sheet.frame[roles.groups],
            sample_weight=roles.weights,
            test=test,
            **options,
        )
    except InputError as error:
        if str(error).startswith(IN_TEST_ROWS):
            raise
        raise InputError(in_places(sheet, str(error))) from error
    dropped = np.delete(sheet.frame.index, result.rows).tolist()
    lists = {
        f"Left out as incomplete, by {sheet.frame.index.name}": dropped,
        "Too slow at this size to try unless named in --models": too_slow,
    }
    subjects = list(_subjects(sheet, roles, plan))
    reading = Remarks(sheet.notes, subjects, reword=lambda text: in_options(in_places(sheet, text)))
    rows = Remarks(sentences(lists), facts={"dropped_rows": dropped})
    result = result.with_remarks(reading.then(plan.remarks(frame)).then(rows))
    if new is not None:
        return result, _beside(new[0], result.predict(new[1]))
    return result, None if files.predictions is None else _held_out(result, sheet)


def _read_alike(path: Path, reading: Reading, model: pd.DataFrame) -> tuple[Sheet, pd.DataFrame]:
    """Read a second file. Return it, and its columns named and typed as those of ``model``."""
    sheet = read_table(path, replace(reading, skip=None, sheet=None))
    try:
        found = [find_column("The column", name, sheet.frame) for name in model]
        frame = like(sheet, found, model)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error
    tell(*(f"In {path}: {note}" for note in sheet.notes))
    return sheet, frame


def _response(frame: pd.DataFrame, roles: Roles, models: Sequence[str]) -> pd.Series:
    formulas = (read_formula(model, frame) for model in models if "~" in model)
    sides = (response_of(terms, frame) for terms in formulas if terms.response is not None)
    side = next(sides, None)
    return frame[roles.target] if side is None else side


def _kind_of(response: pd.Series, loss: str | None, own: list[Any]) -> str:
    """Take text, and numbers with two values, for classes, unless the loss or a model differs."""
    if loss is not None:
        return "classes" if loss in CLASS_LOSSES else "counts" if loss == "poisson" else "numbers"
    if own and isinstance(own[0], BaseEstimator):
        return "classes" if is_classifier(own[0]) else "numbers"
    is_binary = response.head(1000).nunique() <= 2 and response.nunique() == 2
    return "classes" if response.dtype.kind not in "iuf" or is_binary else "numbers"


def _subjects(sheet: Sheet, roles: Roles, plan: Plan) -> Iterator[Check]:
    """`assess` never sees a column that was left out, so it cannot suspect that one."""
    for name, why in plan.left_out.items() if roles.groups is None and not roles.folds else ():
        column = sheet.frame[name]
        is_label = why in (Unused.IDENTIFIER, Unused.FREE_TEXT)
        if is_label and column.count() > FEWEST_ROWS_PER_SUBJECT * column.nunique():
            yield Check(
                "possible_groups",
                f"Column {name!r} has {column.count() / column.nunique():.1f} rows for each of its "
                "values, and the splits part them. If new data will have new values, the errors "
                "are too low: pass that column as --groups.",
            )


def _held_out(result: Assessment, sheet: Sheet) -> pd.DataFrame:
    predictions = result.predictions()
    return predictions.set_index(sheet.frame.index[predictions["row"]].rename("file_row"))


def _beside(sheet: Sheet, predicted: pd.DataFrame) -> pd.DataFrame:
    if n_blank := int(predicted["predicted"].isna().sum()):
        tell(f"No prediction for {counted(n_blank, 'row')}, for missing values.")
    rows = sheet.frame.reset_index(drop=True).convert_dtypes()
    return rows.join(predicted, lsuffix=" (given)")
