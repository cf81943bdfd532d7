"""Held-out predictions of linear fits without refitting.

Every function returns an array of shape (candidates, held-out positions), with NaN wherever
its identity would lose accuracy. The caller refits those folds.
"""

from collections.abc import Callable

import numpy as np

from outsample.numerics.arrays import Floats, Folds, Indices, Sample
from outsample.numerics.blocks import BLOCK_CELLS, for_each, row_blocks
from outsample.numerics.linear import LinearFit, Planes
from outsample.numerics.moments import CrossProducts, Moments


def safe_margin(precision: float) -> float:
    """Return the least ``1 - leverage`` that leaves a held-out residual about nine digits."""
    return min(max(1e9 * precision, 1e-6), 1e-2)


def leverage(fit: LinearFit, sample: Sample) -> Floats:
    """Return the diagonal of each candidate's smoother matrix."""
    parts = (sample.take(rows) for rows in row_blocks(*sample.X.shape))
    return np.hstack([fit.leverage_of(fit.scores(part.X), part.weights) for part in parts])


def delete_rows(fit: LinearFit, sample: Sample, margin: float) -> Floats:
    """Leave out each row: its residual grows by the factor ``1 / (1 - leverage)``."""
    predictions = np.empty((len(fit.gains), len(sample)))

    def fill(rows: slice) -> None:
        part = sample.take(rows)
        scores = fit.scores(part.X)
        slack = fit.leverage_of(scores, part.weights)
        np.subtract(1, slack, out=slack)
        if slack.min() < margin:
            slack[slack < margin] = np.nan
        errors = fit.coefficients @ scores.T
        errors -= fit.centre_response(part.y)
        errors /= slack
        np.add(errors, part.y, out=predictions[:, rows])

    for_each(fill, row_blocks(len(sample), max(sample.X.shape[1], len(fit.gains))))
    return predictions


def delete_folds(fit: LinearFit, sample: Sample, folds: Folds, margin: float) -> Floats:
    """Leave out each fold: its residuals are multiplied by the inverse of its block of I - S."""
    predictions = np.empty((len(fit.gains), len(folds.rows)))
    # The intercept joins the scores as a last column of ones.
    root_gains = np.sqrt(np.column_stack([fit.gains, np.full(len(fit.gains), fit.mean_gain)]))
    width = root_gains.shape[1]

    def fill(positions: Indices) -> None:
        part = sample.take(folds.rows[positions.ravel()])
        scores = np.ones((len(part), width))
        scores[:, :-1] = fit.scores(part.X)
        fitted = fit.coefficients @ scores[:, :-1].T
        root_weights = np.sqrt(part.w)
        residuals = (fit.centre_response(part.y) - fitted) * root_weights
        changes = _coefficient_changes(
            (scores * root_weights[:, None]).reshape(*positions.shape, width),
            residuals.reshape(-1, *positions.shape),
            root_gains,
            margin,
        )
        moved = scores.reshape(*positions.shape, width) @ changes
        fitted = fitted.reshape(-1, *positions.shape) - moved.transpose(2, 0, 1)
        predictions[:, positions] = fitted + fit.mean_response

    stacks = list(folds.equal_sized(BLOCK_CELLS // width))
    for_each(fill, stacks, worthwhile=len(folds.rows) * width > BLOCK_CELLS)
    return predictions


def _coefficient_changes(
    scores: Floats, residuals: Floats, root_gains: Floats, margin: float
) -> Floats:
    """Solve each fold's system in the smaller of its two forms, by rows or by scores.

    Takes weighted ``scores`` of shape (folds, rows, width) and ``residuals`` of shape
    (candidates, folds, rows). Returns the shape (folds, width, candidates).
    """
    n_folds, size, width = scores.shape
    transposed = scores.transpose(0, 2, 1)
    by_rows = size < width
    products = None if by_rows else transposed @ scores

    def block_of(root_gain: Floats) -> Floats:
        if products is None:
            return np.asarray((scores * root_gain**2) @ transposed)
        return np.asarray(products * np.outer(root_gain, root_gain))

    # No candidate's block has a larger eigenvalue than that of the largest gains.
    worst = block_of(root_gains.max(axis=0))
    unsafe = np.linalg.norm(worst, axis=(1, 2)) > 1 - margin
    if unsafe.any():
        unsafe[unsafe] = np.linalg.eigvalsh(worst[unsafe])[:, -1] > 1 - margin

    changes = np.empty((n_folds, width, len(root_gains)))
    for candidate, root_gain in enumerate(root_gains):
        block = worst if len(root_gains) == 1 else block_of(root_gain)
        block[unsafe] = 0
        system, gain = np.eye(block.shape[1]) - block, root_gain[:, None]
        errors = residuals[candidate, :, :, None]
        if by_rows:
            change = gain**2 * (transposed @ np.linalg.solve(system, errors))
        else:
            change = gain * np.linalg.solve(system, gain * (transposed @ errors))
        changes[:, :, candidate] = change[:, :, 0]
    changes[unsafe] = np.nan
    return changes


def subtract_folds(
    totals: CrossProducts,
    sample: Sample,
    folds: Folds,
    solve: Callable[[Moments], Planes | None],
    n_candidates: int,
    operations_per_solve: float,
) -> Floats:
    """Solve each fold afresh, from the total cross-products less those of its own rows.

    Unlike deletion this recentres and rescales, so it serves a scaler fitted in each fold.
    """
    predictions = np.empty((n_candidates, len(folds.rows)))

    def fill(fold: int) -> None:
        held_out = sample.take(folds.test(fold))
        planes = solve(totals.moments(without=held_out))
        predicted = np.nan if planes is None else planes.predict(held_out.X)
        predictions[:, folds.positions(fold)] = predicted

    # Threads do not pay for short solves, and would keep Ctrl-C waiting for long ones.
    reading = len(folds.rows) / len(folds) * sample.X.shape[1] ** 2
    worthwhile = reading + operations_per_solve > 1e7 and operations_per_solve < 2e10
    for_each(fill, range(len(folds)), worthwhile=worthwhile)
    return predictions
