"""Bootstrap resamples, as the number of times that each row is drawn."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np

from outsample.data import Data
from outsample.errors import InputError
from outsample.numerics.arrays import Indices

MOST_RESAMPLES = 1_000_000


def bootstrap_counts(rng: np.random.Generator, n_resamples: int, n_units: int) -> Indices:
    """Return how often each resample draws each unit."""
    drawn = rng.integers(n_units, size=(n_resamples, n_units))
    drawn += n_units * np.arange(n_resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape)


def resamples(data: Data, n_boot: int, seed: int, per_block: int) -> Iterator[Indices]:
    """Yield, in blocks, how often each resample of the rows, or of whole groups, has each row."""
    rng, units = np.random.default_rng(seed), data.units
    if not units.any():
        raise InputError("groups has only 1 group, so there is nothing to draw. Check the column.")
    for first in range(0, n_boot, per_block):
        yield bootstrap_counts(rng, min(per_block, n_boot - first), units.max() + 1)[:, units]


def read_resamples(argument: str, count: Any) -> int:
    if not isinstance(count, Integral) or not 2 <= int(count) <= MOST_RESAMPLES:
        raise InputError(
            f"{argument}={count!r} must be a whole number from 2 to {MOST_RESAMPLES:,}."
        )
    return int(count)
