"""`RegressionSpline`, as a basis before least squares, and `SmoothingSpline` along its penalty."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from outsample.data import Data, Features, as_matrix
from outsample.models.base import is_number
from outsample.models.linear import LeastSquares
from outsample.models.splines import SplineBasis
from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.maps import Maps
from outsample.numerics.smoothing_spline import SplineRows
from outsample.routes.linear import match_least_squares
from outsample.routes.path import Match, NoShortcut, Path, affordable
from outsample.routes.steps import Step
from outsample.splits import Splits


def match_regression_spline(steps: tuple[Step, ...]) -> Match | None:
    if not steps[-1].sets_only(SplineBasis().get_params()):
        return None
    basis = Step(SplineBasis(**steps[-1].settings))
    return match_least_squares((*steps[:-1], basis, Step(LeastSquares())))


def match_smoothing_spline(steps: tuple[Step, ...]) -> Match | None:
    given = steps[-1].changed_settings()
    for name, least in [("lam", 0), ("df", 2)]:
        if given.keys() == {name} and is_number(given[name], least):
            return Match("smoothing_spline", SmoothingPath, steps[:-1], name, float(given[name]))
    return None


class SmoothingPath(Path):
    """A fixed df takes another penalty in each fold, so only a fixed ``lam`` has free `loo`."""

    def __init__(self, setting: str, values: list[float], data: Data) -> None:
        super().__init__(data, len(values))
        self.counted = data.sample.w > 0
        rows = SplineRows(data.sample.weighted_rows())
        if len(rows.knots) < 3:
            raise NoShortcut
        self.loo_is_free = setting == "lam"
        self.penalties = np.array(
            values if self.loo_is_free else list(map(rows.penalty_for, values))
        )
        self.fit = rows.fit(self.penalties)

    def predict(self, X: Features) -> Floats:
        return self.fit.curves.predict(as_matrix(X)[:, 0].astype(np.float64))

    def fitted(self) -> Floats:
        if not self.counted.all():
            return super().fitted()
        return self.fit.curves.values[:, self.fit.rows.knot_of]

    def df(self) -> Floats:
        return self.fit.df

    @cached_property
    def loo(self) -> Floats | None:
        if not self.loo_is_free:
            return None
        loo = self.fitted()
        loo[:, self.counted] = self.fit.delete_rows()
        return loo

    def is_cheap(self, splits: Splits) -> bool:
        operations = 1000 * len(self.data) * self.size * (1 if self.loo_is_free else 30)
        return (self.loo_is_free and splits.leaves_one_out) or affordable(len(splits), operations)

    def leverage(self) -> Floats:
        leverage = np.zeros((self.size, len(self.data)))
        leverage[:, self.counted] = self.fit.leverage()
        return leverage

    def maps(self, X: Features) -> Iterable[Maps]:
        return (Maps.of_matrix(self._smoother(candidate, X)) for candidate in range(self.size))

    def _smoother(self, candidate: int, X: Features) -> Floats:
        sample, n = self.data.sample, len(self.data)
        matrix = np.zeros((X.shape[0], n))
        for row in np.flatnonzero(self.counted).tolist():
            impulse = Sample(sample.X, np.eye(1, n, row)[0], sample.weights).weighted_rows()
            fit = SplineRows(impulse).fit(self.penalties[[candidate]])
            matrix[:, row] = fit.curves.predict(as_matrix(X)[:, 0].astype(np.float64))[0]
        return matrix
