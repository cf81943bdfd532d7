"""`Polynomial` of every degree, from one factorisation of a basis ordered by degree."""

from functools import partial

import numpy as np

from outsample.data import Data, as_matrix
from outsample.models.base import is_count
from outsample.numerics.linear import LinearFit, Shrinkage
from outsample.numerics.moments import CrossProducts
from outsample.numerics.polynomial import PolynomialBasis
from outsample.numerics.spectrum import leading_axes
from outsample.routes.composite import Stack, Transformed, on_first_columns
from outsample.routes.linear import ProjectionPath, fit_shrinkage
from outsample.routes.path import Match, Path
from outsample.routes.steps import Step


def match_polynomial(steps: tuple[Step, ...]) -> Match | None:
    degree = steps[-1].settings["degree"]
    if not is_count(degree):
        return None
    return Match("polynomial", fit_polynomials, steps[:-1], value=int(degree))


def fit_polynomials(_: None, degrees: list[int], data: Data) -> Path:
    basis = PolynomialBasis.of(data.sample, max(degrees))
    expanded = data.with_features(basis.design(data.sample.X))
    kept = basis.degrees <= np.array(degrees)[:, None]

    inner: Path | None = None
    if len(data) > kept.shape[1]:
        moments = CrossProducts.of(expanded.sample, intercept=True).moments()
        if (spectrum := leading_axes(moments)) is not None:
            inner = ProjectionPath(expanded, LinearFit(moments, spectrum, kept * 1.0, True))
    if inner is None:  # dependent columns, whose least-norm solutions are not nested
        fit = partial(fit_shrinkage, Shrinkage.least_squares())
        paths = [on_first_columns(expanded, int(count), fit) for count in kept.sum(axis=1)]
        inner = paths[0] if len(paths) == 1 else Stack(expanded, paths)
    return Transformed(data, lambda X: basis.design(as_matrix(X)), inner)
