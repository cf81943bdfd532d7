"""Held-out losses by independent unit: a row, averaged over its repeats, or a whole group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outsample.data import Data, weighted_mean
from outsample.losses import Loss
from outsample.numerics.arrays import Floats, Indices
from outsample.splits import Splits


@dataclass(frozen=True)
class Spread:
    """The mean of some units' values, its plain standard error, and Pearson's kurtosis.

    ``serial`` is the variance that correlation between neighbours in time adds to the mean's.
    """

    mean: float
    se: float
    kurtosis: float
    serial: float


class HeldOut:
    """Every candidate's predictions for the same rows. Losses are derived when asked for."""

    def __init__(
        self, data: Data, splits: Splits, loss: Loss, predictions: Sequence[Floats]
    ) -> None:
        self.loss, self.predictions, rows = loss, predictions, splits.rows
        self._is_serial = splits.time_ordered and data.groups is None
        self.has_classes, self.has_groups = data.classes is not None, data.groups is not None
        self.n_weighted_rows = data.n_weighted
        self.observed = data.y[rows]
        self.weights = None if data.weights is None else data.weights[rows]
        labels = rows if data.groups is None else data.groups[rows]
        self._unit: Indices | None = None
        self.unit_weights = self.weights
        if np.bincount(labels).max() > 1 or (self.weights is not None and not self.weights.all()):
            self._unit = labels
            totals = np.bincount(labels, self.weights).astype(np.float64)
            self._counts = totals > 0
            self.unit_weights = totals[self._counts]
        self.n_units = len(rows) if self.unit_weights is None else len(self.unit_weights)

    def row_losses(self, candidate: int) -> Floats:
        return self.loss.per_row(self.observed, self.predictions[candidate])

    def unit_losses(self, candidate: int) -> Floats:
        return self.by_unit(self.row_losses(candidate))

    def by_unit(self, losses: Floats) -> Floats:
        if self._unit is None or self.unit_weights is None:
            return losses
        weighted = (
            losses if self.weights is None else np.where(self.weights, losses, 0) * self.weights
        )
        return np.asarray(np.bincount(self._unit, weighted)[self._counts] / self.unit_weights)

    def spread(self, values: Floats) -> Spread:
        """Summarise one value per unit, such as losses or their differences."""
        n, weights = self.n_units, self.unit_weights
        mean = weighted_mean(values, weights)
        # Each unit's pull on the mean, in units that keep its fourth power within range.
        scale = abs(mean) or 1.0
        pulls = values - mean
        pulls *= 1 / scale if weights is None else weights * (n / weights.sum() / scale)
        in_runs = _variance_in_runs(pulls) * scale**2 if self._is_serial else 0.0
        squares = np.square(pulls, out=pulls)
        second, fourth = float(squares.sum()), float(np.einsum("i,i->", squares, squares))
        se = scale * np.sqrt(second / n / (n - 1)) if n > 1 else np.nan
        kurtosis = n * fourth / second / second if second else 3.0
        return Spread(mean, float(se), kurtosis, float(np.fmax(in_runs - se**2, 0)))


def _variance_in_runs(deviations: Floats) -> float:
    """Estimate the variance of a series' mean from the means of all runs of one length."""
    n = len(deviations)
    length = int(np.sqrt(n))
    if length < 2:
        return 0.0
    sums = np.append(0, np.cumsum(deviations))
    return float(np.mean(np.square(sums[length:] - sums[:-length])) / length / (n - length))
