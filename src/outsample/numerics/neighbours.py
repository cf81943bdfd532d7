"""Nearest-neighbour averages for every k, and every fold, from one search."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from outsample.numerics import compiled
from outsample.numerics.arrays import Floats, Folds, Indices
from outsample.numerics.nearest import NearestPoints

RULES = ("with_ties", "exactly_k", "by_distance")
NEIGHBOURS_PER_CALL = 4_000_000
NO_FOLDS = Folds(np.empty(0, dtype=np.intp), np.zeros(2, dtype=np.intp))


@dataclass(frozen=True)
class Averages:
    """``means`` has the shape (ks, queries, outputs), and the summed ``weights`` (ks, queries)."""

    means: Floats
    weights: Floats
    n_ties_broken: int


class Neighbourhoods:
    """Rows X with responses Y of shape (rows, outputs), to be averaged over the nearest ``ks``.

    Under the rule "with_ties", equal rows merge into one point, so heavy ties cost nothing.
    Under the others, X may be a CSR array of many columns, if the distance is Euclidean.
    """

    def __init__(self, X: Floats, Y: Floats, ks: Indices, rule: str, power: float = 2) -> None:
        self.points, self.point_of = X.astype(np.float64, copy=False), np.arange(len(Y))
        if rule == "with_ties" and len(np.unique(X[:, 0])) < len(X):
            self.points, self.point_of = np.unique(self.points + 0.0, axis=0, return_inverse=True)
        self.values = np.column_stack([Y, np.ones(len(Y))])
        self.totals = np.column_stack([np.bincount(self.point_of, each) for each in self.values.T])
        self.ks, self.order = np.unique(ks, return_inverse=True)
        self.rule, self._search = rule, NearestPoints(self.points, power).search

    def at(self, X: Floats) -> Averages:
        queries = X.astype(np.float64, copy=False)
        lists = self._search(queries, int(self.ks[-1]) + 2)
        return self._average(queries, lists, np.arange(X.shape[0]), NO_FOLDS)

    def at_own_rows(self, folds: Folds = NO_FOLDS) -> Averages:
        """Average at the held-out rows without their folds; by default, at all rows with all."""
        list_of = self.point_of if folds is NO_FOLDS else self.point_of[folds.rows]
        return self._average(self.points, self._own_lists, list_of, folds)

    @cached_property
    def _own_lists(self) -> tuple[Indices, Floats]:
        # Enough to spare that a row seldom runs short when a tenth of its neighbours are held out.
        return self._search(self.points, int(1.2 * self.ks[-1]) + 6)

    def _average(
        self, places: Floats, lists: tuple[Indices, Floats], list_of: Indices, folds: Folds
    ) -> Averages:
        fold_of = np.zeros_like(list_of) if folds is NO_FOLDS else folds.fold_of_position()
        removed = (folds.starts, self.point_of[folds.rows], self.values[folds.rows])
        settings = (self.ks, RULES.index(self.rule))
        sums, done, tied = compiled.neighbours.averages(
            (*lists, list_of), self.totals, (fold_of, *removed), *settings
        )
        length = lists[0].shape[1]
        while not done.all():
            length, short = 3 * length, np.flatnonzero(~done)
            for part in np.array_split(short, 1 + len(short) * length // NEIGHBOURS_PER_CALL):
                longer = (*self._search(places[list_of[part]], length), np.arange(len(part)))
                sums[part], done[part], tied[part] = compiled.neighbours.averages(
                    longer, self.totals, (fold_of[part], *removed), *settings
                )
        sums = sums.transpose(1, 0, 2)[self.order]
        return Averages(sums[:, :, :-1] / sums[:, :, -1:], sums[:, :, -1], int(tied.sum()))
