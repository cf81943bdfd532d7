"""Uncorrelated combinations of the features, along which a linear fit is a plain shrinkage."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from outsample.numerics.arrays import EPS, Floats, Mask
from outsample.numerics.blas import one_thread_unless_large
from outsample.numerics.moments import Moments

# Cross-products serve while they leave about nine correct digits; beyond that QR takes over.
WORST_CONDITION = 1e7
# NIST's Filip problem has a true singular value at 3e-10 of the largest; QR's noise is 1e-15.
RANK_TOLERANCE = 1e-12


@dataclass(frozen=True)
class Spectrum:
    """The scores ``(X - mean) @ directions`` have the weighted Gram matrix ``diag(squares)``.

    ``projected`` holds their cross-products with y, and ``precision`` bounds the relative
    rounding error of what is computed from them.
    """

    directions: Floats
    squares: Floats
    projected: Floats
    precision: float


def principal_axes(moments: Moments, standardise: bool, penalty: float) -> Spectrum | None:
    """Decompose the features, or return None if cross-products are too coarse for that.

    The rank is always judged on standardised columns, so units cannot change it. ``penalty``
    is the least that will be added to the squares, which may make up for their rounding.
    """
    units = moments.spread if standardise else np.ones_like(moments.spread)
    if moments.is_root:
        if (direct := _from_inner_products(moments, units)) is not None:
            return direct
        standard: Spectrum | None = _from_root(moments)
    else:
        direct = _from_cross_products(moments, units, penalty)
        if direct is not None or standardise:
            return direct
        standard = _from_cross_products(moments, moments.spread, 0.0)
    if standardise or standard is None:
        return standard
    return _in_raw_units(standard, moments)


def cholesky_slopes(
    moments: Moments, standardise: bool, penalty: float, cutoff: float
) -> Floats | None:
    """Solve one ridge system, or return None unless it is far from singular and from the cutoff."""
    if not varying_columns(moments).all():
        return None
    units = moments.spread if standardise else np.ones_like(moments.spread)
    system = moments.centred[:-1, :-1] / np.outer(units, units)
    system.flat[:: len(system) + 1] += penalty
    with one_thread_unless_large(len(system)):
        factor, failed = lapack.dpotrf(system.T, clean=False)
    # The estimate is in the 1-norm, which for a symmetric matrix errs on the safe side.
    ratio = 0 if failed else lapack.dpocon(factor, np.abs(system).sum(axis=1).max())[0]
    if not ratio > max(moments.cancellation / WORST_CONDITION, 10 * cutoff**2):
        return None
    return np.asarray(lapack.dpotrs(factor, moments.centred[-1, :-1] / units)[0] / units)


def leading_axes(moments: Moments) -> Spectrum | None:
    """Orthogonalise the columns in order, so that the first j scores span the first j columns.

    Returns None unless the columns are well conditioned.
    """
    gram, spread = moments.centred, moments.spread
    if not spread.all():
        return None
    scaled = gram[:-1, :-1] / np.outer(spread, spread)
    condition = _condition(np.linalg.eigvalsh(scaled), 0.0) * moments.cancellation
    if not condition < WORST_CONDITION:
        return None
    directions = np.linalg.inv(np.linalg.cholesky(scaled)).T / spread[:, None]
    return Spectrum(directions, np.ones(len(spread)), gram[-1, :-1] @ directions, EPS * condition)


def varying_columns(moments: Moments) -> Mask:
    """Mark the columns that vary by more than the rounding of their own values."""
    return np.asarray(moments.spread > 4 * EPS * np.abs(moments.origin[:-1]))


def standardised(moments: Moments) -> tuple[Floats, Floats]:
    """Return the centred moments with every column and y at variance 1, and the units taken out.

    A constant column keeps the unit 1 and becomes 0.
    """
    response = moments.centred[:, -1]
    squares = response @ response if moments.is_root else max(response[-1], 0)
    live = np.append(varying_columns(moments), squares > 0)
    units = np.where(live, np.append(moments.spread, np.sqrt(squares / moments.weight)), 1.0)
    scales = live / (units * np.sqrt(moments.weight))
    return moments.centred * (scales if moments.is_root else np.outer(scales, scales)), units


def is_well_conditioned(correlations: Floats, moments: Moments) -> bool:
    condition = _condition(np.linalg.eigvalsh(correlations), 0.0)
    return bool(condition * moments.cancellation < WORST_CONDITION)


def _condition(squares: Floats, penalty: float) -> float:
    if not len(squares):
        return 1.0
    smallest = max(squares.min(), 0.0) + penalty
    return float((squares.max() + penalty) / smallest) if smallest > 0 else np.inf


def _from_cross_products(moments: Moments, units: Floats, penalty: float) -> Spectrum | None:
    if not moments.cancellation < WORST_CONDITION:
        return None
    live = varying_columns(moments)
    gram = moments.centred[:-1, :-1][np.ix_(live, live)] / np.outer(units[live], units[live])
    squares, vectors = np.linalg.eigh(gram)
    condition = _condition(squares, penalty) * moments.cancellation
    if not condition < WORST_CONDITION:
        return None
    directions = _for_all_columns(vectors / units[live, None], live)
    projected = moments.centred[-1, :-1] @ directions
    return Spectrum(directions, np.maximum(squares, 0), projected, EPS * condition)


def _from_inner_products(moments: Moments, units: Floats) -> Spectrum | None:
    """Decompose few rows of many columns through the rows, unless their rank is in any doubt."""
    live = varying_columns(moments)
    if 2 * len(moments.centred) > live.sum():
        return None
    rows = moments.centred[:, :-1][:, live] / units[live]
    squares, left = np.linalg.eigh(rows @ rows.T)
    kept, loadings = squares * WORST_CONDITION > squares[-1], left.T @ rows
    rest = np.abs(loadings[~kept] * (units[live] / moments.spread[live])).max(initial=0)
    if not kept.any() or rest > RANK_TOLERANCE * np.sqrt(moments.weight):
        return None
    values = np.sqrt(squares[kept])
    return Spectrum(
        _for_all_columns(loadings[kept].T / values / units[live, None], live),
        squares[kept],
        values * (moments.centred[:, -1] @ left[:, kept]),
        EPS * _condition(squares[kept], 0.0),
    )


def _from_root(moments: Moments) -> Spectrum:
    live = varying_columns(moments)
    spread = moments.spread[live]
    left, values, right = np.linalg.svd(
        moments.centred[:, :-1][:, live] / spread, full_matrices=False
    )
    # A column far from 0 was rounded when it was stored: that noise is no further dimension.
    stored_noise = EPS * np.abs(right) @ np.abs(moments.origin[:-1][live] / spread)
    floor = np.maximum(RANK_TOLERANCE * values[:1], stored_noise * np.sqrt(moments.weight))
    kept = values > floor
    values = values[kept]
    return Spectrum(
        _for_all_columns(right[kept].T / spread[:, None], live),
        values**2,
        values * (moments.centred[:, -1] @ left[:, kept]),
        EPS * _condition(values, 0.0),
    )


def _in_raw_units(standard: Spectrum, moments: Moments) -> Spectrum:
    if not len(standard.squares):
        return standard
    lengths = np.sqrt(standard.squares)
    loadings = standard.directions * moments.spread[:, None] ** 2 * lengths
    directions, values, rotation = _graded_svd(loadings)
    projected = values * ((standard.projected / lengths) @ rotation)
    return Spectrum(directions, values**2, projected, standard.precision)


def _graded_svd(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U, s and V of a tall matrix whose rows may differ greatly in size."""
    sizes = np.abs(matrix).max(axis=1)
    if sizes.max() < 1e4 * sizes[sizes > 0].min():
        left, values, right = np.linalg.svd(matrix, full_matrices=False)
        return left, values, right.T
    # The usual SVD resolves values only against the largest. Jacobi's, with joba="F" and
    # jobp="P" for rows of any scale, finds the small ones to full relative accuracy.
    values, left, right, scale, _, failed = lapack.dgejsv(matrix, joba=2, jobr=0, jobp=1)
    if failed:
        raise np.linalg.LinAlgError("the Jacobi SVD did not converge")
    return left, values * (scale[0] / scale[1]), right


def _for_all_columns(directions: Floats, live: Mask) -> Floats:
    padded = np.zeros((len(live), directions.shape[1]))
    padded[live] = directions
    return padded
