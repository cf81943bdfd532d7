"""Which columns a model cannot take with gaps in them."""

from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from outsample.data import Features, columns_of
from outsample.models.design import column_names, read_formula
from outsample.models.fitting import active_steps, wrapped
from outsample.models.formula import Formula
from outsample.models.imputation import FillMissing
from outsample.routes.transformers import select_columns

# What becomes of a gap in a column on its way through a model.
REFUSED, PASSED_ON, ABSORBED, UNUSED = "refused", "passed on", "absorbed", "unused"
WORST_FIRST = [REFUSED, PASSED_ON, ABSORBED, UNUSED]


def fate_of_gaps(model: Any, X: Features) -> dict[Any, str]:
    """Follow each column of X through a model. In doubt, a gap counts as refused."""
    columns = columns_of(X)
    if isinstance(model, Pipeline):
        steps = [step for _, step in active_steps(model)]
        fates = fate_of_gaps(steps[0], X) if steps else dict.fromkeys(columns, PASSED_ON)
        later = next((fate for fate in map(_fate_in, steps[1:]) if fate != PASSED_ON), PASSED_ON)
        return {column: later if fate == PASSED_ON else fate for column, fate in fates.items()}
    if isinstance(model, Formula):
        used = set(read_formula(model.formula, X).feature_columns(column_names(X)))
        named = zip(columns, column_names(X), strict=True)
        return {column: REFUSED if name in used else UNUSED for column, name in named}
    if isinstance(model, ColumnTransformer):
        return _fates_in_branches(
            model, X if isinstance(X, pd.DataFrame) else pd.DataFrame(columns=columns)
        )
    if (inner := wrapped(model)) is not None:
        return fate_of_gaps(inner, X)
    return dict.fromkeys(columns, _fate_in(model))


def worst_fates(fates: list[dict[Any, str]]) -> dict[Any, str]:
    """Merge the fates of the same columns in several models."""
    worst = fates[0]
    for other in (each for each in fates if each != fates[0]):
        worst = {c: min(fate, other[c], key=WORST_FIRST.index) for c, fate in worst.items()}
    return worst


def _fates_in_branches(model: ColumnTransformer, frame: pd.DataFrame) -> dict[Any, str]:
    seen: dict[Any, set[str]] = {}
    try:
        for _, branch, selection in model.transformers:
            for column in select_columns(frame, selection):
                seen.setdefault(column, set()).add(_fate_in(branch))
    except (KeyError, IndexError, ValueError):  # fitting will report the wrong selection
        return dict.fromkeys(frame.columns, UNUSED)
    remainder = {_fate_in(model.remainder)}
    return {column: min(seen.get(column, remainder), key=WORST_FIRST.index) for column in frame}


def _fate_in(step: Any) -> str:
    if isinstance(step, str):
        return UNUSED if step == "drop" else PASSED_ON
    if isinstance(step, Pipeline):
        fates = (_fate_in(part) for _, part in active_steps(step))
        return next((fate for fate in fates if fate != PASSED_ON), PASSED_ON)
    if (inner := wrapped(step)) is not None:
        return _fate_in(inner)
    if isinstance(step, FillMissing):
        return ABSORBED
    if isinstance(step, FunctionTransformer):
        return PASSED_ON
    if not isinstance(step, BaseEstimator) or not get_tags(step).input_tags.allow_nan:
        return REFUSED
    name = type(step).__name__
    fills = "Imputer" in name or name in ("OneHotEncoder", "TargetEncoder", "SplineTransformer")
    return ABSORBED if fills or not hasattr(step, "transform") else PASSED_ON
