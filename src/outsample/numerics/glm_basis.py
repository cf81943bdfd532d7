"""Columns of order 1 for a generalised linear model, in which its penalty is diagonal."""

from dataclasses import dataclass

import numpy as np

from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.blocks import row_blocks
from outsample.numerics.linear import Shrinkage
from outsample.numerics.moments import CrossProducts, Moments, centred_rows
from outsample.numerics.spectrum import varying_columns

# Beyond this, turning penalised columns to their principal axes costs more than the fit.
MOST_COLUMNS_TURNED = 200


@dataclass(frozen=True)
class Basis:
    """Principal axes along ``directions``, or else the columns standardised.

    ``per_unit`` is what a penalty of 1 puts on each one's squared coefficient.
    """

    moments: Moments
    intercept: bool
    per_unit: Floats
    directions: Floats | None = None

    @classmethod
    def of(cls, sample: Sample, penalty: Shrinkage, per_weight: bool) -> "Basis":
        (n, p), total, intercept = sample.X.shape, sample.w.sum(), penalty.intercept
        least = penalty.alphas.min() * (total if per_weight else 1)
        has_many = p > MOST_COLUMNS_TURNED
        if least and n > p and (has_many or penalty.standardise):
            moments = (
                centred_rows(sample, intercept)
                if has_many
                else CrossProducts.of(sample, intercept).moments()
            )
            spread = moments.spread[varying_columns(moments)]
            return cls(moments, intercept, spread ** (0 if penalty.standardise else -2))
        axes = Shrinkage(np.array([least]), intercept, penalty.standardise or not least).fit(sample)
        per_unit = total / (axes.spectrum.squares + least)
        return cls(axes.moments, intercept, per_unit, axes.spectrum.directions * np.sqrt(per_unit))

    def columns(self, X: Floats) -> Floats:
        """Return the shape (columns, rows), the intercept's first."""
        first, live = int(self.intercept), varying_columns(self.moments)
        columns = np.ones((first + len(self.per_unit), len(X)))
        for rows in row_blocks(*X.shape):
            centred = self.moments.centre(X[rows]).T
            if self.directions is None:
                columns[first:, rows] = centred[live] / self.moments.spread[live, None]
            else:
                columns[first:, rows] = self.directions.T @ centred
        return columns
