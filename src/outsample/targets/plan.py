"""Every fit that the assessment needs, and to which sum each held-out row's error goes."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from math import comb
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit

from outsample.data import Data
from outsample.errors import LimitError
from outsample.numerics.arrays import Indices
from outsample.schemes import make_splits
from outsample.splits import AUTO_FOLDS, Splits, automatic_folds

MOST_GROUPS_LEFT_OUT_SINGLY = 2 * AUTO_FOLDS
MOST_FITS = 200_000
INNER_FOLDS = 5

Test = tuple[int, Indices]
"""The number of a sum, and the rows whose errors go into it."""


@dataclass(frozen=True)
class Plan:
    """Without nesting there is one sum. With it, each outer fold has one and then an inner one."""

    data: Data
    cv: Any
    outer: Splits
    nested: bool
    seed: int

    @classmethod
    def read(cls, cv: Any, data: Data, n_given: int, nested: bool, seed: int) -> "Plan":
        if isinstance(cv, str) and cv == "auto":
            has_runs = data.groups is not None and data.units.max() < MOST_GROUPS_LEFT_OUT_SINGLY
            cv = "loo" if has_runs else automatic_folds(data)
        return cls(data, cv, make_splits(cv, data, n_given, seed), nested, seed)

    @property
    def n_sums(self) -> int:
        return 2 * len(self.outer) if self.nested else 1

    @cached_property
    def fits(self) -> tuple[Splits, list[list[Test]]]:
        """The training sets as folds, and what each predicts."""
        outer, n_folds = self.outer, len(self.outer)
        tests = [[(fold * self.nested, outer.test(fold))] for fold in range(n_folds)]
        if not self.nested:
            return outer, tests
        trains = None
        if outer.complementary and n_folds > 2 and (np.bincount(outer.rows) == 1).all():
            if comb(n_folds, 2) > MOST_FITS:
                raise LimitError(
                    f"Nesting {outer.scheme} takes {comb(n_folds, 2):,} fits of these models; the "
                    f"limit is {MOST_FITS:,}. Pass cv=10, or nested=False."
                )
            # Each outer fold chooses on the other folds. A fit without two serves them both.
            for one, other in combinations(range(n_folds), 2):
                tests.append(
                    [(n_folds + one, outer.test(other)), (n_folds + other, outer.test(one))]
                )
        else:
            trains = [outer.train(fold) for fold in range(n_folds)]
            for fold, rows in enumerate(list(trains)):
                inner = self._inner(self.data.take(rows))
                trains += [rows[inner.train(each)] for each in range(len(inner))]
                tests += [[(n_folds + fold, rows[inner.test(each)])] for each in range(len(inner))]
        held_out = [np.concatenate([rows for _, rows in each]) for each in tests]
        starts = np.append(0, np.cumsum([len(each) for each in held_out]))
        complementary = trains is None
        return Splits(
            np.concatenate(held_out), starts, outer.n_rows, "", trains, complementary
        ), tests

    def _inner(self, training: Data) -> Splits:
        """Split as the outer scheme does if it can be used again, or else into blocks."""
        cv = self.cv
        if not hasattr(cv, "split") or isinstance(cv, PredefinedSplit):
            n_folds = max(min(INNER_FOLDS, training.units.max() + 1), 2)
            cv = (KFold if training.groups is None else GroupKFold)(n_folds)
        rows = np.arange(len(training))
        return make_splits(cv, replace(training, rows=rows), len(rows), self.seed)
