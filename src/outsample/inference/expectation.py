"""Losses averaged over a response whose distribution is known."""

import numpy as np

from outsample.losses import Loss
from outsample.numerics.arrays import Floats


def loss_if(loss: Loss, predicted: Floats) -> Floats:
    """Return, along a last axis, each prediction's loss if its row had each class."""
    n_rows, n_classes = predicted.shape[-2], predicted.shape[-1] - 1
    with np.errstate(divide="ignore"):
        each = [loss.per_row(np.full(n_rows, code * 1.0), predicted) for code in range(n_classes)]
    return np.stack(each, axis=-1)
