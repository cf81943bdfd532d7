"""Least squares and ridge along a path, from one decomposition of the features."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.numerics.arrays import Floats, Sample, require_small_if_sparse, shifted
from outsample.numerics.blocks import for_each, row_blocks
from outsample.numerics.maps import Maps
from outsample.numerics.moments import CrossProducts, Moments, solve_accurately
from outsample.numerics.spectrum import Spectrum, cholesky_slopes, principal_axes

MOST_PENALTIES_BY_CHOLESKY = 3


@dataclass(frozen=True)
class Planes:
    """Several linear functions: ``slopes @ (x - origin) + levels``."""

    origin: Floats
    slopes: Floats
    levels: Floats

    @classmethod
    def through_means(cls, moments: Moments, slopes: Floats) -> "Planes":
        levels = moments.origin[-1] + (moments.mean[-1] - slopes @ moments.mean[:-1])
        return cls(moments.origin[:-1], slopes, levels)

    @property
    def intercepts(self) -> Floats:
        return self.levels - self.slopes @ self.origin

    def predict(self, X: Floats) -> Floats:
        """Return predictions of shape (candidates, rows)."""
        predictions = np.empty((len(self.slopes), X.shape[0]))

        def fill(rows: slice) -> None:
            block = self.slopes @ shifted(X[rows], self.origin).T
            np.add(block, self.levels[:, None], out=predictions[:, rows])

        width = max(len(self.slopes), X.size // max(X.shape[0], 1))
        for_each(fill, row_blocks(X.shape[0], width))
        return predictions


@dataclass(frozen=True)
class LinearFit:
    """Candidate c has the coefficient ``gains[c, j] * projected[j]`` on score j."""

    moments: Moments
    spectrum: Spectrum
    gains: Floats
    intercept: bool

    @cached_property
    def coefficients(self) -> Floats:
        """The coefficients of the scores, of shape (candidates, scores)."""
        return self.gains * self.spectrum.projected

    @cached_property
    def planes(self) -> Planes:
        return Planes.through_means(self.moments, self.coefficients @ self.spectrum.directions.T)

    @property
    def df(self) -> Floats:
        shares = self.gains * self.spectrum.squares
        # x * (1 / x) can miss 1 by a rounding, and a rank should be a whole number.
        return np.asarray(np.where(shares > 1 - 1e-15, 1.0, shares).sum(axis=1) + self.intercept)

    @property
    def trace_of_square(self) -> Floats:
        shares = self.gains * self.spectrum.squares
        return np.asarray(np.square(shares).sum(axis=1) + self.intercept)

    def mean_squared_residuals(self) -> Floats | None:
        """Take what is explained off the total, or return None if few digits would be left."""
        moments, spectrum = self.moments, self.spectrum
        response = moments.centred[:, -1]
        total = response @ response if moments.is_root else response[-1]
        left = (
            total - (self.coefficients * (2 - self.gains * spectrum.squares)) @ spectrum.projected
        )
        return left / moments.weight if left.min() > 1e11 * spectrum.precision * total else None

    @property
    def mean_gain(self) -> float:
        """The leverage that the intercept gives to a row of weight 1."""
        return self.intercept / self.moments.weight

    @property
    def mean_response(self) -> float:
        return float(self.moments.origin[-1] + self.moments.mean[-1])

    def centre_response(self, y: Floats) -> Floats:
        """Take the mean off in two parts, whose sum would lose digits to a large offset."""
        return np.asarray(y - self.moments.origin[-1] - self.moments.mean[-1])

    def scores(self, X: Floats) -> Floats:
        directions = self.spectrum.directions
        scores: Floats = shifted(X, self.moments.origin[:-1]) @ directions
        scores -= self.moments.mean[:-1] @ directions
        return scores

    def leverage_of(self, scores: Floats, weights: Floats | None) -> Floats:
        leverage = self.gains @ np.square(scores).T
        leverage += self.mean_gain
        if weights is not None:
            leverage *= weights
        return leverage

    def span(self, sample: Sample) -> Floats:
        """Return weighted orthonormal columns onto which the first candidate projects y."""
        require_small_if_sparse(sample.X)
        first, kept = int(self.intercept), self.gains[0] > 0
        directions = self.spectrum.directions[:, kept] * np.sqrt(self.gains[0, kept])
        unit = Planes(self.moments.origin[:-1], directions.T, -self.moments.mean[:-1] @ directions)
        mean = np.full((first, len(sample)), np.sqrt(self.mean_gain))
        columns = np.vstack([mean, unit.predict(sample.X)])
        return (columns if sample.weights is None else columns * np.sqrt(sample.weights)).T

    def maps(self, sample: Sample, X: Floats | None) -> Maps:
        """Return the maps from y to the predictions at X, or at the sample's own rows."""
        require_small_if_sparse(sample.X)
        own = self.scores(sample.X)
        maps = Maps(own if X is None else self.scores(X), self.gains, own * sample.w[:, None])
        return maps.with_mean(self.mean_gain * sample.w)


@dataclass(frozen=True)
class Shrinkage:
    """Ridge for each of ``alphas``; at 0, the least-squares solution of least norm.

    With ``standardise``, norm and penalty apply to columns of unit variance. Singular values
    at or below ``cutoff`` times the largest are dropped, as `scipy.linalg.lstsq` drops them.
    """

    alphas: Floats
    intercept: bool = True
    standardise: bool = False
    cutoff: float = 0.0

    @classmethod
    def least_squares(cls, intercept: bool = True) -> "Shrinkage":
        return cls(np.zeros(1), intercept, standardise=True)

    @property
    def rescales(self) -> bool:
        """Whether the penalty moves with the spread of the rows that a fit is given."""
        return self.standardise and bool(self.alphas.any())

    @property
    def depends_on_span_only(self) -> bool:
        return self.intercept and self.standardise and not self.alphas.any() and not self.cutoff

    def solve(self, moments: Moments) -> LinearFit | None:
        spectrum = principal_axes(moments, self.standardise, float(self.alphas.min()))
        if spectrum is None:
            return None
        squares = spectrum.squares
        gains = 1 / (squares + self.alphas[:, None])
        if self.cutoff:
            gains[:, squares <= self.cutoff**2 * squares.max(initial=0)] = 0
        return LinearFit(moments, spectrum, gains, self.intercept)

    def operations(self, n_columns: int) -> float:
        """Return what `planes` costs."""
        is_few = len(self.alphas) <= MOST_PENALTIES_BY_CHOLESKY
        return float(
            n_columns**2 * (len(self.alphas) * (n_columns + 300) if is_few else 20 * n_columns)
        )

    def by_cholesky(self, moments: Moments) -> Planes | None:
        """Skip the spectrum, if the penalties are few and their systems far from singular."""
        if len(self.alphas) > MOST_PENALTIES_BY_CHOLESKY or moments.is_root:
            return None
        slopes = [cholesky_slopes(moments, self.standardise, a, self.cutoff) for a in self.alphas]
        is_solved = all(each is not None for each in slopes)
        return Planes.through_means(moments, np.array(slopes)) if is_solved else None

    def planes(self, moments: Moments) -> Planes | None:
        """Like `solve`, for when only predictions are wanted."""
        if (planes := self.by_cholesky(moments)) is not None:
            return planes
        fit = self.solve(moments)
        return None if fit is None else fit.planes

    def fit(self, sample: Sample, totals: CrossProducts | None = None) -> LinearFit:
        return solve_accurately(self.solve, sample, self.intercept, totals)[1]
