"""The base of routes that solve each fold afresh, but from moments instead of rows."""

from collections.abc import Callable
from functools import cached_property

from outsample.data import Data, Features, lean_matrix
from outsample.numerics.arrays import Floats, Folds, Indices
from outsample.numerics.deletion import subtract_folds
from outsample.numerics.linear import Planes
from outsample.numerics.moments import CrossProducts, Moments, solve_accurately
from outsample.numerics.reweighted import refit_responses, refit_reweighted
from outsample.routes.path import Path, affordable
from outsample.splits import Splits


def predict_resampled(
    path: Path,
    totals: CrossProducts,
    solve: Callable[[Moments], Planes | None],
    counts: Indices,
    X: Features,
) -> Floats:
    planes = refit_reweighted(totals, path.data.lean_sample, counts, solve, path.size)
    return planes.predict(lean_matrix(X)).reshape(path.size, len(counts), -1)


class MomentPath(Path):
    """Subclasses give `solve`. A fold's moments are the total less its own rows'."""

    def __init__(self, data: Data, size: int, intercept: bool = True) -> None:
        super().__init__(data, size)
        self.sample = data.lean_sample
        self.totals = CrossProducts.if_tall(self.sample, intercept)
        self.moments, self.planes = solve_accurately(
            self.solve, self.sample, intercept, self.totals
        )

    def solve(self, moments: Moments) -> Planes | None:
        """Return the candidates' fits, or None if cross-products are too coarse for them."""
        raise NotImplementedError

    @property
    def operations_per_solve(self) -> float:
        raise NotImplementedError

    def predict(self, X: Features) -> Floats:
        return self.planes.predict(lean_matrix(X))

    @cached_property
    def loo(self) -> Floats | None:
        return self.without_folds(Folds.of_single_rows(len(self.data)))

    def without_folds(self, splits: Folds) -> Floats | None:
        if self.totals is None or self.moments.is_root:
            return None
        return subtract_folds(
            self.totals, self.sample, splits, self.solve, self.size, self.operations_per_solve
        )

    def resampled(self, counts: Indices, X: Features) -> Floats | None:
        if self.totals is None or self.moments.is_root:
            return None
        return predict_resampled(self, self.totals, self.solve, counts, X)

    def with_responses(self, Y: Floats, X: Features) -> Floats | None:
        if self.totals is None or self.moments.is_root:
            return None
        planes = refit_responses(self.totals, self.sample, Y, self.solve, self.size)
        return planes.predict(lean_matrix(X)).reshape(self.size, len(Y), -1)

    def is_cheap(self, splits: Splits) -> bool:
        n, p = self.data.X.shape
        reading = n * p * (200 + 4 * min(n, p)) if self.moments.is_root else 0
        return affordable(len(splits), self.operations_per_solve + reading)
