"""Rows that arrive apart from those fitted, read in the same terms."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from outsample.data import Data, Features, take_rows
from outsample.errors import InputError, counted, listing
from outsample.findings import Check
from outsample.inputs import find_gaps, read_column, read_features, read_weights
from outsample.missing import REFUSED, fate_of_gaps
from outsample.numerics.arrays import Mask
from outsample.preparation import Problem
from outsample.response import find_response, read_response

IN_TEST_ROWS = "In the test rows"


def same_columns(argument: str, X: Features, problem: Problem) -> Features:
    """Return the columns that were fitted, in their order. Those that no model uses may lack."""
    own = problem.data.X
    if isinstance(own, pd.DataFrame) and isinstance(X, pd.DataFrame):
        if lacking := [name for name in problem.used if name not in X]:
            raise InputError(f"{argument} lacks {listing(map(repr, lacking))}, which models use.")
        return X.reindex(columns=own.columns)
    if X.shape[1:] != own.shape[1:]:
        raise InputError(
            f"{argument} has the shape {X.shape}, but the rows fitted have {own.shape}. "
            "Give both the same columns."
        )
    return pd.DataFrame(X, columns=own.columns) if isinstance(own, pd.DataFrame) else X


def are_complete(X: Features, problem: Problem, member: int | None = None) -> Mask:
    """Mark the rows that one candidate, or by default every one, can take."""
    needed = problem.gapless
    if member is not None:
        fates = fate_of_gaps(problem.candidates[member].whole.build(0), problem.data.X)
        needed = [column for column, fate in fates.items() if fate == REFUSED]
    gaps = find_gaps(X, needed) if needed else {}
    return np.asarray(~np.any([np.zeros(X.shape[0], dtype=bool), *gaps.values()], axis=0))


def read_test(test: Any, problem: Problem) -> tuple[Data, list[Check]]:
    """Read ``(X, y)``, or a frame that holds the response. Incomplete rows leave."""
    if isinstance(test, tuple | list) and len(test) != 2:
        raise InputError("test must be a pair (X, y), or a frame that holds the response.")
    X, y = test if isinstance(test, tuple | list) else (test, problem.named.get("y"))
    try:
        X = read_features(X)
        response, name, _ = find_response(problem.formulas, X, y)
        values, labels = read_response(response, name, problem.data.classes is not None)
        column = problem.named.get("sample_weight")
        weights = None if column is None else read_weights(read_column("sample_weight", column, X))
        X = same_columns("X", X, problem)
        kept = are_complete(X, problem) & ~np.isnan(values + (0 if weights is None else weights))
    except InputError as error:
        raise InputError(f"{IN_TEST_ROWS}: {error}") from error
    rows = np.flatnonzero(kept)
    data = Data(take_rows(X, rows), values[rows], rows, None if weights is None else weights[rows])
    if not data.n_weighted:
        raise InputError("No test row is complete and has a weight above 0.")
    if labels is not None:
        data = _in_known_classes(data, labels, problem.data.classes)
    message = (
        f"{len(kept) - len(rows):,} of {counted(len(kept), 'test row')} left out as incomplete."
    )
    return data, [] if kept.all() else [Check("rows_dropped", message)]


def _in_known_classes(data: Data, labels: Any, classes: Any) -> Data:
    given = labels[data.y.astype(np.intp)]
    codes = pd.Index(classes).get_indexer(given)
    if (codes < 0).any():
        raise InputError(
            f"The test rows have the class {given[codes < 0].tolist()[0]!r}, which no training "
            "row has. Correct the label, or leave those rows out."
        )
    return replace(data, y=codes * 1.0, classes=classes)
