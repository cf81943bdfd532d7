"""`KernelSmoother` at a fixed bandwidth. A row is held out by giving its fold no weight."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from outsample.data import Data, Features, as_matrix
from outsample.models.base import is_count
from outsample.models.local import read_bandwidth
from outsample.numerics.arrays import Floats
from outsample.numerics.local import KERNELS, LocalFit
from outsample.numerics.maps import Maps
from outsample.routes.path import Match, Path
from outsample.routes.steps import Step
from outsample.splits import Splits


def match_kernel_smoother(steps: tuple[Step, ...]) -> Match | None:
    settings = steps[-1].settings
    kernel, degree, bandwidth = settings["kernel"], settings["degree"], settings["bandwidth"]
    is_valid = kernel in KERNELS and is_count(degree) and degree <= 2
    if (
        bandwidth is None
        or not is_valid
        or not steps[-1].sets_only({"kernel", "degree", "bandwidth"})
    ):
        return None
    return Match("kernel_smoother", KernelPath, steps[:-1], (kernel, int(degree)), bandwidth)


class KernelPath(Path):
    loo_is_free = True

    def __init__(self, shape: tuple[str, int], bandwidths: list[Any], data: Data) -> None:
        super().__init__(data, len(bandwidths))
        p = data.sample.X.shape[1]
        self.fits = [LocalFit(data.sample, read_bandwidth(each, p), *shape) for each in bandwidths]

    def predict(self, X: Features) -> Floats:
        matrix = as_matrix(X)
        return np.array([fit.predict(matrix) for fit in self.fits])

    @cached_property
    def _own(self) -> Floats:
        return np.array([fit.fitted_and_leverage() for fit in self.fits])

    def fitted(self) -> Floats:
        return self._own[:, 0]

    def leverage(self) -> Floats:
        return self._own[:, 1]

    def df(self) -> Floats:
        return np.asarray(self.leverage().sum(axis=1))

    @cached_property
    def loo(self) -> Floats:
        rows = np.arange(len(self.data))
        return np.array([fit.held_out(rows, rows) for fit in self.fits])

    def without_folds(self, splits: Splits) -> Floats | None:
        if np.bincount(splits.rows).max() > 1:  # a row in several folds has no one label
            return None
        labels = np.full(len(self.data), len(splits))
        labels[splits.rows] = splits.fold_of_position()
        return np.array([fit.held_out(splits.rows, labels) for fit in self.fits])

    def is_cheap(self, splits: Splits) -> bool:
        return True

    def maps(self, X: Features) -> Iterable[Maps]:
        return (Maps.of_matrix(fit.smoother(as_matrix(X))) for fit in self.fits)
