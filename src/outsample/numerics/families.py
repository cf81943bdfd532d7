"""Distributions with canonical links. Predictors and means have the shape (..., outputs, rows).

K classes have K - 1 outputs: the log odds of each against the first.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outsample.numerics.arrays import Floats


@dataclass(frozen=True)
class Family:
    """``cumulant`` takes the predictors and their means; less ``y @ predictors`` it is the loss."""

    mean: Callable[[Floats], Floats]
    cumulant: Callable[[Floats, Floats], Floats]
    variance: Callable[[Floats], Floats]
    link: Callable[[Floats], Floats]


def logistic(predictor: Floats) -> Floats:
    """Like `scipy.special.expit`, but on NumPy's vectorised exponential."""
    mean = np.negative(predictor)
    with np.errstate(over="ignore"):
        np.exp(mean, out=mean)
    mean += 1
    return np.reciprocal(mean, out=mean)


def probabilities(log_odds: Floats) -> Floats:
    """Return the probability of every class, the first included, each to its full precision."""
    largest = log_odds.max(axis=-2, keepdims=True, initial=0)
    shares = np.empty((*log_odds.shape[:-2], log_odds.shape[-2] + 1, log_odds.shape[-1]))
    np.negative(largest, out=shares[..., :1, :])
    np.subtract(log_odds, largest, out=shares[..., 1:, :])
    np.exp(shares, out=shares)
    shares *= 1 / shares.sum(axis=-2, keepdims=True)
    return shares


def _later_probabilities(log_odds: Floats) -> Floats:
    return logistic(log_odds) if log_odds.shape[-2] == 1 else probabilities(log_odds)[..., 1:, :]


def _log_sum_of_odds(log_odds: Floats, means: Floats) -> Floats:
    """Read it off the likeliest class, whose probability cannot have underflowed."""
    likeliest = np.maximum(means.max(axis=-2), 1 - means.sum(axis=-2))
    return np.asarray(log_odds.max(axis=-2, initial=0) - np.log(likeliest))


CLASSES = Family(
    mean=_later_probabilities,
    cumulant=_log_sum_of_odds,
    variance=lambda means: means * (1 - means),
    link=lambda means: np.log(means / (1 - means.sum())),
)
COUNTS = Family(
    mean=np.exp, cumulant=lambda _, means: means[..., 0, :], variance=lambda m: m, link=np.log
)
