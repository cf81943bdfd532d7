"""The values that ``grid(model)`` tries when it is given none."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge

from outsample.data import Data
from outsample.errors import InputError, listing
from outsample.models.linear import Polynomial
from outsample.numerics.arrays import Sample
from outsample.routes.front import Front
from outsample.routes.steps import Step, flatten

N_PENALTIES = 30
MOST_ROWS = 5000
"""Scales and ranges are read off this many rows, spread evenly through the data."""

Values = dict[str, Iterable[Any]]


def automatic_values(estimator: Any, data: Data, seed: int) -> dict[str, tuple[Any, ...]]:
    """Return values for the last step, fitted to the scale of the features that reach it."""
    *front, (path, last) = flatten(estimator, data.X).items()
    if last.kind not in GRIDS:
        raise InputError(
            f"grid: there are no automatic values for {last.kind.__name__}. Give some, as in "
            "grid(model, max_depth=[2, 4, 8]). They exist for "
            f"{listing((kind.__name__ for kind in GRIDS), most=20)}."
        )
    counted = np.arange(len(data)) if data.weights is None else np.flatnonzero(data.weights)
    few = data.take(counted[:: -(-len(counted) // MOST_ROWS)])
    sample = Front([step.build(seed) for _, step in front], few).output.sample
    return {
        path + name: tuple(values) for name, values in GRIDS[last.kind](last, sample, data).items()
    }


def rounded(values: Iterable[float]) -> list[float]:
    """Keep two digits, so that a name can show its value exactly."""
    return list(dict.fromkeys(float(f"{value:.2g}") for value in values))


def _ridge(_: Step, sample: Sample, data: Data) -> Values:
    total = len(data) if data.weights is None else data.weights.sum()
    variances = sample.X.var(axis=0)
    variances = variances[variances > 0] if variances.any() else np.ones(1)
    # From where no column is shrunk to where all are, even if they are all but equal.
    least, most = 1e-4 * variances.min(), max(100 * variances.max(), 10 * variances.sum())
    return {"alpha": rounded(total * np.geomspace(least, most, N_PENALTIES))}


def _polynomial(_: Step, sample: Sample, data: Data) -> Values:
    p = sample.X.shape[1]
    return {"degree": range(1, int(np.clip(len(data) // (4 * p), 2, 8 if p == 1 else 4)) + 1)}


GRIDS: dict[type, Callable[[Step, Sample, Data], Values]] = {Ridge: _ridge, Polynomial: _polynomial}
