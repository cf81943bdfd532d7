"""`BestSubset` and `Stepwise`: one search a fold serves every size."""

from functools import cached_property

import numpy as np

from outsample.data import Data
from outsample.findings import Finding
from outsample.models.base import is_count
from outsample.models.subsets import DIRECTIONS
from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.linear import Planes
from outsample.numerics.moments import Moments
from outsample.numerics.subsets import Subsets, SubsetSearch, dependent_columns
from outsample.routes.moments import MomentPath
from outsample.routes.path import Match
from outsample.routes.steps import Step


def match_subsets(steps: tuple[Step, ...]) -> Match | None:
    settings = steps[-1].settings
    if not is_count(settings["size"]) or settings.get("direction", "forward") not in DIRECTIONS:
        return None
    method = settings.get("direction", "best")
    return Match("subsets", SubsetPath, steps[:-1], method, int(settings["size"]))


class SubsetPath(MomentPath):
    def __init__(self, method: str, sizes: list[int], data: Data) -> None:
        terms = np.arange(data.X.shape[1]) if data.terms is None else data.terms
        self.too_large = np.array(sizes) > len(set(terms))
        self.search = SubsetSearch(method, np.where(self.too_large, 0, sizes).tolist(), terms)
        self._found: list[Subsets] = []
        super().__init__(data, len(sizes))
        (self.subsets,) = self._found

    def solve(self, moments: Moments) -> Planes | None:
        subsets = self.search.solve(moments)
        if subsets is None:
            return None
        self._found = self._found or [subsets]
        subsets.planes.levels[self.too_large] = np.nan
        return subsets.planes

    @property
    def operations_per_solve(self) -> float:
        return 10 * self.subsets.operations + 1e6 * self.size

    def df(self) -> Floats:
        return self.subsets.ranks + 1.0

    def chosen_columns(self, candidate: int) -> Indices:
        return np.flatnonzero(self.subsets.support[candidate])

    @cached_property
    def _dependent(self) -> tuple[int, ...]:
        has_room = self.moments.is_root and self.totals is not None
        return tuple(dependent_columns(self.moments).tolist()) if has_room else ()

    def findings(self, candidate: int) -> list[Finding]:
        text = (
            "the columns {items} are linearly dependent, so different subsets can fit exactly "
            "alike. The one shown is one of those."
        )
        return (
            [Finding("dependent_columns", text, columns=self._dependent)] if self._dependent else []
        )
