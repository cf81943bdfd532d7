"""Held-out losses by independent unit: a row, averaged over its repeats, or a whole group."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outsample.criteria import Totals, variance
from outsample.data import Data, weighted_mean
from outsample.losses import Loss
from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.blocks import BLOCK_CELLS, in_threads
from outsample.splits import Splits

MOST_BUCKETS = 500


@dataclass(frozen=True)
class Spread:
    """The mean of some units' values, its plain standard error, and Pearson's kurtosis.

    ``serial`` is the variance that correlation between neighbours in time adds to the mean's.
    """

    mean: float
    se: float
    kurtosis: float
    serial: float

    @classmethod
    def of(cls, mean: float, n: int, second: float, fourth: float, scale: float) -> "Spread":
        """Take the sums of powers of the units' pulls on the mean, measured in ``scale``."""
        se = scale * np.sqrt(second / n / (n - 1)) if n > 1 else np.nan
        se = 0.0 if se < 1e-14 * abs(mean) else se  # equal losses, but for rounding
        return cls(mean, float(se), n * fourth / second / second if second else 3.0, 0.0)


@dataclass(frozen=True)
class Scheme:
    """What the table needs to know of the splits."""

    words: str
    n_folds: int
    leaves_one_out: bool
    training_share: float


class Losses:
    """The candidates' held-out losses, in as much detail as the table and its error bars need.

    Subclasses give `unit_losses` or, if the units are too many to keep, `spreads` and `bucketed`.
    """

    loss: Loss
    totals: Totals
    scheme: Scheme
    has_groups: bool
    n_units: int
    unit_weights: Floats | None = None
    _is_serial = False

    def unit_losses(self, candidate: int) -> Floats:
        raise NotImplementedError

    def means(self, loss: Loss) -> Floats:
        """Return each candidate's mean under another loss: the squared or the 0/1."""
        raise NotImplementedError

    @property
    def observed_variance(self) -> float:
        return self.totals.variance

    def spreads(self, candidates: Sequence[int], baseline: int | None = None) -> list[Spread]:
        """Summarise each candidate's losses, or their excess over those of ``baseline``."""
        base = None if baseline is None else self.unit_losses(baseline)

        def spread_of(candidate: int) -> Spread:
            with np.errstate(invalid="ignore", over="ignore"):
                losses = self.unit_losses(candidate)
                return self.spread(losses if base is None else losses - base)

        return list(in_threads(spread_of, candidates, worthwhile=self.n_units > BLOCK_CELLS // 4))

    def bucketed(
        self, candidates: Sequence[int], baseline: int, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """Sum the excess losses, and the weights, in random buckets, which vary as units do."""
        n = self.n_units
        buckets = np.arange(n) if n <= MOST_BUCKETS else rng.integers(MOST_BUCKETS, size=n)
        weights = np.ones(n) if self.unit_weights is None else self.unit_weights
        base = self.unit_losses(baseline)
        excess = [np.bincount(buckets, weights * (self.unit_losses(c) - base)) for c in candidates]
        return np.array(excess), np.bincount(buckets, weights).astype(np.float64)

    def spread(self, values: Floats) -> Spread:
        """Summarise one value per unit, such as losses or their differences."""
        n, weights = self.n_units, self.unit_weights
        mean = weighted_mean(values, weights)
        # Each unit's pull on the mean, in units that keep its fourth power within range.
        scale = abs(mean) or 1.0
        pulls = values - mean
        pulls *= 1 / scale if weights is None else weights * (n / weights.sum() / scale)
        in_runs = _variance_in_runs(pulls) * scale * scale if self._is_serial else 0.0
        squares = np.square(pulls, out=pulls)
        second, fourth = float(squares.sum()), float(np.einsum("i,i->", squares, squares))
        spread = Spread.of(mean, n, second, fourth, scale)
        plain = spread.se * spread.se
        return replace(spread, serial=in_runs - plain) if in_runs > plain else spread


class HeldOut(Losses):
    """Every candidate's predictions for the same rows. Losses are derived when asked for."""

    def __init__(
        self, data: Data, splits: Splits, loss: Loss, predictions: Sequence[Floats]
    ) -> None:
        self.loss, self.predictions, rows = loss, predictions, splits.rows
        self.totals, self.has_groups = Totals.of(data), data.groups is not None
        self.scheme = Scheme(
            splits.scheme, len(splits), splits.leaves_one_out, splits.training_share
        )
        self._is_serial = splits.time_ordered and data.groups is None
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

    def means(self, loss: Loss) -> Floats:
        losses = (loss.per_row(self.observed, each) for each in self.predictions)
        with np.errstate(over="ignore", invalid="ignore"):
            return np.array([weighted_mean(each, self.weights) for each in losses])

    @property
    def observed_variance(self) -> float:
        return variance(self.observed, self.weights)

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


def _variance_in_runs(deviations: Floats) -> float:
    """Estimate the variance of a series' mean from the means of all runs of one length."""
    n = len(deviations)
    length = int(np.sqrt(n))
    if length < 2:
        return 0.0
    sums = np.append(0, np.cumsum(deviations))
    return float(np.mean(np.square(sums[length:] - sums[:-length])) / length / (n - length))
