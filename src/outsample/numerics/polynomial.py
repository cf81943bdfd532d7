"""Polynomials that are orthogonal on the data, so that no power of x is ever formed."""

from dataclasses import dataclass

import numpy as np

from outsample.numerics.arrays import Floats, Indices, Sample


@dataclass(frozen=True)
class PolynomialBasis:
    """Each column's polynomials of degree 1 and up, ordered by degree and then by column.

    ``recurrences[j][d]`` gives degree d + 1 of column j from the lower ones (Arnoldi's process).
    A column with m distinct values stops at degree m - 1, so a 0/1 column stays one column.
    """

    origins: Floats
    recurrences: list[list[Floats]]

    @classmethod
    def of(cls, sample: Sample, degree: int) -> "PolynomialBasis":
        sample = sample.weighted_rows()
        shares = sample.w / sample.w.sum()
        origins, recurrences = [], []
        for column in sample.X.T:
            distinct = np.unique(column).astype(np.float64)
            origins.append(distinct[len(distinct) // 2])
            highest = min(degree, len(distinct) - 1)
            recurrences.append(_arnoldi(column - origins[-1], shares, highest))
        return cls(np.array(origins), recurrences)

    @property
    def degrees(self) -> Indices:
        """The degree of each column of the design."""
        return np.sort(self._degrees_by_column())

    def _degrees_by_column(self) -> Indices:
        return np.concatenate([np.arange(1, len(steps) + 1) for steps in self.recurrences])

    def design(self, X: Floats) -> Floats:
        degrees = self._degrees_by_column()
        places = iter(np.argsort(np.argsort(degrees, kind="stable")))
        design = np.empty((len(degrees), len(X)))
        for column, origin, steps in zip(X.T, self.origins, self.recurrences, strict=True):
            x, basis = column - origin, np.ones((len(steps) + 1, len(X)))
            for degree, step in enumerate(steps, start=1):
                basis[degree] = (x * basis[degree - 1] - step[:-1] @ basis[:degree]) / step[-1]
                design[next(places)] = basis[degree]
        return design.T


def _arnoldi(x: Floats, shares: Floats, highest: int) -> list[Floats]:
    basis, steps = np.ones((highest + 1, len(x))), []
    for degree in range(1, highest + 1):
        raised, overlaps = x * basis[degree - 1], np.zeros(degree)
        size = np.sqrt(shares @ raised**2)
        for _ in range(2):  # a second pass restores the orthogonality that rounding takes
            overlap = basis[:degree] @ (shares * raised)
            raised -= overlap @ basis[:degree]
            overlaps += overlap
        length = np.sqrt(shares @ raised**2)
        if length <= 1e-13 * size:
            break
        basis[degree] = raised / length
        steps.append(np.append(overlaps, length))
    return steps
