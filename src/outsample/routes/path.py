"""What a route provides: several candidates fitted together, and shortcuts to their folds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from outsample.data import Data, Features, are_finite
from outsample.findings import Finding
from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.maps import Maps
from outsample.routes.steps import Step
from outsample.splits import Splits

# cv="auto" counts operations, never seconds, so that its choice is the same on every machine.
CHEAP_FITS = 20
CHEAP_OPERATIONS = 3e10
OPERATIONS_PER_CALL = 2e7
# A solver has stopped far short if its fit is off by this share of the residuals' size.
FAR_FROM_OPTIMUM = 0.03


class NoShortcut(Exception):
    """These rows are beyond a route that the estimator's settings had earned."""


class Path:
    """Candidates that differ along one path, such as a penalty, fitted to the same rows.

    Predictions have the shape (candidates, rows), and for classes a further axis, as made by
    `with_labels`. NaN in them means "refit for this one".
    Only `predict` is required; a path without shortcuts is fitted anew in each fold.
    """

    loo_is_free = False
    """Whether `loo` costs about as much as the one fit."""

    depends_on_span_only = False
    """Whether the shortcuts hold for any basis and any offsets of the same columns."""

    has_trace = False
    """Whether `df` is an exact trace, although the fit is not linear in y."""

    is_factored = False
    """Whether `maps` avoids forming an n x n matrix for each candidate."""

    def __init__(self, data: Data, size: int) -> None:
        self.data, self.size = data, size

    def predict(self, X: Features) -> Floats:
        raise NotImplementedError

    def fitted(self) -> Floats:
        return self.predict(self.data.X)

    def training_squares(self) -> Floats | None:
        """Return the mean squared residuals, if they are known without a pass over the rows."""
        return None

    def df(self) -> Floats:
        return np.full(self.size, np.nan)

    def trace_of_square(self) -> Floats:
        """Return tr(S S) where it comes free. It narrows the error bars of a shrinking fit."""
        return np.full(self.size, np.nan)

    @cached_property
    def loo(self) -> Floats | None:
        """Each row's prediction from a fit to all the others."""
        return None

    def without_folds(self, splits: Splits) -> Floats | None:
        """Return each fold's predictions from a fit to all the other rows."""
        return None

    def held_out(self, splits: Splits) -> Floats | None:
        if splits.leaves_one_out:
            return self.loo
        if splits.complementary:
            return self.without_folds(splits)
        if splits.with_gaps_held_out is None:
            return None
        wider, positions = splits.with_gaps_held_out
        predictions = self.without_folds(wider)
        return None if predictions is None else predictions[:, positions]

    def resampled(self, counts: Indices, X: Features) -> Floats | None:
        """Predict X from a fit to each resample, given as row counts, along a second axis."""
        return None

    def with_responses(self, Y: Floats, X: Features) -> Floats | None:
        """Predict X from a fit to each row of Y, along a second axis, where there are no `maps`."""
        return None

    def is_cheap(self, splits: Splits) -> bool:
        """Tell whether leaving out each row, or each group, costs no more than a few fits."""
        return False

    def rows_of_leverage_one(self, candidate: int) -> Indices:
        return np.empty(0, dtype=np.intp)

    def findings(self, candidate: int) -> list[Finding]:
        return []

    def chosen_columns(self, candidate: int) -> Indices | None:
        """Return the columns that a search kept."""
        return None

    def hardest_first(self) -> Sequence[int]:
        """Order the candidates whose own solver iterates, and so may stop short of this optimum."""
        return ()

    def leave_to_refits(self, candidate: int) -> None:
        """Take note that a candidate's shortcuts will not be used."""

    def as_its_solver_fits(self, candidate: int) -> Floats | None:
        """Return the values that the estimator's own solver fits, if quicker than by a refit."""
        return None

    def leverage(self) -> Floats | None:
        """Return the diagonal of each smoother matrix, if the fits are linear in y."""
        return None

    def maps(self, X: Features) -> Iterable[Maps] | None:
        """Return the candidates' maps from y to the predictions at X, if they are linear."""
        return None

    def residual_maps(self) -> Iterable[Maps] | None:
        """Return maps from y whose values, over their diagonal, are the leave-one-out errors."""
        return None

    def span(self) -> Floats | None:
        """Return weighted orthonormal columns, if the first candidate projects y onto them."""
        return None


def affordable(n_fits: float, operations_per_fit: float) -> bool:
    work = n_fits * (operations_per_fit + OPERATIONS_PER_CALL)
    return n_fits <= CHEAP_FITS or work <= CHEAP_OPERATIONS


def gaps(predictions: Floats) -> np.ndarray:
    """Mark the positions that some candidate left to refitting."""
    with np.errstate(invalid="ignore", over="ignore"):
        return ~are_finite(predictions.sum(axis=0))


@dataclass(frozen=True)
class Match:
    """A route's claim to a candidate.

    Candidates with equal ``front``, ``fit`` and ``shared`` reach ``fit(shared, values, data)``
    together, each with its ``value``, after the steps in ``front`` have made the features.
    """

    route: str
    fit: Callable[[Any, list[Any], Data], Path]
    front: tuple[Step, ...]
    shared: Any = None
    value: Any = None
