"""Losses: one number for each pair of an observed value and its prediction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from outsample.errors import InputError, require_choice
from outsample.numerics.arrays import Floats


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


SQUARED = Loss("squared", "mean squared error", _squared)
LOSSES = {loss.name: loss for loss in [SQUARED, Loss("absolute", "mean absolute error", _absolute)]}


def read_loss(loss: Any) -> Loss:
    """Read a loss's name, or a function of ``(observed, predicted)``."""
    if callable(loss):
        name = getattr(loss, "__name__", "loss").strip("<>")
        return Loss(f"function {name}", f"mean of {name}", partial(_call_users, loss))
    require_choice("loss", loss, list(LOSSES))
    return LOSSES[loss]


def _call_users(function: Callable[..., Any], observed: Floats, predicted: Floats) -> Floats:
    losses = np.asarray(function(observed.copy(), predicted.copy()), dtype=np.float64)
    if losses.shape != observed.shape:
        raise InputError(
            f"loss returned the shape {losses.shape} for {len(observed)} rows. It must give one "
            "loss per row, not their mean: lambda observed, predicted: abs(observed - predicted)."
        )
    return losses
