"""Ridge in its dual form, on an n x n matrix: for kernels, and for more columns than rows.

With weighted y and the weighted kernel matrix K, everything follows from
``M = (K + alpha I)^-1``: the dual coefficients are ``M y``, the residuals ``alpha M y``, and
the held-out residuals of a fold g are ``M[g, g]^-1 (M y)[g]``. No ``1 - leverage`` is formed,
so fits that all but interpolate stay accurate.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import cholesky, lapack

from outsample.numerics.arrays import EPS, Floats, Folds, Indices, Sample
from outsample.numerics.blas import one_thread_unless_large
from outsample.numerics.blocks import BLOCK_CELLS, for_each
from outsample.numerics.linear import Planes, Shrinkage
from outsample.numerics.maps import Maps
from outsample.numerics.moments import Moments, centred_rows
from outsample.numerics.spectrum import WORST_CONDITION, varying_columns

# Beyond this even a direct solve is mostly rounding, and only the estimator knows its own.
WORST_KERNEL_CONDITION = 1e11
MOST_PENALTIES_BY_CHOLESKY = 4
MANY_ROWS = 1500


@dataclass(frozen=True)
class DualFit:
    """``M`` of candidate c is ``vectors @ diag(gains[c]) @ vectors.T``."""

    sample: Sample
    alphas: Floats
    vectors: Floats
    gains: Floats
    response: Floats
    """y as it enters the system: centred if there is an intercept, then weighted."""
    is_spectral: bool = True
    """Whether the vectors are orthonormal, and not a triangular factor."""

    @cached_property
    def coefficients(self) -> Floats:
        return (self.gains * (self.response @ self.vectors)) @ self.vectors.T

    @cached_property
    def _diagonal(self) -> Floats:
        return self.gains @ np.square(self.vectors).T

    @cached_property
    def _unweight(self) -> Floats:
        return 1 / np.sqrt(np.where(self.sample.w > 0, self.sample.w, np.nan))

    def fitted(self) -> Floats:
        """Return the fitted values, with NaN for rows of weight 0."""
        return self.sample.y - self.alphas[:, None] * self.coefficients * self._unweight

    def leverage(self) -> Floats:
        return np.where(self.sample.w > 0, 1 - self.alphas[:, None] * self._diagonal, 0.0)

    def trace_of_square(self) -> Floats:
        """Return tr(S S), from ``I - S = alpha M``."""
        if self.is_spectral:
            squares = np.square(self.gains).sum(axis=1)
        else:  # of a large M a few columns stand for all, which would cost more than the fit
            n = len(self.vectors)
            columns = self.vectors @ self.vectors[:: n // 100 if n > MANY_ROWS else 1].T
            squares = np.square(columns).sum(axis=0).mean() * n
        shortfall = 2 * self._diagonal.sum(axis=1) - self.alphas * squares
        return np.asarray(len(self.sample) - self.alphas * shortfall)

    def maps(self, kernel: Floats) -> Maps:
        """Return the maps from y to points, given their kernel with the weighted rows."""
        roots = np.sqrt(self.sample.w)[:, None]
        return Maps(kernel @ self.vectors, self.gains, self.vectors * roots)

    def residual_maps(self) -> Maps:
        """Return M between unweighted rows: the residuals but for the factor alpha."""
        roots = np.sqrt(self.sample.w)[:, None]
        return Maps(self.vectors / roots, self.gains, self.vectors * roots)

    def delete_rows(self) -> Floats:
        return self.sample.y - self.coefficients * self._unweight / self._diagonal

    def delete_folds(self, folds: Folds) -> Floats:
        predictions = np.empty((len(self.alphas), len(folds.rows)))

        def fill(positions: Indices) -> None:
            rows = folds.rows[positions]
            vectors = self.vectors[rows]
            for candidate, gains in enumerate(self.gains):
                factor = vectors * np.sqrt(gains)
                blocks = factor @ factor.transpose(0, 2, 1)
                errors = np.linalg.solve(blocks, self.coefficients[candidate, rows, None])
                held_out = self.sample.y[rows] - errors[:, :, 0] * self._unweight[rows]
                predictions[candidate, positions] = held_out

        stacks = list(folds.equal_sized(BLOCK_CELLS // len(self.sample)))
        for_each(fill, stacks, worthwhile=self.vectors.size > BLOCK_CELLS)
        return predictions


def fit_kernel(kernel: Floats, sample: Sample, alphas: Floats) -> list[DualFit]:
    """Return fits that between them cover ``alphas`` in order, for a weighted kernel matrix."""
    response, n = sample.y * np.sqrt(sample.w), len(sample)
    usable = np.where(alphas * WORST_KERNEL_CONDITION > np.trace(kernel), 1.0, np.nan)[:, None]
    if len(alphas) > MOST_PENALTIES_BY_CHOLESKY or np.isnan(usable).any():
        squares, vectors = np.linalg.eigh(kernel)
        gains = usable / (np.maximum(squares, 0) + alphas[:, None])
        return [DualFit(sample, alphas, vectors, gains, response)]
    return [
        DualFit(sample, alpha, _inverse_root(kernel, alpha[0]), np.ones((1, n)), response, False)
        for alpha in alphas[:, None]
    ]


def _inverse_root(kernel: Floats, alpha: float) -> Floats:
    """Return V with ``V V' = (kernel + alpha I)^-1``."""
    system = kernel.copy()
    system.flat[:: len(system) + 1] += alpha
    with one_thread_unless_large(len(system)):
        lower = cholesky(system.T, lower=True, overwrite_a=True)
        return np.asarray(lapack.dtrtri(lower, lower=True, overwrite_c=True)[0].T)


@dataclass(frozen=True)
class WideFit:
    """A linear fit to more columns than rows."""

    dual: DualFit
    moments: Moments
    units: Floats
    intercept: bool

    @cached_property
    def planes(self) -> Planes:
        slopes = self.dual.coefficients @ self.moments.centred[:, :-1] / self.units**2
        return Planes.through_means(self.moments, slopes)

    def maps(self, X: Floats) -> Maps:
        moments = self.moments
        centred = moments.centre(X) / self.units**2
        maps = self.dual.maps(centred @ moments.centred[:, :-1].T)
        return maps.with_mean(self.intercept * self.dual.sample.w / moments.weight)


def fit_wide(sample: Sample, problem: Shrinkage) -> WideFit | None:
    """Solve through the rows' inner products, or return None if they are too coarse for it."""
    moments, root_weights = centred_rows(sample, problem.intercept), np.sqrt(sample.w)
    features, response = moments.centred[:, :-1], moments.centred[:, -1]
    units = np.ones(features.shape[1])
    if problem.standardise:
        units = np.where(varying_columns(moments), moments.spread, np.inf)
        features = features / units
    kernel = features @ features.T
    mean_axis = root_weights / np.sqrt(moments.weight) * problem.intercept
    response, alphas = np.ascontiguousarray(response), problem.alphas
    size, least_ratio = np.linalg.norm(kernel), max(1 / WORST_CONDITION, problem.cutoff**2)
    if len(alphas) == 1 and alphas[0] > least_ratio * size:
        vectors = _inverse_root(kernel, alphas[0])
        vectors -= np.outer(mean_axis, mean_axis @ vectors)
        dual = DualFit(sample, alphas, vectors, np.ones((1, len(sample))), response, False)
        return WideFit(dual, moments, units, problem.intercept)
    if len(sample) > len(units):
        return None
    # The intercept's direction has eigenvalue 0, as others may. Lifted, it sorts last alone.
    kernel += np.outer(mean_axis, mean_axis * (2 * size + EPS))
    squares, vectors = np.linalg.eigh(kernel)
    largest, rank = squares[-1], len(sample) - problem.intercept
    squares, vectors = np.maximum(squares[:rank], 0), vectors[:, :rank]
    if not squares.min(initial=largest) + alphas.min() > largest * least_ratio:
        return None
    dual = DualFit(sample, alphas, vectors, 1 / (squares + alphas[:, None]), response)
    return WideFit(dual, moments, units, problem.intercept)
