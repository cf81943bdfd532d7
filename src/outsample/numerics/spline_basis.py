"""Bases of B-splines and natural cubic splines for one column, without the intercept."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.linalg import null_space

from outsample.numerics.arrays import Floats


@dataclass(frozen=True)
class ColumnSpline:
    """Beyond the boundary a B-spline continues its end pieces; a natural one goes straight."""

    basis: BSpline
    natural: bool

    @classmethod
    def on(
        cls, interior: Floats, low: float, high: float, degree: int, natural: bool
    ) -> "ColumnSpline":
        knots = np.concatenate([[low] * (degree + 1), interior, [high] * (degree + 1)])
        combinations = np.eye(len(interior) + degree + 1)[:, 1:]
        if natural:
            bends = BSpline(knots, combinations, degree)([low, high], nu=2)
            combinations = combinations @ null_space(
                bends / np.abs(bends).max(axis=1, keepdims=True)
            )
        return cls(BSpline(knots, combinations, degree), natural)

    def design(self, x: Floats) -> Floats:
        if not self.natural:
            return np.asarray(self.basis(x))
        inside = np.clip(x, self.basis.t[0], self.basis.t[-1])
        design, beyond = self.basis(inside), x != inside
        design[beyond] += (x - inside)[beyond, None] * self.basis(inside[beyond], nu=1)
        return np.asarray(design)
