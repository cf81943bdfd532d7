"""Linear fits to many resamples, subsets or responses, from cross-products alone."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from outsample.numerics.arrays import Floats, Indices, Sample, rows_by_label, shifted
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
    return _solve_each(totals, _products(sample, totals.origin, counts), solve, n_candidates)


def refit_responses(
    totals: CrossProducts,
    sample: Sample,
    Y: Floats,
    solve: Callable[[Moments], Planes | None],
    n_candidates: int,
) -> Planes:
    """Like `refit_reweighted`, with each row of Y in place of the response."""
    Y = Y - totals.origin[-1]
    weighted, last = Y * sample.w, np.empty((len(Y), len(totals.products)))
    last[:, 0], last[:, -1] = weighted.sum(axis=1), np.einsum("bi,bi->b", weighted, Y)
    last[:, 1:-1] = weighted @ shifted(sample.X, totals.origin[:-1])

    def with_response(own: Floats) -> Floats:
        products = totals.products.copy()
        products[-1] = products[:, -1] = own
        return products

    return _solve_each(totals, last, solve, n_candidates, with_response)


def _solve_each(
    totals: CrossProducts,
    fits: Floats,
    solve: Callable[[Moments], Planes | None],
    n_candidates: int,
    products_of: Callable[[Floats], Floats] = np.asarray,
) -> Planes:
    p = len(totals.origin) - 1
    slopes = np.full((n_candidates, len(fits), p), np.nan)
    levels = np.full(slopes.shape[:2], np.nan)

    def fill(index: int) -> None:
        planes = solve(replace(totals, products=products_of(fits[index])).moments())
        if planes is not None:
            slopes[:, index], levels[:, index] = planes.slopes, planes.levels

    for_each(fill, range(len(fits)), worthwhile=p > 150)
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
        cells = rows_by_label(patterns)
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
