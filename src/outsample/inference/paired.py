"""Is one candidate really better than another? Their losses are paired on the same rows."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from outsample.inference.intervals import Uncertainty, freedom
from outsample.inference.units import Losses

FEW_DF = 4


@dataclass(frozen=True)
class Paired:
    """A difference of two errors, with its standard error, 95% limits and two-sided p-value."""

    difference: float
    se: float
    low: float
    high: float
    pvalue: float


def paired(held_out: Losses, bars: Uncertainty, first: int, second: int) -> Paired:
    """Compare ``first`` less ``second``, allowing for rows having predicted each other.

    The plain variance is part noise in the two fits, which rows share, and part a true
    difference, which they do not. The covariance is taken as half of it, and at most the sum of
    the two models' own.
    """
    (spread,) = held_out.spreads([first], second)
    own, errors = bars.covariance[[first, second]], np.abs(bars.error[[first, second]])
    with np.errstate(over="ignore", invalid="ignore"):
        # Models a few df apart can agree closely by chance, which makes the plain variance tiny.
        gap = min(np.ptp(own / errors**2), 4 * FEW_DF / held_out.n_units**2) if errors.all() else 0
        covariance = np.fmax(gap * errors.min() ** 2, min(np.square(spread.se) / 2, own.sum()))
        se = float(np.hypot(spread.se, np.sqrt(covariance + spread.serial)))
    difference, df = spread.mean, freedom(held_out.n_units, spread.kurtosis)
    if abs(difference) <= 1e-12 * errors.max():  # the same fit, but for rounding
        difference = 0.0
    with np.errstate(divide="ignore"):
        statistic = np.abs(difference) / np.float64(se) if difference else 0.0
    margin, pvalue = float(stdtrit(df, 0.975) * se), float(2 * stdtr(df, -statistic))
    return Paired(difference, se, difference - margin, difference + margin, pvalue)
