"""Measures of performance for many fits at once, each under several weightings of the rows."""

from collections.abc import Sequence

import numpy as np

from outsample.inference.auc import classes_to_rank, concordance
from outsample.losses import Loss, probability_floor
from outsample.numerics.arrays import Floats
from outsample.numerics.families import logistic

MOST_STEPS = 25


def measure(
    y: Floats, predicted: Floats, weights: Floats, losses: Sequence[Loss], calibrate: bool
) -> dict[str, Floats]:
    """Return each measure in the shape (weightings, fits).

    ``predicted`` has one fit along its first axis, and ``weights`` the shape (weightings, fits,
    rows). A measure that is undefined, such as an AUC without both classes, is NaN.
    """
    with np.errstate(all="ignore"):
        shares = weights / weights.sum(axis=-1, keepdims=True)
        values = {loss.name: _mean(loss.per_row(y, predicted), shares) for loss in losses}
        if predicted.ndim == 2:
            centred = y - _mean(y, shares)[..., None]
            values["r2"] = 1 - values["squared"] / _mean(centred**2, shares)
            offsets = _deviations(predicted, shares)
            return values | {"slope": _mean(centred * offsets, shares) / _mean(offsets**2, shares)}
        codes = classes_to_rank(predicted.shape[-1] - 1)
        pairs = (
            concordance(predicted[..., c], shares * (y == c), shares * (y != c)) for c in codes
        )
        values = {"auc": np.mean([right / total for right, total in pairs], axis=0), **values}
        if calibrate:
            chances = np.maximum(predicted[..., :2], probability_floor(predicted)[..., None])
            values |= _calibration(y, np.log(chances[..., 1] / chances[..., 0]), shares)
        return values


def _mean(values: Floats, shares: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i->...", values, shares))


def _deviations(values: Floats, shares: Floats) -> Floats:
    """Centre each fit's values; NaN for a constant fit, which has no slope."""
    varies = np.ptp(values, axis=-1) > 1e-10 * np.abs(values).max(axis=-1)
    return values - np.where(varies, _mean(values, shares), np.nan)[..., None]


def _calibration(y: Floats, logits: Floats, shares: Floats) -> dict[str, Floats]:
    """Fit the logistic regression of y on the predicted log odds, by damped Newton steps."""
    x = _deviations(logits, shares).reshape(-1, len(y))
    w, centre = shares.reshape(x.shape), _mean(logits, shares).ravel()
    rate, spread = w @ y, np.sqrt(_mean(x * x, w))
    level, slope = np.log(rate / (1 - rate)), np.zeros(len(x))
    going = np.flatnonzero(np.isfinite(level + spread))
    solved = np.zeros(len(x), dtype=bool)
    for _ in range(MOST_STEPS):
        xs, ws = x[going], w[going]
        chances = logistic(level[going, None] + slope[going, None] * xs)
        residuals, curvature = ws * (y - chances), ws * chances * (1 - chances)
        g0, g1, h0 = residuals.sum(axis=1), _mean(residuals, xs), curvature.sum(axis=1)
        h1, h2 = _mean(curvature, xs), _mean(curvature * xs, xs)
        in_slope = (h0 * g1 - h1 * g0) / (h0 * h2 - h1 * h1)
        in_level = (g0 - h1 * in_slope) / h0
        size = np.abs(in_level) + np.abs(in_slope) * spread[going]
        damping = np.minimum(1, (1 + np.abs(slope[going]) * spread[going] / 2) / size)
        level[going] += damping * in_level
        slope[going] += damping * in_slope
        solved[going[size < 1e-5]] = True
        if not len(going := going[size >= 1e-5]):
            break
    slope[~solved] = np.nan
    shape = shares.shape[:-1]
    return {"slope": slope.reshape(shape), "intercept": (level - slope * centre).reshape(shape)}


def no_information(loss: Loss, y: Floats, predicted: Floats, weights: Floats) -> float:
    """Return the mean loss over all pairings of a response with a prediction."""
    shares = weights / weights.sum()
    if predicted.ndim == 2:
        each = [
            shares @ loss.per_row(np.full(len(y), code), predicted)
            for code in range(predicted.shape[1] - 1)
        ]
        return float(np.bincount(y.astype(np.intp), shares, len(each)) @ each)
    # Squared error and Poisson deviance both split at the mean response.
    mean = np.full(len(y), shares @ y)
    return float(shares @ (loss.per_row(y, mean) + loss.per_row(mean, predicted)))


def point632(apparent: float, out_of_bag: float, chance: float) -> tuple[float, float]:
    """Return Efron's .632 estimate of a loss, and Efron and Tibshirani's .632+."""
    plain, capped = 0.368 * apparent + 0.632 * out_of_bag, min(out_of_bag, chance)
    overfit = (capped - apparent) / (chance - apparent) if capped > apparent else 0.0
    return plain, plain + (capped - apparent) * 0.368 * 0.632 * overfit / (1 - 0.368 * overfit)
