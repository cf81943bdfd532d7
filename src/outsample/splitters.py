"""Schemes for ``cv`` that scikit-learn lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import BaseCrossValidator

from outsample.errors import InputError, counted
from outsample.numerics.arrays import Indices


@dataclass(frozen=True)
class Holdout:
    """One random split. Make it with `holdout`."""

    fraction: float


def holdout(fraction: float = 0.2) -> Holdout:
    """Return a ``cv`` that tests on a random ``fraction`` of the rows, or of the groups."""
    if not isinstance(fraction, Real) or not 0 < fraction < 1:
        raise InputError(f"holdout({fraction!r}): the fraction must lie between 0 and 1, as 0.2.")
    return Holdout(float(fraction))


class GapKFold(BaseCrossValidator):
    """Test on contiguous blocks of rows, and train on all but the rows near each block.

    For rows in order of time or place whose noise is correlated. It works wherever a
    scikit-learn splitter does.

    Parameters
    ----------
    n_splits : int, default 10
    gap : int, optional
        The rows left unused on each side of a test block. Choose it beyond the reach of the
        correlation. By default it is the square root of the number of rows.
    """

    def __init__(self, n_splits: int = 10, *, gap: int | None = None) -> None:
        if not isinstance(n_splits, Integral) or n_splits < 2:
            raise InputError(f"GapKFold: n_splits={n_splits!r} must be a whole number, 2 or more.")
        if gap is not None and (not isinstance(gap, Integral) or gap < 0):
            raise InputError(f"GapKFold: gap={gap!r} must be a whole number of rows, 0 or more.")
        self.n_splits: int = n_splits
        self.gap: int | None = gap

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of test blocks."""
        return self.n_splits

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[Indices, Indices]]:
        """Yield the training and test rows of each block, in order."""
        rows = np.arange(np.shape(X)[0])
        gap = int(np.sqrt(len(rows))) if self.gap is None else self.gap
        for test in np.array_split(rows, self.n_splits):
            train = rows[(rows < test[0] - gap) | (rows > test[-1] + gap)] if len(test) else test
            if not len(train):
                raise InputError(
                    f"{counted(len(rows), 'row')} are too few for {self.n_splits} blocks with a "
                    f"gap of {gap}. Lower n_splits or gap."
                )
            yield train, test
