"""`Polynomial` of every degree, from one factorisation of a basis ordered by degree."""

from functools import partial

import numpy as np

from outsample.data import Data, Features, as_matrix
from outsample.models.base import is_count
from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.linear import LinearFit, Planes, Shrinkage
from outsample.numerics.moments import CrossProducts, Moments
from outsample.numerics.polynomial import PolynomialBasis
from outsample.numerics.spectrum import leading_axes
from outsample.routes.composite import Stack, Transformed, on_first_columns
from outsample.routes.moments import predict_resampled
from outsample.routes.path import Match, Path
from outsample.routes.planes import ProjectionPath, fit_shrinkage
from outsample.routes.steps import Step


def match_polynomial(steps: tuple[Step, ...]) -> Match | None:
    degree = steps[-1].settings["degree"]
    if not is_count(degree):
        return None
    return Match("polynomial", fit_polynomials, steps[:-1], value=int(degree))


def fit_polynomials(_: None, degrees: list[int], data: Data) -> Path:
    basis = PolynomialBasis.of(data.sample, max(degrees))
    expanded = data.with_features(basis.design(data.sample.X))
    kept = (basis.degrees <= np.array(degrees)[:, None]) * 1.0

    totals = CrossProducts.if_tall(expanded.sample, intercept=True)
    whole = None if totals is None else _nested_fits(kept, totals.moments())
    inner: Path
    if totals is not None and whole is not None:
        inner = NestedPath(expanded, whole, totals)
    else:  # dependent columns, whose least-norm solutions are not nested
        fit = partial(fit_shrinkage, Shrinkage.least_squares())
        paths = [on_first_columns(expanded, int(count), fit) for count in kept.sum(axis=1)]
        inner = paths[0] if len(paths) == 1 else Stack(expanded, paths)
    return Transformed(data, lambda X: basis.design(as_matrix(X)), inner)


def _nested_fits(kept: Floats, moments: Moments) -> LinearFit | None:
    spectrum = leading_axes(moments)
    return None if spectrum is None else LinearFit(moments, spectrum, kept, intercept=True)


class NestedPath(ProjectionPath):
    """Least squares on the first so many columns, for several counts."""

    def __init__(self, data: Data, fit: LinearFit, totals: CrossProducts) -> None:
        super().__init__(data, fit)
        self.totals = totals

    def resampled(self, counts: Indices, X: Features) -> Floats:
        def solve(moments: Moments) -> Planes | None:
            fit = _nested_fits(self.fit.gains, moments)
            return None if fit is None else fit.planes

        return predict_resampled(self, self.totals, solve, counts, X)
