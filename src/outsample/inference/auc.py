"""The area under the ROC curve, from pairs of predictions that one and the same fit made."""

import numpy as np

from outsample.numerics.arrays import Floats, Folds

# Scores this close are tied, so that rounding cannot rank the rows of a constant model.
TIE = 1e-12


def concordance(scores: Floats, positive: Floats, negative: Floats) -> tuple[Floats, Floats]:
    """Return the weight of the pairs that ``scores`` rank rightly, a tie counting half, and of all.

    ``scores`` has the shape (fits, rows). ``positive`` and ``negative`` are each row's weight in
    the class and outside it; they broadcast against ``scores`` and may have further first axes.
    """
    order = np.argsort(scores, axis=-1)
    ranked, places = np.take_along_axis(scores, order, -1), np.arange(scores.shape[-1])
    is_first = np.diff(ranked, prepend=-np.inf) > TIE * np.abs(ranked)
    first = np.maximum.accumulate(is_first * places, axis=-1)
    ends = np.where(np.roll(is_first, -1, axis=-1), places + 1, len(places))
    stop = np.minimum.accumulate(ends[:, ::-1], axis=-1)[:, ::-1]

    shape, fit = np.broadcast_shapes(positive.shape, scores.shape), np.arange(len(scores))[:, None]
    positive, negative = (
        np.broadcast_to(each, shape)[..., fit, order] for each in (positive, negative)
    )
    below = np.concatenate([np.zeros((*shape[:-1], 1)), np.cumsum(negative, axis=-1)], axis=-1)
    right = (positive * (below[..., fit, first] + below[..., fit, stop])).sum(axis=-1) / 2
    return np.where(np.isnan(ranked[:, -1]), np.nan, right), positive.sum(axis=-1) * below[..., -1]


def classes_to_rank(n_classes: int) -> range:
    """With several classes, the AUC is the mean of each one's against the rest."""
    return range(int(n_classes == 2), n_classes)


def within_fold_auc(predicted: Floats, observed: Floats, weights: Floats, folds: Folds) -> float:
    """Pool the pairs that lie within a fold; NaN if there are none."""
    areas = []
    for code in classes_to_rank(predicted.shape[1] - 1):
        positive, totals = weights * (observed == code), np.zeros(2)
        for at in folds.equal_sized(len(folds.rows)):
            totals += np.sum(
                concordance(predicted[at, code], positive[at], (weights - positive)[at]), axis=1
            )
        areas += [totals[0] / totals[1]] if totals[1] else []
    return float(np.mean(areas)) if areas else np.nan
