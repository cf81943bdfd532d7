"""From the arguments of a front door to the one set of rows and candidates that it works on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.pipeline import Pipeline

from outsample.candidates import Grid, expand, read_models
from outsample.checks.rows import missing_values
from outsample.data import Data, Features, own_copy, take_rows
from outsample.errors import InputError, counted, listing, require_choice
from outsample.findings import Check
from outsample.inputs import find_gaps, read_column, read_features, read_weights
from outsample.missing import REFUSED, UNUSED, fate_of_gaps, worst_fates
from outsample.models.design import read_formula
from outsample.models.fitting import wrapped
from outsample.models.formula import Formula
from outsample.models.imputation import FillMissing
from outsample.numerics.arrays import Mask
from outsample.response import (
    NO_RESPONSE,
    find_response,
    present_classes,
    read_response,
    wants_classes,
    without_reserved,
)
from outsample.routes.jobs import whole_refit
from outsample.routes.refit import Refit
from outsample.routes.steps import Candidate, Step

MOST_CELLS_TO_COPY = 1_000_000


@dataclass(frozen=True)
class Problem:
    """Checked data and candidates.

    ``used`` are the columns that some candidate reads. ``dropped`` and ``imputed`` count the
    missing cells of each column that cost rows, or that will be filled. ``n_given`` is the number
    of rows before any were dropped. To read further rows alike, ``gapless`` are the columns in
    which a gap costs the row, and ``named`` has the column that each argument named.
    """

    candidates: list[Candidate]
    data: Data
    used: list[Any]
    response: str
    n_given: int
    dropped: dict[str, int]
    imputed: dict[str, int]
    gapless: list[Any]
    formulas: list[Any]
    named: dict[str, str]
    checksum: bytes

    @property
    def seed(self) -> int:
        return self.candidates[0].seed

    @property
    def n_rows(self) -> int:
        return len(self.data)

    @cached_property
    def names(self) -> list[str]:
        return [candidate.name for candidate in self.candidates]

    @property
    def grids(self) -> list[str]:
        """Name the grid that each candidate comes from; one that stands alone is its own."""
        return [candidate.grid or candidate.name for candidate in self.candidates]

    def by_candidate(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        return pd.DataFrame(columns, index=pd.Index(self.names, name="name"), copy=True)

    def gaps(self) -> list[Check]:
        """Say which rows left, and which cells are filled."""
        return list(missing_values(self.n_rows, self.n_given, self.dropped, self.imputed))

    def fit(self, member: int) -> Any:
        """Return one candidate fitted to all the rows."""
        # An array too large to copy is still the caller's, who may have written to it since.
        if _checksum(self.data.X) != self.checksum:
            raise InputError("X has been changed since it was assessed. Assess it again.")
        fit = whole_refit(member, self.candidates[member]).fit(self.data)
        assert isinstance(fit, Refit)
        return fit.estimator


def prepare(
    models: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    sample_weight: Any = None,
    missing: str = "drop",
    random_state: Any = 0,
) -> Problem:
    require_choice("missing", missing, ["drop", "raise", "impute"])
    entries, X = read_models(models), read_features(X)
    formulas = [read_formula(text, X) for _, entry in entries for text in _formulas_in(entry)]
    response, name, reserved = find_response(formulas, X, y)

    as_classes = y is not NO_RESPONSE and wants_classes([entry.estimator for _, entry in entries])
    numbers, classes = read_response(response, name, as_classes)
    values = {"y": numbers}
    gaps: dict[Any, Mask] = {name: np.isnan(values["y"])}
    for argument, given in [("sample_weight", sample_weight), ("groups", groups)]:
        if given is not None:
            column = read_column(argument, given, X)
            values[argument] = read_weights(column) if argument != "groups" else _codes(column)
            gaps[given if isinstance(given, str) else argument] = column.isna().to_numpy()
            reserved |= {given: argument} if isinstance(given, str) else {}
    X = without_reserved(X, reserved, formulas)

    fates = [_fates(entry, X) for _, entry in entries]
    worst = worst_fates(fates)
    used = [column for column, fate in worst.items() if fate != UNUSED]
    refused = {column: None for column, fate in worst.items() if fate == REFUSED}
    blocking = {column: mask for column, mask in find_gaps(X, used).items() if column in refused}
    if missing == "impute":
        entries = [
            (label, _imputing(entry) if any(fate[c] == REFUSED for c in blocking) else entry)
            for (label, entry), fate in zip(entries, fates, strict=True)
        ]
    gaps = {key: mask for key, mask in gaps.items() if mask.any()}
    gaps |= {} if missing == "impute" else blocking

    data = _complete_rows(X, values, gaps, refuse=missing == "raise")
    if as_classes:
        codes, classes = present_classes(data.y, classes, name)
        data = replace(data, y=codes, classes=classes)
    imputed = {str(c): int(mask[data.rows].sum()) for c, mask in blocking.items()}
    return Problem(
        candidates=expand(entries, data, read_seed(random_state)),
        data=data,
        used=used,
        response=name,
        n_given=X.shape[0],
        dropped={str(column): int(mask.sum()) for column, mask in gaps.items()},
        imputed={column: count for column, count in imputed.items() if count},
        gapless=[] if missing == "impute" and blocking else list(refused),
        formulas=formulas,
        named={k: v for k, v in {"y": y, "sample_weight": sample_weight}.items() if type(v) is str},
        checksum=_checksum(data.X),
    )


def _checksum(X: Features) -> bytes:
    """Sample a large array. Anything else is already a copy, or a frame that copies on write."""
    if not isinstance(X, np.ndarray) or X.size <= MOST_CELLS_TO_COPY:
        return b""
    return X[:: max(1, X.size // 100_000)].tobytes()


def read_seed(random_state: Any) -> int:
    """Return one integer from which all randomness follows, drawing it if none was given."""
    if random_state is None or isinstance(
        random_state, np.random.Generator | np.random.RandomState
    ):
        return int(np.random.default_rng(random_state).integers(2**31))
    if not isinstance(random_state, Integral) or not 0 <= int(random_state) < 2**32:
        raise InputError(
            f"random_state={random_state!r} must be a whole number from 0 to 2**32 - 1."
        )
    return int(random_state)


def _formulas_in(entry: Grid) -> list[str]:
    model = entry.estimator
    while not isinstance(model, Formula) and model is not None:
        model = model.steps[-1][1] if isinstance(model, Pipeline) else wrapped(model)
    if model is None:
        return []
    return next(
        (list(v) for k, v in entry.values.items() if k.endswith("formula")), [model.formula]
    )


def _fates(entry: Grid, X: Features) -> dict[Any, str]:
    """Merge the fates over those points of a grid that may read other columns, or not take gaps."""
    if not any(key.endswith("formula") or hasattr(v[0], "fit") for key, v in entry.values.items()):
        return fate_of_gaps(entry.estimator, X)
    return worst_fates([fate_of_gaps(Step(entry.estimator, p).build(0), X) for p in entry.points()])


def _codes(labels: pd.Series) -> Any:
    return pd.factorize(labels, sort=True)[0]


def _imputing(entry: Grid) -> Grid:
    pipeline = Pipeline([("impute", FillMissing()), ("model", entry.estimator)])
    values = {f"model__{key}": options for key, options in entry.values.items()}
    return Grid(pipeline, values, entry.automatic)


def _complete_rows(
    X: Features, values: dict[str, Any], gaps: dict[Any, Mask], refuse: bool
) -> Data:
    rows = np.arange(X.shape[0])
    where = f"column{'s' * (len(gaps) > 1)} {listing(map(str, gaps))}"
    if gaps:
        incomplete = np.any(list(gaps.values()), axis=0)
        if refuse:
            raise InputError(
                f"Values are missing in {where}, in {counted(int(incomplete.sum()), 'row')} "
                f"({listing(f'row {row}' for row in rows[incomplete])}, counting from 0). "
                'Pass missing="drop" to leave those rows out for every model.'
            )
        rows = rows[~incomplete]
        X, values = take_rows(X, rows), {key: value[rows] for key, value in values.items()}
    elif not isinstance(X, pd.DataFrame) and (X.size <= MOST_CELLS_TO_COPY or sparse.issparse(X)):
        X = own_copy(X)
    data = Data(X, values["y"], rows, values.get("sample_weight"), values.get("groups"))
    if data.n_weighted < 2:
        cause = "sample_weight is 0 in the rest" if data.n_weighted < len(data) else "add data"
        if gaps:
            cause = (
                f'the rest have missing values in {where}. Leave that out, or try missing="impute"'
            )
        raise InputError(
            f"Only {counted(data.n_weighted, 'row')} can be used, and 2 are needed: {cause}."
        )
    return data
