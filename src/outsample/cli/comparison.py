"""``outsample compare``: from options to one call of `assess`."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
from sklearn.model_selection import RepeatedKFold, RepeatedStratifiedKFold, TimeSeriesSplit

from outsample.assessment import assess
from outsample.cli.catalogue import read_models
from outsample.errors import InputError, suggestion
from outsample.files.tables import read_table, require_one_kind
from outsample.losses import CLASS_LOSSES
from outsample.models.formula import read_formula, response_of
from outsample.report.cells import plain
from outsample.report.text import as_csv
from outsample.result import Assessment
from outsample.splitters import GapKFold, holdout


@dataclass(frozen=True)
class Columns:
    """The roles that the options give to the file's columns."""

    target: str | None
    features: list[str]
    groups: str | None
    weights: str | None


def run_comparison(
    file: Path, columns: Columns, models: list[str], cv: str, **options: Any
) -> Assessment:
    frame = read_table(file)
    roles = {"--target": columns.target, "--groups": columns.groups, "--weights": columns.weights}
    for option, name in [*roles.items(), *(("--features", name) for name in columns.features)]:
        if name is not None and name not in frame:
            raise InputError(
                f"{option} {name!r} is not a column of {file}. {suggestion(name, frame.columns)}"
            )
    formulas = [read_formula(model, frame) for model in models if "~" in model]
    responses = [name for terms in formulas for name in terms.response_columns(list(frame))]
    if columns.target is None and not responses:
        raise InputError(
            f"Name the column to predict with --target. {suggestion('', frame.columns)}"
        )

    scheme = _read_cv(cv, frame)
    taken = {*roles.values(), *responses}
    others = [name for name in frame if name not in taken and name != getattr(scheme, "name", None)]
    features = list(dict.fromkeys(name for name in columns.features if name not in taken)) or others
    if not features:
        raise InputError(f"{file} has no column left to predict from.")
    in_formulas = [name for terms in formulas for name in terms.feature_columns(list(frame))]
    require_one_kind(
        frame[features if len(formulas) < max(len(models), 1) else sorted(set(in_formulas))]
    )
    sides = (response_of(terms, frame) for terms in formulas if terms.response is not None)
    response = next(sides, None) if columns.target in (None, *responses) else frame[columns.target]
    kind = _kind_of(pd.Series(response), options["loss"])
    if isinstance(scheme, RepeatedKFold) and kind == "classes":
        scheme = RepeatedStratifiedKFold(n_repeats=scheme.n_repeats, **scheme.cvargs)
    return assess(
        read_models(models, frame[features], kind),
        frame[[name for name in frame if name in {*features, *taken}]],
        # A left side such as log(y) speaks for the target that it is made from.
        None if columns.target in responses else columns.target,
        cv=scheme,
        groups=columns.groups,
        sample_weight=columns.weights,
        **options,
    )


def _kind_of(response: pd.Series, loss: str | None) -> str:
    """Take text, and numbers with two values, for classes, unless the loss says otherwise."""
    require_one_kind(response.to_frame())
    if loss is not None:
        return "classes" if loss in CLASS_LOSSES else "counts" if loss == "poisson" else "numbers"
    return "classes" if response.dtype.kind not in "iuf" or response.nunique() == 2 else "numbers"


def _read_cv(text: str, frame: pd.DataFrame) -> Any:
    if text in ("auto", "loo"):
        return text
    if text == "time":
        return TimeSeriesSplit(5)
    if gapped := re.fullmatch(r"gap(?::(\d+))?", text):
        return GapKFold(gap=int(gapped[1]) if gapped[1] else None)
    if re.fullmatch(r"-?\d+", text):
        return int(text)
    if re.fullmatch(r"\d*\.\d+", text):
        return holdout(float(text))
    if repeated := re.fullmatch(r"([1-9]\d*)x(\d+)", text):
        return RepeatedKFold(n_repeats=int(repeated[1]), n_splits=int(repeated[2]))
    if text in frame:
        return frame[text]
    raise InputError(
        f"--cv {text!r} is not known. Use auto, loo, a number of folds (10), repeats x folds "
        "(5x10), a share to hold out (0.2), time, gap, or the name of a column of fold ids."
    )


def show(result: Assessment, output_format: str) -> None:
    if output_format != "csv":
        print(result.to_json() if output_format == "json" else result)
        return
    facts = result.facts()
    print(as_csv(facts), end="")
    for message in [*(check.message for check in facts.checks), facts.verdict]:
        print(plain(message), file=sys.stderr)
