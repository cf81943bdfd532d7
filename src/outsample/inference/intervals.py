"""Standard errors and intervals that allow for each row having helped to predict the others."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from outsample.inference.units import HeldOut, Spread
from outsample.losses import POISSON, SQUARED, ZERO_ONE
from outsample.numerics.arrays import Floats
from outsample.splits import Splits

WIDEST_RELATIVE_MARGIN = 0.8


@dataclass(frozen=True)
class Uncertainty:
    """For each candidate, its error's ``plain_se`` and the ``covariance`` that this leaves out."""

    error: Floats
    plain_se: Floats
    covariance: Floats
    kurtosis: Floats
    n_units: int
    is_proportion: bool

    @property
    def se(self) -> Floats:
        return np.sqrt(self.plain_se**2 + self.covariance)

    @property
    def relative_margin(self) -> Floats:
        return self._margin / np.where(self.error > 0, self.error, np.nan)

    @property
    def _margin(self) -> Floats:
        # Heavy tails leave the variance itself poorly known, as few degrees of freedom would.
        n = self.n_units
        freedom = np.minimum(n - 1, 2 * n / np.maximum(self.kurtosis - 1, 1e-9))
        return np.asarray(stdtrit(freedom, 0.975) * self.se)

    def interval(self, centre: Floats) -> tuple[Floats, Floats]:
        """Return 95% limits around the errors, or around corrected estimates of them."""
        if self.is_proportion:
            return self._wilson(centre)
        # The spread of positive losses grows with their mean, so the limits are ratios.
        low = centre / (1 + self.relative_margin)
        high = centre / (1 - np.minimum(self.relative_margin, WIDEST_RELATIVE_MARGIN))
        is_positive = self.error > 0
        return np.where(is_positive, low, centre - self._margin), np.where(
            is_positive, high, centre + self._margin
        )

    def _wilson(self, centre: Floats) -> tuple[Floats, Floats]:
        """Wilson's interval, for as many independent rows as would give this standard error."""
        binomial = self.error * (1 - self.error)
        n = np.where(self.se > 0, binomial / np.where(self.se > 0, self.se**2, 1), self.n_units)
        spread = stdtrit(self.n_units - 1, 0.975) ** 2 / n
        middle, half = centre + spread / 2, np.sqrt(spread * (centre * (1 - centre) + spread / 4))
        return np.maximum(middle - half, 0) / (1 + spread), np.minimum(
            (middle + half) / (1 + spread), 1
        )


def uncertainty(
    held_out: HeldOut, spreads: Sequence[Spread], train_error: Floats, df: Floats, splits: Splits
) -> Uncertainty:
    """Estimate the covariance among held-out losses, from df or else from the overfit."""
    error, plain_se, kurtosis = np.array(
        [(each.mean, each.se, each.kurtosis) for each in spreads]
    ).T
    n, n_rows = held_out.n_units, held_out.n_weighted_rows
    covariance = 4 * np.abs(error) * np.maximum(error - train_error, 0) / n
    if held_out.has_classes:
        covariance = np.minimum(covariance, plain_se**2)
    elif held_out.loss in (SQUARED, POISSON):
        n_fitted = n_rows * splits.training_share if not splits.by_single_units else n_rows
        from_df = 4 * error**2 * df / (np.where(df < n_fitted - 1, n_fitted - df, np.nan) * n_rows)
        covariance = (
            np.fmax(from_df, covariance)
            if held_out.has_groups
            else np.where(np.isnan(from_df), covariance, from_df)
        )
    if len(splits) == 1:  # no held-out row helped to predict another
        covariance = np.zeros_like(error)
    return Uncertainty(
        error, plain_se, np.nan_to_num(covariance), kurtosis, n, held_out.loss is ZERO_ONE
    )
