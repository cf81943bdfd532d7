"""Standard errors and intervals that allow for each row having helped to predict the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from outsample.inference.units import Losses, Spread
from outsample.losses import POISSON, SQUARED, ZERO_ONE
from outsample.numerics.arrays import Floats

WIDEST_RELATIVE_MARGIN = 0.8


@dataclass(frozen=True)
class Uncertainty:
    """For each candidate, its error's ``plain_se`` and the variance that this leaves out.

    ``covariance`` comes from rows predicting each other, ``serial`` from their order in time.
    ``relative_gain`` is the share of the error that a fit to all rows, not a fold's, may save.
    """

    error: Floats
    plain_se: Floats
    covariance: Floats
    serial: Floats
    kurtosis: Floats
    relative_gain: Floats
    n_units: int
    is_proportion: bool

    @property
    def se(self) -> Floats:
        return np.hypot(self.plain_se, np.sqrt(self.covariance + self.serial))

    @property
    def relative_margin(self) -> Floats:
        return self._margin / np.where(self.error > 0, self.error, np.nan)

    @property
    def _margin(self) -> Floats:
        return np.asarray(stdtrit(freedom(self.n_units, self.kurtosis), 0.975) * self.se)

    def interval(self, centre: Floats) -> tuple[Floats, Floats]:
        """Return 95% limits around the errors, or around corrected estimates of them."""
        low, high = self._wilson(centre) if self.is_proportion else self._by_ratios(centre)
        return low * (1 - self.relative_gain), high

    def _by_ratios(self, centre: Floats) -> tuple[Floats, Floats]:
        # The spread of positive losses grows with their mean, so the limits are ratios.
        ratio, is_positive = self.relative_margin, self.error > 0
        low, high = centre / (1 + ratio), centre / (1 - np.minimum(ratio, WIDEST_RELATIVE_MARGIN))
        low = np.where(is_positive, low, centre - self._margin)
        return low, np.where(is_positive, high, centre + self._margin)

    def _wilson(self, centre: Floats) -> tuple[Floats, Floats]:
        """Wilson's interval, for as many independent rows as would give this standard error."""
        binomial = self.error * (1 - self.error)
        n = np.where(self.se > 0, binomial / np.where(self.se > 0, self.se**2, 1), self.n_units)
        spread = stdtrit(self.n_units - 1, 0.975) ** 2 / n
        middle, half = centre + spread / 2, np.sqrt(spread * (centre * (1 - centre) + spread / 4))
        limits = np.clip(np.array([middle - half, middle + half]) / (1 + spread), 0, 1)
        return limits[0], limits[1]


def freedom(n_units: int, kurtosis: Floats | float) -> Floats:
    """Heavy tails leave a variance poorly known, as few degrees of freedom would."""
    return np.asarray(np.minimum(n_units - 1, 2 * n_units / np.maximum(kurtosis - 1, 1e-9)))


def uncertainty(
    held_out: Losses, spreads: Sequence[Spread], train_error: Floats, df: Floats
) -> Uncertainty:
    """Estimate how rows sway each other's losses, from ``df`` or else from the overfit."""
    error, plain_se, serial, kurtosis = np.array(
        [(each.mean, each.se, each.serial, each.kurtosis) for each in spreads]
    ).T
    n, n_rows, size = held_out.n_units, held_out.totals.n, np.abs(error)
    share = 1.0 if held_out.scheme.leaves_one_out else held_out.scheme.training_share
    overfit = np.clip(error - train_error, 0, size)
    # Between groups, only that part of the loss counts which a group's rows have in common.
    common = np.minimum(size, plain_se * np.sqrt(n / 2)) if held_out.has_groups else size
    covariance = 4 * common * np.minimum(overfit, common) / n
    gain = (1 - share) * overfit / 2

    if held_out.totals.has_classes:
        covariance = np.minimum(covariance, plain_se**2)
    elif held_out.loss in (SQUARED, POISSON):
        odds = df / np.where(df < n_rows * share - 1, n_rows * share - df, np.nan)
        from_df = 4 * error**2 * odds / n_rows
        if held_out.has_groups:
            covariance = np.fmax(from_df, covariance)
        else:
            covariance = np.where(np.isnan(odds), covariance, from_df)
            gain = np.where(np.isnan(odds), gain, error * (1 - share) * df / (n_rows - df) / share)
    if held_out.scheme.n_folds == 1:  # no held-out row helped to predict another
        covariance = np.zeros_like(error)
    return Uncertainty(
        error=error,
        plain_se=plain_se,
        covariance=np.nan_to_num(covariance),
        serial=serial,
        kurtosis=kurtosis,
        relative_gain=np.nan_to_num(gain / error),
        n_units=n,
        is_proportion=held_out.loss is ZERO_ONE,
    )


def projection_df(df: Floats, trace_of_square: Floats, n: int) -> Floats:
    """Return the df of a least-squares fit in which rows sway each other as much.

    A smoother that shrinks all directions alike, as wide ridge does, has a large df and yet
    little off its diagonal.
    """
    odds = n * np.maximum(trace_of_square - df**2 / n, 0) / (n - df) ** 2
    return np.where(np.isfinite(odds), np.minimum(n * odds / (1 + odds), df), df)
