"""The lasso and the elastic net along a penalty path, from moments."""

from dataclasses import dataclass

import numpy as np

from outsample.numerics import compiled
from outsample.numerics.arrays import Floats, Mask
from outsample.numerics.linear import Planes
from outsample.numerics.moments import Moments
from outsample.numerics.spectrum import standardised

MOST_ACTIVE = 2000
WORST_CANCELLATION = 1e4


@dataclass(frozen=True)
class ElasticNetPath:
    """Minimises half the weighted mean squared error plus, for each of ``alphas``,
    ``alpha * (l1_ratio * |b|_1 + (1 - l1_ratio) * |b|^2 / 2)``.
    """

    alphas: Floats
    l1_ratio: float
    standardise: bool

    def solve(self, moments: Moments) -> tuple[Planes, Mask] | None:
        """Return the fits, and mark those for which other slopes would do exactly as well."""
        if not moments.cancellation < WORST_CANCELLATION:
            return None
        scaled, units = standardised(moments)
        if moments.is_root:
            matrix = np.array(scaled[:, :-1].T, order="C")
            target, most = matrix @ scaled[:, -1], min(len(matrix), MOST_ACTIVE)
        else:
            matrix = np.array(scaled[:-1, :-1], order="C")
            target, most = np.array(scaled[-1, :-1]), len(matrix)
        order = np.argsort(-self.alphas, kind="stable")
        alphas, per_unit = self.alphas[order, None], self._penalty_per_unit(units)
        l1 = alphas * self.l1_ratio * per_unit / units[-1]
        l2 = alphas * (1 - self.l1_ratio) * per_unit**2
        slopes = np.empty_like(l1)
        slopes[order] = compiled.lasso.path(matrix, not moments.is_root, target, l1, l2, most)
        explained = slopes[order] @ matrix
        pulls = np.abs(target - (explained @ matrix.T if moments.is_root else explained))
        # A column left out that pulls as hard as its penalty could stand in for one that is in.
        tied = np.empty(len(order), dtype=bool)
        tied[order] = ((slopes[order] == 0) & (pulls > l1 * (1 - 1e-7))).any(axis=1)
        tied &= slopes.any(axis=1) & (self.l1_ratio == 1)
        return Planes.through_means(moments, slopes * units[-1] / units[:-1]), tied

    def df(self, moments: Moments, planes: Planes) -> Floats:
        """Return the ridge trace on the active columns, which for the lasso is their count."""
        df = np.count_nonzero(planes.slopes, axis=1).astype(np.float64)
        if self.l1_ratio == 1:
            return df
        scaled, units = standardised(moments)
        ridge = (1 - self.l1_ratio) * self._penalty_per_unit(units) ** 2
        for c in np.flatnonzero(np.isfinite(planes.levels)):
            active = np.flatnonzero(planes.slopes[c])
            gram = (
                scaled[:, active].T @ scaled[:, active]
                if moments.is_root
                else scaled[np.ix_(active, active)]
            )
            penalty = self.alphas[c] * ridge[active]
            df[c] -= np.diag(np.linalg.inv(gram + np.diag(penalty))) @ penalty
        return df

    def _penalty_per_unit(self, units: Floats) -> Floats:
        return np.ones(len(units) - 1) if self.standardise else 1 / units[:-1]
