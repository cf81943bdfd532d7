"""Splits as values: made once from ``cv`` and ``groups``, then shared by every candidate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from sklearn.model_selection import StratifiedKFold

from outsample.data import Data
from outsample.errors import InputError, counted
from outsample.numerics.arrays import Floats, Folds, Indices

AUTO_FOLDS = 10


@dataclass(frozen=True)
class Splits(Folds):
    """Folds with their training rows.

    Attributes
    ----------
    scheme : str
        How the splits were made, in words.
    trains : list of ndarray, or None
        The training rows, in the order they were given. None means all the other rows.
    complementary : bool
        Whether every fold trains on exactly the rows that it does not test.
    by_single_units : bool
        Whether each row, or each group, is left out by itself.
    """

    n_rows: int
    scheme: str
    trains: Sequence[Indices] | None = None
    complementary: bool = True
    by_single_units: bool = False

    def train(self, fold: int) -> Indices:
        if self.trains is not None:
            return self.trains[fold]
        return np.delete(np.arange(self.n_rows), self.test(fold))

    @cached_property
    def in_row_order(self) -> bool:
        """Whether the positions are simply the rows."""
        return np.array_equal(self.rows, np.arange(self.n_rows))

    @cached_property
    def leaves_one_out(self) -> bool:
        return self.complementary and len(self) == self.n_rows and self.in_row_order

    @cached_property
    def time_ordered(self) -> bool:
        """Whether the folds are blocks in order, each trained only on the past or beyond a gap."""
        return len(self) > 1 and not self.complementary and bool((np.diff(self.rows) > 0).all())

    @cached_property
    def with_gaps_held_out(self) -> tuple["Splits", Indices] | None:
        """Folds that also test the rows which these leave unused, and these positions in them.

        None if a fold trains on a row twice, or on so few rows that a fit to them is quicker.
        """
        tests = []
        for fold in range(len(self)):
            uses = np.bincount(self.train(fold), minlength=self.n_rows)
            if uses.max() > 1 or 2 * uses.sum() < self.n_rows:
                return None
            tests.append(np.flatnonzero(uses == 0))
        starts = np.append(0, np.cumsum([len(test) for test in tests]))
        places = [starts[i] + np.searchsorted(test, self.test(i)) for i, test in enumerate(tests)]
        wider = Splits(np.concatenate(tests), starts, self.n_rows, self.scheme)
        return wider, np.concatenate(places)

    @property
    def training_share(self) -> float:
        """The share of the rows that a fold is fitted to, on average."""
        if self.trains is None:
            return 1 - len(self.rows) / len(self) / self.n_rows
        return float(np.mean([len(train) for train in self.trains])) / self.n_rows


def automatic_folds(data: Data) -> int:
    """Return the number of folds that ``cv="auto"`` takes when leave-one-out is costly."""
    return min(AUTO_FOLDS, int(_units(data).max()) + 1)


def leave_one_out(data: Data) -> Splits:
    n = len(data)
    if data.groups is not None:
        units = _units(data)
        by_group = from_ids(units, leaving_groups_out(units.max() + 1))
        return replace(by_group, by_single_units=True)
    return Splits(np.arange(n), np.arange(n + 1), n, "leave-one-out", by_single_units=True)


def leaving_groups_out(n_groups: int) -> str:
    return f"leave-one-group-out ({n_groups:,} groups)"


def in_folds(n_folds: int, n_groups: int | None) -> str:
    groups = "" if n_groups is None else f" of {n_groups:,} whole groups"
    return f"{n_folds}-fold cross-validation{groups}"


def _units(data: Data) -> Indices:
    if not (units := data.units).any():
        raise InputError("groups has only 1 group, so none can be held out. Check the column.")
    return units


def from_ids(ids: Indices, scheme: str) -> Splits:
    starts = np.append(0, np.cumsum(np.bincount(ids)))
    return Splits(np.argsort(ids, kind="stable"), starts, len(ids), scheme)


def shuffled_folds(n_folds: int, data: Data, seed: int) -> Splits:
    units = _units(data)
    sizes = np.bincount(units)
    require_enough(n_folds, len(sizes), "row" if data.groups is None else "group")
    scheme = in_folds(n_folds, None if data.groups is None else len(sizes))
    if data.classes is not None:
        scheme = f"stratified {scheme}"
    codes = _strata(data)
    if data.groups is not None or np.bincount(codes).min() < n_folds:
        return from_ids(balanced_folds(_class_counts(units, codes), n_folds, seed)[units], scheme)
    if data.classes is None:
        return from_ids(shuffled_ids(len(data), n_folds, seed), scheme)
    folds = np.empty(len(data), dtype=np.min_scalar_type(n_folds))
    splitter = StratifiedKFold(n_folds, shuffle=True, random_state=seed)
    for fold, (_, test) in enumerate(splitter.split(codes, codes)):
        folds[test] = fold
    return from_ids(folds, scheme)


def require_enough(n_folds: int, n_units: int, unit: str) -> None:
    if not 2 <= n_folds <= n_units:
        raise InputError(
            f"cv={n_folds} cannot be made from {counted(n_units, unit)}. "
            f'Ask for 2 to {n_units:,} folds, or pass cv="loo".'
        )


def shuffled_ids(n_rows: int, n_folds: int, seed: int) -> Indices:
    """Return each row's fold as a shuffled `KFold` would, in a few bytes a row."""
    order = np.arange(n_rows, dtype=np.min_scalar_type(n_rows))
    np.random.RandomState(seed).shuffle(order)
    folds = np.empty(n_rows, dtype=np.min_scalar_type(n_folds))
    for fold, rows in enumerate(np.array_split(order, n_folds)):
        folds[rows] = fold
    return folds


def _strata(data: Data) -> Indices:
    """Number the classes that are present; without classes, all rows are one stratum."""
    if data.classes is None:
        return np.zeros(len(data), dtype=np.intp)
    return np.unique(data.y, return_inverse=True)[1]


def _class_counts(units: Indices, codes: Indices) -> Indices:
    width = codes.max() + 1
    return np.bincount(units * width + codes, minlength=(units.max() + 1) * width).reshape(
        -1, width
    )


def balanced_folds(counts: Indices, n_folds: int, seed: int) -> Indices:
    """Give each unit, from the largest down, to the fold that is shortest of its classes.

    ``counts`` has a row for each unit and a column for each class.
    """
    shares, sizes = counts / counts.sum(axis=0), counts.sum(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    held, totals = np.zeros((n_folds, counts.shape[1])), np.zeros(n_folds)
    folds = np.empty(len(counts), dtype=np.intp)
    for unit in shuffled[np.argsort(-sizes[shuffled], kind="stable")]:
        folds[unit] = fold = np.lexsort((totals, held @ shares[unit]))[0]
        held[fold] += shares[unit]
        totals[fold] += sizes[unit]
    return folds


def strata_of_units(data: Data) -> Indices:
    """Return the commonest class of each row or group."""
    return np.asarray(_class_counts(data.units, _strata(data)).argmax(axis=1))


def spread_evenly(strata: Indices, seed: int) -> Floats:
    """Place each stratum evenly over (0, 1) in random order, so that any cut is in proportion."""
    rng, places = np.random.default_rng(seed), np.empty(len(strata))
    for stratum, size in enumerate(np.bincount(strata)):
        places[strata == stratum] = (rng.permutation(size) + 0.5) / max(size, 1)
    return places


def random_holdout(fraction: float, data: Data, seed: int) -> Splits:
    units = _units(data)
    strata = strata_of_units(data)
    n_test = int(np.clip(round(fraction * len(strata)), 1, len(strata) - 1))
    places = spread_evenly(strata, seed)
    test = np.flatnonzero(np.isin(units, np.argsort(places, kind="stable")[:n_test]))
    what = counted(n_test, "row" if data.groups is None else "whole group")
    return Splits(test, np.array([0, len(test)]), len(data), f"a holdout of {what}")
