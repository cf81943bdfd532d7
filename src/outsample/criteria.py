"""Formulas that judge a model from one fit: R², the noise variance, Cp, AIC, BIC and GCV."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, xlogy

from outsample.data import Data, weighted_mean
from outsample.numerics.arrays import EPS, Floats

CONVENTIONS = {
    "esl": "AIC is per row and BIC a total; least squares uses one sigma2 for all",
    "r": "AIC and BIC as in R, where least squares counts its own variance as a parameter",
    "statsmodels": "AIC and BIC as in statsmodels, where the variance is not a parameter",
}


def variance(values: Floats, weights: Floats | None) -> float:
    """Return the weighted variance, or NaN for constant values, against which R² means nothing."""
    counted = values if weights is None else values[weights > 0]
    if np.ptp(counted) <= 4 * EPS * abs(counted[0]):
        return np.nan
    shifted = values - counted[0]
    return weighted_mean(np.square(shifted - weighted_mean(shifted, weights)), weights)


@dataclass(frozen=True)
class Totals:
    """All that the criteria need to know of the response and the weights.

    ``n`` counts the rows of positive weight, and ``log_weights`` sums the logarithms of their
    weights over the mean weight.
    """

    n: int
    weight: float
    variance: float
    largest: float
    log_weights: float
    has_classes: bool = False

    @classmethod
    def of(cls, data: Data) -> "Totals":
        positive = np.ones(1) if data.weights is None else data.weights[data.weights > 0]
        return cls(
            n=data.n_weighted,
            weight=float(positive.mean() * data.n_weighted),
            variance=variance(data.y, data.weights),
            largest=float(np.abs(data.y).max()),
            log_weights=float(np.log(positive / positive.mean()).sum()),
            has_classes=data.classes is not None,
        )


def estimate_noise(
    df: Floats, squared_error: Floats, families: Sequence[Hashable], n: int
) -> tuple[float, int | None]:
    """Return sigma2 and the candidate that it comes from.

    Each family offers its most flexible member with ``df <= n / 2``, or failing that its least
    flexible. Bias only inflates the estimate, so the smallest offer wins.
    """
    estimates = squared_error * n / _residual_df(df, n)
    offers: dict[Hashable, list[int]] = {}
    for candidate in np.flatnonzero(np.isfinite(estimates)).tolist():
        offers.setdefault(families[candidate], []).append(candidate)
    chosen = [
        min(members, key=lambda i: (-df[i] if df[i] <= n / 2 else df[i], estimates[i]))
        for members in offers.values()
    ]
    if not chosen:
        return np.nan, None
    source = min(chosen, key=lambda i: estimates[i])
    return float(estimates[source]), source


def mallows_cp(squared_error: Floats, df: Floats, sigma2: float, n: int) -> Floats:
    return squared_error + 2 * df * sigma2 / n


def generalised_cv(squared_error: Floats, df: Floats, n: int) -> Floats:
    return squared_error * (n / _residual_df(df, n)) ** 2


def gaussian_deviance(squared_error: Floats, totals: Totals) -> Floats:
    """Return -2 times the log-likelihood at each model's own best variance."""
    own_variance = np.where(squared_error > 0, squared_error, np.nan)
    return np.asarray(totals.n * (np.log(2 * np.pi * own_variance) + 1) - totals.log_weights)


def saturated_poisson(counts: Floats) -> Floats:
    """Return what each row adds to its Poisson deviance to make -2 times its log-likelihood."""
    return np.asarray(-2 * (xlogy(counts, counts) - counts - gammaln(counts + 1)))


def information_criteria(
    deviance: Floats, n_parameters: Floats, n: int, convention: str
) -> tuple[Floats, Floats]:
    """Return AIC and BIC from -2 times the log-likelihood."""
    aic = deviance + 2 * n_parameters
    return aic / n if convention == "esl" else aic, deviance + n_parameters * np.log(n)


def _residual_df(df: Floats, n: int) -> Floats:
    return np.where(df < n * (1 - 1e-12), n - df, np.nan)
