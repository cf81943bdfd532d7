"""Standard errors and intervals that allow for each row having helped to predict the others."""

import numpy as np
from scipy.special import stdtrit

from outsample.numerics.arrays import Floats

WIDEST_RELATIVE_MARGIN = 0.8


def shared_covariance(error: Floats, train_error: Floats, df: Floats, n: int) -> Floats:
    """Return the covariance among held-out losses: from df where known, else from the overfit."""
    from_df = 4 * error**2 * df / (np.where(df < n - 1, n - df, np.nan) * n)
    from_overfit = 4 * np.abs(error) * np.maximum(error - train_error, 0) / n
    return np.where(np.isnan(from_df), from_overfit, from_df)


def error_interval(error: Floats, se: Floats, kurtosis: Floats, n: int) -> tuple[Floats, Floats]:
    """Return 95% limits for a mean of skewed, positive losses, whose error grows with the mean."""
    freedom = np.minimum(n - 1, 2 * n / np.maximum(kurtosis - 1, 1e-9))
    margin = stdtrit(freedom, 0.975) * se
    relative = margin / np.where(error > 0, error, np.nan)
    low = error / (1 + relative)
    high = error / (1 - np.minimum(relative, WIDEST_RELATIVE_MARGIN))
    return np.where(error > 0, low, error - margin), np.where(error > 0, high, error + margin)
