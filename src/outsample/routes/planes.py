"""The paths of least squares and ridge: by a spectrum of the columns, or of the rows."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from outsample.data import Data, Features, as_matrix, lean_matrix, stays_sparse
from outsample.findings import Finding
from outsample.numerics import deletion
from outsample.numerics.arrays import Floats, Indices, Sample
from outsample.numerics.dual import WideFit, fit_wide
from outsample.numerics.linear import LinearFit, Shrinkage
from outsample.numerics.maps import Maps
from outsample.numerics.moments import CrossProducts
from outsample.routes.moments import predict_resampled
from outsample.routes.path import Path, affordable, gaps
from outsample.routes.row_deletion import RowDeletion, has_leverage_one
from outsample.splits import Splits

# The calls that solve a fold by itself, where deletion would solve many in one stack.
OPERATIONS_PER_FOLD = 3e6
MANY_COLUMNS = 100


def fit_shrinkage(problem: Shrinkage, data: Data) -> "ShrinkagePath | WidePath":
    sample, (n, p) = data.lean_sample, data.X.shape
    # For one penalty the dual form needs no eigenvectors, which pays even for a few more rows.
    is_nearly_square = MANY_COLUMNS < p < n < 2 * p and not stays_sparse(data.X)
    is_plain_ridge = len(problem.alphas) == 1 and problem.alphas[0] and not problem.standardise
    if n <= p or (is_nearly_square and is_plain_ridge):
        wide = fit_wide(sample, problem)
        if wide is not None:
            return WidePath(data, wide, problem)
    return ShrinkagePath(data, problem)


class PlanePath(Path):
    """Candidates that are each a linear function of the features."""

    fit: LinearFit | WideFit
    iterates = False
    is_factored = True

    @property
    def sample(self) -> Sample:
        return self.data.lean_sample

    def predict(self, X: Features) -> Floats:
        return self.fit.planes.predict(lean_matrix(X))

    def fitted(self) -> Floats:
        return self.fit.planes.predict(self.sample.X)

    def hardest_first(self) -> list[int]:
        return list(np.argsort(-self.df())) if self.iterates else []

    @property
    def operations(self) -> float:
        n, p = self.data.X.shape
        return float(2 * n * p * min(n, p) + 30 * min(n, p) ** 3 + 200 * n * p)


class ProjectionPath(PlanePath):
    """Fits whose smoother matrix gives every fold by deletion."""

    fit: LinearFit
    loo_is_free = True
    depends_on_span_only = True

    def __init__(self, data: Data, fit: LinearFit) -> None:
        super().__init__(data, len(fit.gains))
        self.fit = fit

    @property
    def margin(self) -> float:
        return deletion.safe_margin(self.fit.spectrum.precision)

    def df(self) -> Floats:
        return self.fit.df

    def training_squares(self) -> Floats | None:
        return None if self.iterates else self.fit.mean_squared_residuals()

    def trace_of_square(self) -> Floats:
        return self.fit.trace_of_square

    @cached_property
    def loo(self) -> Floats | None:
        return deletion.delete_rows(self.fit, self.sample, self.margin)

    def without_folds(self, splits: Splits) -> Floats | None:
        return deletion.delete_folds(self.fit, self.sample, splits, self.margin)

    def is_cheap(self, splits: Splits) -> bool:
        if not splits.leaves_one_out:
            return True
        return self.loo is not None and affordable(gaps(self.loo).sum(), self.operations)

    def rows_of_leverage_one(self, candidate: int) -> Indices:
        assert self.loo is not None
        suspects = np.flatnonzero(np.isnan(self.loo[candidate]))
        if not len(suspects):
            return suspects
        return suspects[has_leverage_one(self.fit, self.sample.take(suspects))[candidate]]

    def leverage(self) -> Floats:
        return deletion.leverage(self.fit, self.sample)

    def maps(self, X: Features) -> Iterable[Maps]:
        return [self.fit.maps(self.sample, None if X is self.data.X else lean_matrix(X))]

    def residual_maps(self) -> Iterable[Maps] | None:
        residuals = self.fit.maps(self.sample, None).residuals()
        return (
            [residuals] if self.loo_is_free and residuals.diagonal().min() > self.margin else None
        )

    def span(self) -> Floats | None:
        return self.fit.span(self.sample)


class ShrinkagePath(ProjectionPath):
    """Adds what penalties, a scaler in each fold and a cut in the rank call for."""

    def __init__(self, data: Data, problem: Shrinkage) -> None:
        Path.__init__(self, data, len(problem.alphas))
        self.problem, self.depends_on_span_only = problem, problem.depends_on_span_only
        self.totals = CrossProducts.if_tall(self.sample, problem.intercept)
        # A fit to one fold only predicts, and so may never need the costly spectrum.
        self._planes = None
        if self.totals is not None and data.X.shape[1] > MANY_COLUMNS:
            self.moments = self.totals.moments()
            self._planes = problem.by_cholesky(self.moments)
        if self._planes is None:
            self.moments = self.fit.moments

    @cached_property
    def fit(self) -> LinearFit:  # type: ignore[override]
        return self.problem.fit(self.sample, self.totals)

    @cached_property
    def rows(self) -> RowDeletion:
        return RowDeletion(self.problem, self.fit)

    @cached_property
    def loo_is_free(self) -> bool:  # type: ignore[override]
        return self.rows.is_free

    @property
    def margin(self) -> float:
        return self.rows.margin

    def predict(self, X: Features) -> Floats:
        return (self._planes or self.fit.planes).predict(lean_matrix(X))

    @cached_property
    def loo(self) -> Floats | None:
        is_possible = self.loo_is_free or self.totals is not None
        return self.rows.predict(self.sample) if is_possible else None

    def without_folds(self, splits: Splits) -> Floats | None:
        p, rows = self.data.X.shape[1], len(splits.rows) / len(splits)
        if self.totals is None or self.fit.moments.is_root:
            return super().without_folds(splits) if self.loo_is_free else None
        by_deletion = 3 * rows * p**2 + (4 + self.size) * min(rows, p) ** 2 * p
        anew = self.problem.operations(p)
        if self.loo_is_free and by_deletion < anew + OPERATIONS_PER_FOLD:
            return super().without_folds(splits)
        solve = self.problem.planes
        return deletion.subtract_folds(self.totals, self.sample, splits, solve, self.size, anew)

    def resampled(self, counts: Indices, X: Features) -> Floats | None:
        if self.totals is None or self.fit.moments.is_root:
            return None
        return predict_resampled(self, self.totals, self.problem.planes, counts, X)

    def is_cheap(self, splits: Splits) -> bool:
        n, p = self.data.X.shape
        if self.loo_is_free:
            return super().is_cheap(splits)
        if self.rows.n_cut or self.totals is None:
            return affordable(len(splits), self.operations)
        if not splits.leaves_one_out:
            return affordable(
                len(splits), self.operations if self.fit.moments.is_root else 30 * p**3
            )
        return self.rows.is_affordable(n) and super().is_cheap(splits)

    def rows_of_leverage_one(self, candidate: int) -> Indices:
        if self.problem.alphas[candidate] or self.loo is None:
            return np.empty(0, dtype=np.intp)
        return super().rows_of_leverage_one(candidate)

    def span(self) -> Floats | None:
        return None if self.problem.alphas[0] else super().span()

    def findings(self, candidate: int) -> list[Finding]:
        return [] if self._planes else self.rows.findings()


class WidePath(PlanePath):
    """More columns than rows, or nearly. A scaler changes every product, so has no shortcut."""

    fit: WideFit

    def __init__(self, data: Data, fit: WideFit, problem: Shrinkage) -> None:
        super().__init__(data, len(problem.alphas))
        self.fit, self.moments = fit, fit.moments
        self.loo_is_free = not problem.standardise

    def fitted(self) -> Floats:
        return self.fit.dual.fitted() if self.sample.w.all() else super().fitted()

    def df(self) -> Floats:
        return np.asarray(self.leverage().sum(axis=1))

    def trace_of_square(self) -> Floats:
        return self.fit.dual.trace_of_square()

    @cached_property
    def loo(self) -> Floats | None:
        if not self.loo_is_free:
            return None
        loo = self.fit.dual.delete_rows()
        return loo if self.sample.w.all() else np.where(self.sample.w, loo, self.fitted())

    def without_folds(self, splits: Splits) -> Floats | None:
        return self.fit.dual.delete_folds(splits) if self.loo_is_free else None

    def is_cheap(self, splits: Splits) -> bool:
        return self.loo_is_free or affordable(len(splits), self.operations)

    def rows_of_leverage_one(self, candidate: int) -> Indices:
        return np.flatnonzero(self.sample.w * (self.fit.dual.alphas[candidate] == 0))

    def leverage(self) -> Floats:
        return self.fit.dual.leverage()

    def maps(self, X: Features) -> Iterable[Maps]:
        return [self.fit.maps(as_matrix(X))]

    def residual_maps(self) -> Iterable[Maps] | None:
        return [self.fit.dual.residual_maps()] if self.loo_is_free and self.data.w.all() else None
