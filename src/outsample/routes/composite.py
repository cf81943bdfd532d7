"""Paths made of other paths."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from outsample.data import Data, Features
from outsample.findings import Finding
from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.maps import Maps
from outsample.routes.path import Path
from outsample.splits import Splits


class Transformed(Path):
    """A path on features made by a transformation that would be the same in every fold."""

    def __init__(self, data: Data, transform: Callable[[Features], Features], inner: Path) -> None:
        super().__init__(data, inner.size)
        self.transform, self.inner = transform, inner
        self.loo_is_free = inner.loo_is_free
        self.has_trace, self.is_factored = inner.has_trace, inner.is_factored

    def predict(self, X: Features) -> Floats:
        return self.inner.predict(self.transform(X))

    def fitted(self) -> Floats:
        return self.inner.fitted()

    def df(self) -> Floats:
        return self.inner.df()

    def training_squares(self) -> Floats | None:
        return self.inner.training_squares()

    def trace_of_square(self) -> Floats:
        return self.inner.trace_of_square()

    @cached_property
    def loo(self) -> Floats | None:
        return self.inner.loo

    def without_folds(self, splits: Splits) -> Floats | None:
        return self.inner.without_folds(splits)

    def resampled(self, counts: Indices, X: Features) -> Floats | None:
        return self.inner.resampled(counts, self._inner_features(X))

    def with_responses(self, Y: Floats, X: Features) -> Floats | None:
        return self.inner.with_responses(Y, self._inner_features(X))

    def is_cheap(self, splits: Splits) -> bool:
        return self.inner.is_cheap(splits)

    def rows_of_leverage_one(self, candidate: int) -> Indices:
        return self.inner.rows_of_leverage_one(candidate)

    def findings(self, candidate: int) -> list[Finding]:
        return self.inner.findings(candidate)

    def chosen_columns(self, candidate: int) -> Indices | None:
        return self.inner.chosen_columns(candidate)

    def hardest_first(self) -> Sequence[int]:
        return self.inner.hardest_first()

    def leave_to_refits(self, candidate: int) -> None:
        self.inner.leave_to_refits(candidate)

    def as_its_solver_fits(self, candidate: int) -> Floats | None:
        return self.inner.as_its_solver_fits(candidate)

    def leverage(self) -> Floats | None:
        return self.inner.leverage()

    def maps(self, X: Features) -> Iterable[Maps] | None:
        return self.inner.maps(self._inner_features(X))

    def residual_maps(self) -> Iterable[Maps] | None:
        return self.inner.residual_maps()

    def _inner_features(self, X: Features) -> Features:
        return self.inner.data.X if X is self.data.X else self.transform(X)

    def span(self) -> Floats | None:
        return self.inner.span()


def on_first_columns(data: Data, count: int, fit: Callable[[Data], Path]) -> Path:
    return Transformed(data, lambda X: X[:, :count], fit(data.with_features(data.X[:, :count])))


class Stack(Path):
    """Paths of one candidate each, side by side."""

    def __init__(self, data: Data, paths: Sequence[Path]) -> None:
        super().__init__(data, len(paths))
        self.paths = paths
        self.loo_is_free = all(path.loo_is_free for path in paths)
        self.is_factored = all(path.is_factored for path in paths)

    def predict(self, X: Features) -> Floats:
        return np.vstack([path.predict(X) for path in self.paths])

    def fitted(self) -> Floats:
        return np.vstack([path.fitted() for path in self.paths])

    def df(self) -> Floats:
        return np.concatenate([path.df() for path in self.paths])

    @cached_property
    def loo(self) -> Floats | None:
        return _stacked((path.loo for path in self.paths), len(self.data))

    def without_folds(self, splits: Splits) -> Floats | None:
        return _stacked((path.without_folds(splits) for path in self.paths), len(splits.rows))

    def is_cheap(self, splits: Splits) -> bool:
        return all(path.is_cheap(splits) for path in self.paths)

    def rows_of_leverage_one(self, candidate: int) -> Indices:
        return self.paths[candidate].rows_of_leverage_one(0)

    def leverage(self) -> Floats:
        return _stacked((path.leverage() for path in self.paths), len(self.data))

    def maps(self, X: Features) -> Iterable[Maps]:
        return (maps for path in self.paths for maps in path.maps(X) or ())


def _stacked(parts: Iterable[Floats | None], width: int) -> Floats:
    return np.vstack([np.full(width, np.nan) if part is None else part for part in parts])
