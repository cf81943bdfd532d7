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
from outsample.cli.roles import Plan, Roles, plan_columns, read_scheme
from outsample.data import text_columns
from outsample.errors import InputError, counted, listing
from outsample.files.columns import find_column, like, usable
from outsample.files.sheet import Reading, Sheet
from outsample.files.tables import read_table
from outsample.files.writing import write_text
from outsample.findings import Check
from outsample.losses import CLASS_LOSSES
from outsample.models.formula import read_formula, response_of
from outsample.report.machine import as_csv
from outsample.report.page import Remarks
from outsample.result import Assessment

MOST_NAMED = 12
FEWEST_ROWS_PER_SUBJECT = 1.2


@dataclass(frozen=True)
class Files:
    data: Path
    reading: Reading
    test: Path | None
    new: Path | None
    predictions: Path | None


def run_comparison(
    files: Files, roles: Roles, models: Sequence[str], output: Output, **options: Any
) -> None:
    sheet = read_table(files.data, files.reading)
    roles = roles.found_in(sheet.frame)
    plan = plan_columns(sheet, roles, models)
    numbers = [*plan.responses, *plan.features, *filter(None, [roles.weights])]
    frame = usable(sheet, list(dict.fromkeys(numbers)), roles.categorical)
    test, new = (
        None if path is None else _read_alike(path, files.reading, frame[needed])
        for path, needed in [(files.test, list(frame)), (files.new, plan.features)]
    )
    own = own_models(models)
    kind = _kind_of(_response(frame, roles, models), options["loss"], list(own.values()))
    names, too_slow = (models, []) if models else default_models(frame[plan.features], kind)
    in_formulas = {
        c for m in models if "~" in m for c in read_formula(m, frame).response_columns(list(frame))
    }
    result = assess(
        read_models(names, own, frame[plan.features], kind),
        frame,
        # A left side such as log(y) speaks for the target that it is made from.
        None if roles.target in in_formulas else roles.target,
        cv=sheet.frame[roles.cv] if roles.folds else read_scheme(roles.cv, kind == "classes"),
        groups=None if roles.groups is None else sheet.frame[roles.groups],
        sample_weight=roles.weights,
        test=None if test is None else test[1],
        **options,
    )
    result = result.with_remarks(_remarks(sheet, roles, plan, frame, result, too_slow))
    predicted = None if new is None else _beside(new[0], result.predict(new[1]))
    if predicted is not None and files.predictions is None:
        output.write_files(result)
        print(result, file=sys.stderr)
        sys.stdout.write(as_csv(predicted))
        return
    if files.predictions is not None:
        predicted = _held_out(result, sheet) if predicted is None else predicted
        write_text(files.predictions, as_csv(predicted))
    output.show(result, result.table.assign(chosen=result.table.index == result.best))


def _read_alike(path: Path, reading: Reading, model: pd.DataFrame) -> tuple[Sheet, pd.DataFrame]:
    """Read a second file. Return it, and its columns named and typed as those of ``model``."""
    sheet = read_table(path, replace(reading, skip=None, sheet=None))
    try:
        found = [find_column("The column", name, sheet.frame) for name in model]
        return sheet, like(sheet, found, model)
    except InputError as error:
        raise InputError(f"In {path}: {error}") from error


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


def _remarks(
    sheet: Sheet,
    roles: Roles,
    plan: Plan,
    frame: pd.DataFrame,
    result: Assessment,
    too_slow: Sequence[str],
) -> Remarks:
    text = set(text_columns(frame))
    as_numbers = [name for name in plan.features if name not in text]
    as_levels = [f"{name} ({frame[name].nunique():,})" for name in plan.features if name in text]
    unit, dropped = sheet.frame.index.name, np.delete(sheet.frame.index, result.rows).tolist()
    lists = {
        "Used as numbers": as_numbers,
        "Used as categories": as_levels,
        "Not used, unless named in --features": [
            f"{n} ({why})" for n, why in plan.left_out.items()
        ],
        f"Left out as incomplete, by {unit}": dropped,
        "Too slow at this size to try unless named in --models": too_slow,
    }
    notes = [*sheet.notes, *(f"{k}: {listing(v, MOST_NAMED)}." for k, v in lists.items() if v)]
    columns = {
        "target": plan.responses,
        "numbers": as_numbers,
        "categories": [name for name in plan.features if name in text],
        "left_out": plan.left_out,
    }
    checks = list(_subjects(sheet, roles, plan))
    facts = {"columns": columns, "dropped_rows": dropped}
    return Remarks(notes, checks, facts, sheet.place(sheet.frame.index[0]))


def _subjects(sheet: Sheet, roles: Roles, plan: Plan) -> Iterator[Check]:
    """`assess` never sees a column that was left out, so it cannot suspect that one."""
    for name, why in plan.left_out.items() if roles.groups is None and not roles.folds else ():
        column = sheet.frame[name]
        is_label = why == "an identifier" or why.startswith("text")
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
