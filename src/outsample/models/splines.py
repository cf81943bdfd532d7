"""Regression splines and the smoothing spline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin

from outsample.data import as_matrix
from outsample.errors import InputError
from outsample.models.base import Regressor, is_number, require_count
from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.linear import Shrinkage
from outsample.numerics.smoothing_spline import SplineRows
from outsample.numerics.spline_basis import ColumnSpline


class _SplineSettings(BaseEstimator):
    def __init__(
        self,
        degree: int = 3,
        knots: Any = None,
        boundary: Any = None,
        natural: bool = False,
        df: int | None = None,
    ) -> None:
        self.degree = degree
        self.knots = knots
        self.boundary = boundary
        self.natural = natural
        self.df = df


class SplineBasis(TransformerMixin, _SplineSettings):
    """The columns to which `RegressionSpline` fits least squares."""

    def fit(self, X: Any, y: Any = None, sample_weight: Floats | None = None) -> Self:
        X = as_matrix(X)
        X = X if sample_weight is None else X[sample_weight > 0]
        self.probabilities_ = self._probabilities()
        knots = _per_column("knots", [] if self.knots is None else self.knots, X.shape[1])
        self.boundaries_: list[Floats] = [
            np.array([x.min(), x.max()], dtype=np.float64) for x in X.T
        ]
        if self.boundary is not None:
            self.boundaries_ = _per_column("boundary", self.boundary, X.shape[1])
            if any(len(ends) != 2 or ends[0] >= ends[1] for ends in self.boundaries_):
                raise InputError(f"boundary={self.boundary!r} must be a pair (low, high).")
        self.knots_: list[Floats] = []
        self.splines_: dict[int, ColumnSpline] = {}
        for j, (x, interior, (low, high)) in enumerate(
            zip(X.T, knots, self.boundaries_, strict=True)
        ):
            inside = x[(low <= x) & (x <= high)].astype(np.float64)
            if self.df is not None and len(inside):
                interior = np.unique(np.quantile(inside, self.probabilities_))
            interior = np.sort(interior[(low < interior) & (interior < high)])
            self.knots_.append(interior)
            if self.knots is None and len(inside) == len(x) and _has_two_values(inside):
                self.splines_[j] = ColumnSpline.on(
                    np.empty(0), low, high, min(self.degree, 1), False
                )
            elif low < high:
                self.splines_[j] = ColumnSpline.on(interior, low, high, self.degree, self.natural)
        return self

    def transform(self, X: Any) -> Floats:
        X = as_matrix(X)
        parts = [
            spline.design(X[:, j].astype(np.float64))
            for j, spline in self.splines_.items()
            if spline.basis.c.size
        ]
        return np.hstack(parts) if parts else np.zeros((len(X), 1))

    def _probabilities(self) -> Floats:
        """Check the settings, and return the quantiles at which ``df`` places knots."""
        degree = require_count("degree", self.degree)
        if self.natural and degree != 3:
            raise InputError(f"A natural spline is cubic, but degree={degree}. Leave degree at 3.")
        if self.df is None:
            return np.empty(0)
        if self.knots is not None:
            raise InputError("RegressionSpline takes knots or df, not both. Leave one out.")
        without_knots = 2 if self.natural else degree + 1
        return np.linspace(0, 1, require_count("df", self.df, without_knots) - without_knots + 2)[
            1:-1
        ]


def _has_two_values(x: Floats) -> bool:
    low, high = x.min(), x.max()
    return bool(low < high and ((x == low) | (x == high)).all())


def _per_column(name: str, value: Any, n_columns: int) -> list[Floats]:
    try:
        each = value if len(value) and np.ndim(value[0]) else [value] * n_columns
        arrays: list[Floats] = [np.array(list(positions), dtype=np.float64) for positions in each]
    except (TypeError, ValueError):
        arrays = []
    if len(arrays) != n_columns or not all(np.isfinite(array).all() for array in arrays):
        raise InputError(
            f"{name}={value!r} must be a list of positions, or one such list for each of the "
            f"{n_columns} columns. To ask for a number of knots, set df."
        )
    return arrays


class RegressionSpline(Regressor, _SplineSettings):
    """The sum of one spline in each column, fitted by least squares.

    Beyond the boundary a B-spline continues its end polynomials, and a natural spline is a
    straight line. A column with two values gets a straight line.

    Parameters
    ----------
    degree : int, default 3
    knots : list of float, or one list per column, optional
        Interior knots. Those not strictly inside the boundary are ignored.
    boundary : (low, high), or one pair per column, optional
        By default, the range of the training rows.
    natural : bool, default False
        Make a cubic spline straight at and beyond the boundary.
    df : int, optional
        Instead of ``knots``: each column's degrees of freedom, the intercept counted (R's
        ``bs`` and ``ns`` leave it out). Knots go at evenly spaced quantiles; tied ones merge.

    Attributes
    ----------
    knots_ : list of ndarray
        The interior knots of each column.
    df_ : float
        The rank, with the intercept.
    """

    def _fit(self, sample: Sample) -> None:
        self._basis = SplineBasis(**self.get_params()).fit(sample.X)
        fit = Shrinkage.least_squares().fit(sample.with_columns(self._basis.transform(sample.X)))
        self._planes = fit.planes
        self.knots_, self.df_ = self._basis.knots_, float(fit.df[0])

    def _predict(self, X: Floats) -> Floats:
        return self._planes.predict(self._basis.transform(X)).ravel()


class SmoothingSpline(Regressor):
    """The curve f in one column that minimises ``sum w (y - f)^2 + lam * integral f''^2``.

    It is cubic with a knot at each distinct x, and straight beyond the ends. Time and memory
    are linear in the rows. With neither ``lam`` nor ``df`` the penalty minimises GCV, by a
    search that does not depend on the units of x.

    Parameters
    ----------
    lam : float, optional
        The penalty, in the units of x cubed. 0 interpolates; infinity gives a straight line.
    df : float, optional
        The trace of the smoother, from 2 to the number of distinct x.

    Attributes
    ----------
    lam_, df_ : float
    """

    def __init__(self, lam: float | None = None, df: float | None = None) -> None:
        self.lam = lam
        self.df = df

    def _fit(self, sample: Sample) -> None:
        rows = SplineRows(sample)
        self.lam_ = self._penalty(rows)
        fit = rows.fit(np.array([self.lam_]))
        self._curves, self.df_ = fit.curves, float(fit.df[0])

    def _penalty(self, rows: SplineRows) -> float:
        if self.lam is not None and self.df is not None:
            raise InputError("SmoothingSpline takes lam or df, not both. Leave one out.")
        if self.lam is not None:
            if not (is_number(self.lam) or self.lam == np.inf):
                raise InputError(f"lam={self.lam!r} must be a number, 0 or more.")
            return float(self.lam)
        if self.df is None:
            return rows.penalty_by_gcv()
        penalty = rows.penalty_for(self.df) if is_number(self.df, 2) else np.nan
        if np.isnan(penalty):
            raise InputError(
                f"df={self.df!r} must lie between 2 and {len(rows.knots)}, "
                "the number of distinct x."
            )
        return penalty

    def _predict(self, X: Floats) -> Floats:
        return self._curves.predict(X[:, 0]).ravel()
