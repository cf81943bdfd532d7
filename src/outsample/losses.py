"""Losses: one number for each pair of an observed value and its prediction.

For classes, observed values are class numbers and predictions are as `with_labels` makes them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy.special import xlogy

from outsample.errors import InputError
from outsample.numerics.arrays import Floats

# At machine epsilon instead, one certain mistake outweighs all other rows and intervals fail.
PROBABILITY_FLOOR = 0.01


@dataclass(frozen=True)
class Loss:
    """``per_row(observed, predicted)`` gives the losses; ``title`` names their mean."""

    name: str
    title: str
    per_row: Callable[[Floats, Floats], Floats]


def _squared(observed: Floats, predicted: Floats) -> Floats:
    errors = observed - predicted
    return np.square(errors, out=errors)


def _absolute(observed: Floats, predicted: Floats) -> Floats:
    return np.abs(observed - predicted)


def _poisson(observed: Floats, predicted: Floats) -> Floats:
    possible = np.where(predicted >= 0, predicted, np.nan)
    return np.asarray(
        2 * (xlogy(observed, observed) - xlogy(observed, possible) - observed + possible)
    )


def _zero_one(observed: Floats, predicted: Floats) -> Floats:
    return np.minimum(np.abs(observed - predicted[..., -1]), 1)


def probability_of(observed: Floats, predicted: Floats) -> Floats:
    """Return the probability that each row gave to its own class."""
    return predicted[..., np.arange(len(observed)), observed.astype(np.intp)]


def probability_floor(predicted: Floats) -> Floats:
    """Return the floor for a model that shows it can give probability 0, and 0 for any other."""
    return PROBABILITY_FLOOR * (predicted[..., :-1] == 0).any(axis=(-2, -1))[..., None]


def _deviance(observed: Floats, predicted: Floats) -> Floats:
    return -2 * np.log(
        np.maximum(probability_of(observed, predicted), probability_floor(predicted))
    )


def _brier(observed: Floats, predicted: Floats) -> Floats:
    n_classes = predicted.shape[-1] - 1
    if n_classes == 2:
        return np.square(observed - predicted[..., 1])
    return np.asarray(
        np.square(predicted[..., :-1] - (observed[:, None] == np.arange(n_classes))).sum(axis=-1)
    )


SQUARED = Loss("squared", "mean squared error", _squared)
ABSOLUTE = Loss("absolute", "mean absolute error", _absolute)
POISSON = Loss("poisson", "mean Poisson deviance", _poisson)
ZERO_ONE = Loss("zero_one", "0/1 error", _zero_one)
DEVIANCE = Loss("deviance", "mean deviance", _deviance)
BRIER = Loss("brier", "Brier score", _brier)

NUMBER_LOSSES = {loss.name: loss for loss in (SQUARED, ABSOLUTE, POISSON)}
CLASS_LOSSES = {loss.name: loss for loss in (ZERO_ONE, DEVIANCE, BRIER)}


def users_loss(function: Callable[..., Any], classes: Any) -> Loss:
    """Wrap a function of ``(observed, predicted)``: numbers, or for classes their labels."""
    name = getattr(function, "__name__", "loss").strip("<>")
    return Loss(f"function {name}", f"mean of {name}", partial(_call_users, function, classes))


def _call_users(
    function: Callable[..., Any], classes: Any, observed: Floats, predicted: Floats
) -> Floats:
    if np.isnan(predicted).any():  # a candidate that failed
        return np.full(len(observed), np.nan)
    pair = (observed.copy(), predicted.copy())
    if classes is not None:
        pair = (classes[observed.astype(np.intp)], classes[predicted[:, -1].astype(np.intp)])
    losses = np.asarray(function(*pair), dtype=np.float64)
    if losses.shape != observed.shape:
        raise InputError(
            f"loss returned the shape {losses.shape} for {len(observed)} rows. It must give one "
            "loss per row, not their mean: lambda observed, predicted: abs(observed - predicted)."
        )
    return losses
