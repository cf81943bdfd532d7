"""Cubic smoothing splines in linear time: fits, held-out values and the choice of penalty."""

from dataclasses import dataclass
from functools import cached_property
from math import ceil

import numpy as np
from scipy.optimize import brentq

from outsample.errors import InputError
from outsample.numerics import compiled
from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.blocks import in_threads

# log10 of the penalties that stand for 0 and infinity, once x spans 1 and weights average 1.
INTERPOLATING, STRAIGHT = -60.0, 30.0


@dataclass(frozen=True)
class Curves:
    """Piecewise cubics by their values and slopes at the knots; straight beyond the ends."""

    knots: Floats
    values: Floats
    slopes: Floats

    def predict(self, x: Floats) -> Floats:
        inside = np.clip(x, self.knots[0], self.knots[-1])
        left = np.searchsorted(self.knots, inside, side="right") - 1
        right = np.minimum(left + 1, len(self.knots) - 1)
        step = x - self.knots[left]
        width = self.knots[right] - self.knots[left]
        t = (inside - self.knots[left]) / np.where(width > 0, width, 1)
        start, slope = self.values[:, left], self.slopes[:, left]
        rise, end_slope = self.values[:, right] - start, self.slopes[:, right]
        bend = rise * (3 - 2 * t) - width * (slope * (2 - t) + end_slope * (1 - t))
        return np.asarray(start + step * slope + t * t * bend)


class SplineRows:
    """Rows of positive weight, gathered at their distinct x and freed of their units."""

    def __init__(self, sample: Sample) -> None:
        if sample.X.shape[1] != 1:
            raise InputError(
                f"SmoothingSpline takes one column, but X has {sample.X.shape[1]}. "
                "Choose one, or use RegressionSpline, which adds a curve for each."
            )
        self.sample = sample
        self.knots, self.knot_of = np.unique(sample.X[:, 0].astype(np.float64), return_inverse=True)
        self.range = float(self.knots[-1] - self.knots[0]) or 1.0
        self.gaps = np.concatenate([[0], np.diff(self.knots) / self.range, [0]])
        self.row_weights = sample.w / sample.w.mean()
        self.level = float(sample.y[0])
        self.y = sample.y - self.level
        self.weights = np.bincount(self.knot_of, self.row_weights)
        self.means = np.bincount(self.knot_of, self.row_weights * self.y) / self.weights
        self.log_unit = float(3 * np.log10(self.range) + np.log10(sample.w.mean()))

    def fit(self, penalties: Floats) -> "SplineFit":
        with np.errstate(divide="ignore"):
            logs = np.clip(np.log10(penalties) - self.log_unit, INTERPOLATING, STRAIGHT)
        return SplineFit(self, *self._sweep(logs, at_knots=True))

    def penalty_for(self, df: float) -> float:
        """Return the penalty whose smoother has this trace: NaN if there are too few knots."""
        n_knots = len(self.knots)
        if df <= 2 or df >= n_knots:
            return np.inf if df <= 2 else 0.0 if df == n_knots else np.nan
        low, high = INTERPOLATING, STRAIGHT
        for _ in range(2):
            logs = np.linspace(low, high, compiled.spline.LANES + 2)
            place = np.searchsorted(self._sweep(logs[1:-1])[1], n_knots - df)
            low, high = logs[place], logs[place + 1]
        root = brentq(
            lambda log: n_knots - df - self._sweep(np.array([log]))[1, 0], low, high, xtol=1e-12
        )
        return float(10 ** (root + self.log_unit))

    def penalty_by_gcv(self) -> float:
        """Scan from near interpolation to a straight line, then close in on the lowest point."""
        n, n_knots = len(self.y), len(self.knots)
        if n_knots < 3:
            return np.inf
        within_ties = np.einsum(
            "i,i->", self.row_weights, np.square(self.y - self.means[self.knot_of])
        )
        roughest = np.log10(1e-4 * n / n_knots) + 3 * np.log10(np.median(self.gaps[1:-1]))
        smoothest = np.log10(100.0 * n)
        # Few rows can give GCV several narrow dips; many make it smooth, and each scan costly.
        step, lanes = 1.0 if n_knots > 5000 else 0.25, compiled.spline.LANES
        logs = np.linspace(smoothest, roughest, lanes * ceil((smoothest - roughest) / step / lanes))
        while True:
            rss, slack = self._sweep(logs)
            gcv = (within_ties + rss) / (n - n_knots + slack) ** 2
            best = int(np.argmin(gcv))
            if logs[0] - logs[1] < 0.15 and len(logs) == lanes:
                break
            logs = np.linspace(logs[max(best - 1, 0)], logs[min(best + 1, len(logs) - 1)], lanes)
        curve = np.polynomial.Chebyshev.fit(logs, gcv, 9)
        fine = np.linspace(logs[0], logs[-1], 2001)
        return float(10 ** (fine[np.argmin(curve(fine))] + self.log_unit))

    def _sweep(self, logs: Floats, at_knots: bool = False) -> Floats:
        """Return the totals, (2, penalties), or the values at the knots, (3, penalties, knots)."""
        lanes = compiled.spline.LANES

        def run(first: int) -> Floats:
            roughness = 10.0 ** -logs[first : first + lanes]
            out = np.empty((3, len(roughness), len(self.knots) * at_knots))
            totals = compiled.spline.sweep(
                self.gaps, self.weights, self.means, np.resize(roughness, lanes), out
            )
            return out if at_knots else totals[:, : len(roughness)]

        batches = in_threads(
            run, range(0, len(logs), lanes), worthwhile=len(self.knots) > 5000, fewest=2
        )
        return np.concatenate(list(batches), axis=1)


@dataclass(frozen=True)
class SplineFit:
    """For each penalty and knot: f's mean and variance given the other knots, and the slope."""

    rows: SplineRows
    others_mean: Floats
    others_variance: Floats
    slopes: Floats

    @cached_property
    def _gains(self) -> Floats:
        """The pull of a row of weight 1 on the fit at its knot."""
        return 1 / (1 / self.others_variance + self.rows.weights)

    @cached_property
    def curves(self) -> Curves:
        rows = self.rows
        slack = self._gains / self.others_variance
        values = rows.means - slack * (rows.means - self.others_mean)
        return Curves(rows.knots, values + rows.level, self.slopes / rows.range)

    @property
    def df(self) -> Floats:
        return np.asarray(np.einsum("ck,k->c", self._gains, self.rows.weights))

    def leverage(self) -> Floats:
        return self._gains[:, self.rows.knot_of] * self.rows.row_weights

    def delete_rows(self) -> Floats:
        """Predict each row from the other knots and the other rows at its own."""
        rows, at = self.rows, self.rows.knot_of
        mean, tied = self.others_mean[:, at], rows.weights[at] - rows.row_weights
        tied_sum = np.where(
            tied > 0, (rows.weights * rows.means)[at] - rows.row_weights * rows.y, 0
        )
        return (
            mean + (tied_sum - tied * mean) / (1 / self.others_variance[:, at] + tied) + rows.level
        )
