"""``outsample compare`` on a Parquet table that is too large to load."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from outsample.assessment import assess
from outsample.cli.catalogue import own_models, read_models
from outsample.cli.roles import Roles, plan_columns, read_scheme
from outsample.errors import InputError
from outsample.files.parquet import Parquet
from outsample.files.sheet import Sheet
from outsample.files.tables import explained, is_parquet
from outsample.models.formula import Formula
from outsample.result import Assessment

MOST_CELLS_TO_LOAD = 100_000_000
DEFAULT_MODELS = ("mean", "linear", "ridge")


def is_too_large(path: Path) -> bool:
    if not is_parquet(path):
        return False
    with explained(path):
        table = Parquet(path)
        return table.n_rows * len(table.columns) > MOST_CELLS_TO_LOAD


def compare_streamed(path: Path, roles: Roles, models: Sequence[str], **options: Any) -> Assessment:
    if not is_parquet(path):
        raise InputError(f"Only Parquet can be streamed, and {path} is not. Leave out --stream.")
    with explained(path):
        sheet = Sheet(Parquet(path).glimpse())
    roles = roles.found_in(sheet.frame)
    if roles.categorical or roles.folds:
        raise InputError(
            "A streamed table takes neither --categorical nor a column of folds. Write C(name) in "
            "a formula, and use --groups."
        )
    plan = plan_columns(sheet, roles, models, is_glimpse=True)
    wanted = {*plan.responses, *plan.features, roles.groups, roles.weights}
    features, own = sheet.frame[plan.features], own_models(models) | {"mean": Formula("~ 1")}
    result = assess(
        read_models(models or DEFAULT_MODELS, own, features, "numbers"),
        Parquet(path, [name for name in sheet.frame if name in wanted]),
        plan.y,
        cv=read_scheme(roles.cv),
        groups=roles.groups,
        sample_weight=roles.weights,
        **options,
    )
    return result.with_remarks(plan.remarks(features))
