"""Exact leave-one-out for ridge on columns that are standardised again without each row.

In the units of the full data, leaving out row i with standardised values z removes
``c z z'`` from the Gram matrix G, where ``c = w W / (W - w)``, and changes the variance of
column j from 1 to ``v[j] = (W - c z[j]**2) / (W - w)``. The refitted slopes b solve

    (G + alpha I - c z z') b = X'y - c z y - alpha (v - 1) b.

The left side is inverted by Sherman-Morrison. The last term is small, so iterating on it
converges at a rate of at most ``max |v - 1|``, for all rows at once.
"""

import numpy as np

from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.blocks import BLOCK_CELLS, for_each, row_blocks
from outsample.numerics.linear import LinearFit
from outsample.numerics.spectrum import varying_columns

MOST_STEPS = 60
TOLERANCE = 1e-12
SMALLEST_VARIANCE = 1e-3


def delete_rows_rescaled(fit: LinearFit, alphas: Floats, sample: Sample, margin: float) -> Floats:
    """Return predictions of shape (alphas, rows), with NaN where a row must be refitted."""
    live = varying_columns(fit.moments)
    spread, total = fit.moments.spread[live], fit.moments.weight
    vectors = fit.spectrum.directions[live] * spread[:, None]
    predictions = np.empty((len(alphas), len(sample)))

    def fill(task: tuple[int, slice]) -> None:
        candidate, rows = task
        part, alpha = sample.take(rows), alphas[candidate]
        inverse = (vectors * fit.gains[candidate]) @ vectors.T
        if vectors.shape[1] < len(vectors):
            inverse += (np.eye(len(vectors)) - vectors @ vectors.T) / (alpha or np.inf)
        z = np.asarray(fit.moments.centre(part.X)[:, live] / spread, order="C")
        rest = np.where(part.w < (1 - margin) * total, total - part.w, np.nan)
        pull = part.w * total / rest
        variances = (total - pull[:, None] * z**2) / rest[:, None]

        solved = z @ inverse
        slack = 1 - pull * np.einsum("ij,ij->i", z, solved)
        slack[~(slack > margin) | ~(variances.min(axis=1, initial=1) > SMALLEST_VARIANCE)] = np.nan
        slopes = vectors @ fit.coefficients[candidate]
        errors = (fit.centre_response(part.y) - z @ slopes) / slack
        start = slopes - (pull * errors)[:, None] * solved
        errors += _iterate(start, alpha * (variances - 1), solved, pull / slack, inverse) / slack
        predictions[candidate, rows] = part.y - errors * total / rest

    blocks = row_blocks(len(sample), 4 * len(spread), 128)
    tasks = [(candidate, rows) for rows in blocks for candidate in range(len(alphas))]
    for_each(fill, tasks, worthwhile=sample.X.size > BLOCK_CELLS // 8)
    return predictions


def _iterate(
    start: Floats, extra_penalty: Floats, solved: Floats, pull: Floats, inverse: Floats
) -> Floats:
    """Sum the series of corrections to each row's slopes; return their effect on its residual."""
    step, effect = start, np.zeros(len(start))
    active = np.arange(len(start))
    small = TOLERANCE**2 * np.einsum("ij,ij->i", start, start)
    for _ in range(MOST_STEPS):
        step *= extra_penalty
        along_row = np.einsum("ij,ij->i", step, solved)
        effect[active] += along_row
        step = step @ -inverse
        step -= (pull * along_row)[:, None] * solved
        moving = np.einsum("ij,ij->i", step, step) > small
        if not moving.any():
            return effect
        if 2 * moving.sum() < len(moving):
            active, step, extra_penalty, solved, pull, small, moving = (
                each[moving] for each in (active, step, extra_penalty, solved, pull, small, moving)
            )
    effect[active[moving]] = np.nan
    return effect
