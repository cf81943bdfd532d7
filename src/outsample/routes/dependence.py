"""What a transformer learns from its rows, and so in which folds it would come out the same."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outsample.data import Data
from outsample.numerics.arrays import Floats, Indices, Mask
from outsample.splits import Splits

AS_ON_ALL_ROWS, ALONE = 0, -1


@dataclass(frozen=True)
class Quantiles:
    """Knots at quantiles of ``values``, or of their distinct values. NaN marks an ignored row."""

    values: Floats
    probabilities: Floats
    distinct: bool = False

    def of(self, values: Floats) -> tuple[float, ...]:
        values = values[~np.isnan(values)]
        if not len(values):
            return ()
        if not (self.probabilities % 1).any():
            return tuple(values.max() if end else values.min() for end in self.probabilities)
        return tuple(
            np.quantile(np.unique(values) if self.distinct else values, self.probabilities)
        )

    def classes(self) -> Indices:
        """Label the rows so that leaving out any one of a class gives the same knots.

        A quantile reads two neighbouring order statistics, and all that matters is on which
        side of them the missing row stood.
        """
        counted = np.flatnonzero(~np.isnan(self.values))
        distinct, place, copies = np.unique(
            self.values[counted], return_inverse=True, return_counts=True
        )
        ordered = distinct if self.distinct else np.repeat(distinct, copies)
        ranks = place if self.distinct else (np.cumsum(copies) - copies)[place]
        read = np.floor(self.probabilities * (len(ordered) - 2))
        borders = np.unique(read[:, None] + np.arange(-1, 3))
        _, first, sides = np.unique(
            np.searchsorted(borders, ranks), return_index=True, return_inverse=True
        )
        labels = {self.of(ordered): AS_ON_ALL_ROWS}
        knots = [self.of(np.delete(ordered, rank)) for rank in ranks[first]]
        classes = np.zeros(len(self.values), dtype=np.intp)
        classes[counted] = np.array([labels.setdefault(k, len(labels)) for k in knots])[sides]
        if self.distinct:
            classes[counted[copies[place] > 1]] = AS_ON_ALL_ROWS
        return classes


@dataclass(frozen=True)
class Dependence:
    """A fitted transformer depends on its rows through these alone.

    Attributes
    ----------
    levels : tuple of ndarray
        Each factor's code in each row; -1 for a row that is ignored.
    quantiles : tuple of Quantiles
    up_to_span : bool
        Whether other rows would give other columns that span the same space with the intercept.
    """

    levels: tuple[Indices, ...] = ()
    quantiles: tuple[Quantiles, ...] = ()
    up_to_span: bool = False

    @classmethod
    def joint(cls, parts: Iterable["Dependence | None"]) -> "Dependence | None":
        total = cls()
        for part in parts:
            if part is None:
                return None
            total = cls(
                total.levels + part.levels,
                total.quantiles + part.quantiles,
                total.up_to_span or part.up_to_span,
            )
        return total

    def unchanged_folds(self, splits: Splits) -> Mask:
        """Mark the folds without which the transformer is as on all rows."""
        unchanged, folds = np.ones(len(splits), dtype=bool), splits.fold_of_position()
        for codes in self.levels:
            totals, held = np.bincount(codes[codes >= 0]), codes[splits.rows]
            cells, counts = np.unique((folds * len(totals) + held)[held >= 0], return_counts=True)
            fold, level = np.divmod(cells, len(totals))
            unchanged[fold[counts == totals[level]]] = False
        for knots in self.quantiles:
            on_all_rows = knots.of(knots.values)
            for i in np.flatnonzero(unchanged).tolist():
                unchanged[i] = knots.of(np.delete(knots.values, splits.test(i))) == on_all_rows
        return unchanged

    def keeps_levels(self, counts: Indices) -> Mask:
        """Mark the resamples, given as row counts, that have every level."""
        keeps = np.ones(len(counts), dtype=bool)
        for codes in self.levels:
            present = np.unique(codes[codes >= 0])
            keeps &= [np.bincount(codes + 1, row)[present + 1].all() for row in counts]
        return keeps

    def row_classes(self, n_rows: int) -> Indices:
        """Label the rows so that leaving out any one of a class gives the same transformer."""
        classes = np.zeros(n_rows, dtype=np.intp)
        for knots in self.quantiles:
            pairs = np.append(0, classes * (n_rows + 1) + knots.classes())
            classes = np.unique(pairs, return_inverse=True)[1][1:]
        classes[(np.bincount(classes)[classes] == 1) & (classes != AS_ON_ALL_ROWS)] = ALONE
        for codes in self.levels:
            classes[(codes >= 0) & (np.bincount(codes + 1)[codes + 1] == 1)] = ALONE
        return classes


Rule = Callable[[Any, Data], Dependence | None]
"""Takes a fitted transformer and the rows it was fitted to; None means "on everything"."""


def level_codes(values: Any, weights: Floats | None) -> Indices:
    codes = pd.factorize(pd.Series(values), use_na_sentinel=False)[0]
    if weights is None:
        return codes
    # A weightless row's level, if no other row has it, is coded by means that differ by fold.
    is_unseen = np.bincount(codes, weights)[codes] == 0
    return np.where(weights > 0, codes, np.where(is_unseen, codes.max() + np.cumsum(is_unseen), -1))


def counted_values(values: Any, weights: Floats | None) -> Floats:
    numbers = np.asarray(values, dtype=np.float64)
    return numbers if weights is None else np.where(weights > 0, numbers, np.nan)
