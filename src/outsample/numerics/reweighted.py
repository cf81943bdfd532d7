"""Linear fits to many resamples or subsets of the rows, from cross-products alone."""

from collections.abc import Callable

import numpy as np

from outsample.numerics.arrays import Floats, Indices, Sample
from outsample.numerics.blocks import BLOCK_CELLS, for_each, in_threads, row_blocks
from outsample.numerics.linear import Planes
from outsample.numerics.moments import CrossProducts, Moments, augmented, cross_products

MOST_COLUMNS_IN_ONE_PRODUCT = 40
MOST_SUBSETS_IN_CELLS = 62


def refit_reweighted(
    totals: CrossProducts,
    sample: Sample,
    counts: Indices,
    solve: Callable[[Moments], Planes | None],
    n_candidates: int,
) -> Planes:
    """Fit with each row of ``counts`` as the rows' multiplicities.

    Returns a plane for each candidate and resample, in that order, with NaN where
    cross-products are too coarse.
    """
    p = sample.X.shape[1]
    slopes = np.full((n_candidates, len(counts), p), np.nan)
    levels, products = slopes[:, :, 0].copy(), _products(sample, totals.origin, counts)

    def fill(index: int) -> None:
        planes = solve(CrossProducts(totals.origin, products[index], totals.intercept).moments())
        if planes is not None:
            slopes[:, index], levels[:, index] = planes.slopes, planes.levels

    for_each(fill, range(len(counts)), worthwhile=p > 150)
    return Planes(totals.origin[:-1], slopes.reshape(-1, p), levels.ravel())


def _products(sample: Sample, origin: Floats, counts: Indices) -> Floats:
    width = len(origin) + 1

    def of_rows(rows: Indices, times: Floats | None = None) -> Floats:
        part = sample.take(rows)
        part = part if times is None else Sample(part.X, part.y, times * part.w)
        return cross_products(part, origin)

    if len(counts) <= MOST_SUBSETS_IN_CELLS and counts.max() == 1:
        # Rows that lie in exactly the same subsets form a cell, which is read only once.
        patterns = np.zeros(len(sample), dtype=np.int64)
        for subset in counts:
            patterns += patterns + subset
        order = np.argsort(patterns, kind="stable")
        cells = np.split(order, np.flatnonzero(np.diff(patterns[order])) + 1)
        if len(cells) <= 4 * len(counts):
            pieces = [cell[rows] for cell in cells for rows in row_blocks(len(cell), width)]
            parts = in_threads(of_rows, pieces, worthwhile=sample.X.size > BLOCK_CELLS)
            members = counts[:, [piece[0] for piece in pieces]] * 1.0
            return np.tensordot(members, np.array(list(parts)), 1)
    if width > MOST_COLUMNS_IN_ONE_PRODUCT:
        each = in_threads(lambda row: of_rows(np.flatnonzero(row), row[row > 0]), list(counts))
        return np.array(list(each))
    upper = np.triu_indices(width)

    def sums_of(rows: slice) -> Floats:
        columns = np.ascontiguousarray(augmented(sample.take(rows), origin).T)
        pairs, start = np.empty((len(upper[0]), columns.shape[1])), 0
        for j, column in enumerate(columns):
            np.multiply(column, columns[j:], out=pairs[start : (start := start + width - j)])
        return counts[:, rows].astype(np.float64) @ pairs.T

    sums = sum(in_threads(sums_of, row_blocks(len(sample), len(upper[0]), 1024)))
    products = np.empty((len(counts), width, width))
    products[:, upper[0], upper[1]] = products[:, upper[1], upper[0]] = sums
    return products
