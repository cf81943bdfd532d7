"""Least squares and polynomials whose fits do not depend on the columns' units or offsets."""

from outsample.models.base import Regressor, require_count
from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.linear import Shrinkage
from outsample.numerics.polynomial import PolynomialBasis


class LeastSquares(Regressor):
    """Ordinary or weighted least squares.

    The rank is judged on standardised columns, so rescaling a column never drops another.
    Where columns are dependent, the standardised slopes have the least norm.

    Parameters
    ----------
    fit_intercept : bool, default True

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
    intercept_ : float
    df_ : float
        The rank, with the intercept.
    """

    def __init__(self, fit_intercept: bool = True) -> None:
        self.fit_intercept = fit_intercept

    def _fit(self, sample: Sample) -> None:
        fit = Shrinkage.least_squares(bool(self.fit_intercept)).fit(sample)
        self._planes = fit.planes
        self.coef_ = fit.planes.slopes[0]
        self.intercept_ = float(fit.planes.intercepts[0])
        self.df_ = float(fit.df[0])

    def _predict(self, X: Floats) -> Floats:
        return self._planes.predict(X).ravel()


class Polynomial(Regressor):
    """The sum of one polynomial in each column, fitted by least squares.

    The basis is orthogonal on the data, so calendar years need no centring. A column with
    m distinct values stops at degree m - 1.

    Parameters
    ----------
    degree : int, default 2
        0 fits the mean.

    Attributes
    ----------
    df_ : float
        The rank, with the intercept.
    """

    def __init__(self, degree: int = 2) -> None:
        self.degree = degree

    def _fit(self, sample: Sample) -> None:
        self._basis = PolynomialBasis.of(sample, require_count("degree", self.degree))
        fit = Shrinkage.least_squares().fit(sample.with_columns(self._basis.design(sample.X)))
        self._planes = fit.planes
        self.df_ = float(fit.df[0])

    def _predict(self, X: Floats) -> Floats:
        return self._planes.predict(self._basis.design(X)).ravel()
