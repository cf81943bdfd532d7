"""Read ``cv`` in all its forms, and refuse splits that would leak."""

import copy
from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import LeaveOneGroupOut, LeaveOneOut, PredefinedSplit

from outsample.data import Data
from outsample.errors import InputError, counted, suggestion
from outsample.numerics.arrays import Indices
from outsample.splits import Splits, from_ids, leave_one_out, random_holdout, shuffled_folds
from outsample.splitters import Holdout

Pair = tuple[Indices, Indices]


def make_splits(cv: Any, data: Data, n_given: int, seed: int) -> Splits:
    """Read any form of ``cv`` but "auto".

    Fold ids and index pairs refer to the ``n_given`` rows that the user passed, some of
    which ``data`` may have lost to missing values.
    """
    if isinstance(cv, str):
        if cv != "loo":
            hint = f"Pass cv={cv}." if cv.isdigit() else suggestion(cv, ["auto", "loo"])
            raise InputError(f"cv={cv!r} is not known. {hint}")
        splits = leave_one_out(data)
    elif isinstance(cv, Integral):
        splits = shuffled_folds(int(cv), data, seed)
    elif isinstance(cv, Holdout):
        splits = random_holdout(cv.fraction, data, seed)
    elif type(cv) is (LeaveOneOut if data.groups is None else LeaveOneGroupOut):
        splits = leave_one_out(data)
    elif hasattr(cv, "split"):
        splits = _from_splitter(cv, data, n_given, seed)
    elif isinstance(cv, Iterable):
        splits = _from_sequence(cv, data, n_given)
    else:
        raise InputError(
            f'cv={cv!r} is not a way to split. Pass "loo", a whole number of folds, '
            "holdout(0.2), one fold id per row, (train, test) pairs or a scikit-learn splitter."
        )
    _require_weight_on_both_sides(splits, data)
    return splits


def seeded(splitter: Any, seed: int) -> Any:
    """Return the splitter, or a copy with this seed if it would draw at random without one."""
    if getattr(splitter, "random_state", 0) is not None:
        return splitter
    splitter = copy.copy(splitter)
    splitter.random_state = seed
    return splitter


def _from_splitter(splitter: Any, data: Data, n_given: int, seed: int) -> Splits:
    name = type(splitter).__name__
    if isinstance(splitter, PredefinedSplit):
        return _from_pairs(_renumbered(splitter.split(), data, n_given), data, name)
    takes_groups = not type(splitter).__module__.startswith("sklearn.") or "Group" in name
    try:
        groups = data.groups if takes_groups else None
        pairs = list(seeded(splitter, seed).split(data.X, data.labels, groups))
    except ValueError as error:
        raise InputError(f"cv={splitter!r} cannot split these rows: {error}") from error
    return _from_pairs([_read_pair(pair, len(data)) for pair in pairs], data, name)


def _from_sequence(cv: Iterable[Any], data: Data, n_given: int) -> Splits:
    items: Any = cv if getattr(cv, "dtype", None) is not None else list(cv)
    if not len(items):
        raise InputError("cv is empty. A generator of splits is used up once it has been read.")
    if isinstance(next(iter(items)), tuple | list | np.ndarray):
        return _from_pairs(_renumbered(items, data, n_given), data, "the given pairs")
    if len(items) != n_given:
        raise InputError(
            f"cv has {counted(len(items), 'fold id')} but X has {counted(n_given, 'row')}. "
            "Pass one id per row."
        )
    ids = pd.factorize(np.asarray(items)[data.rows], sort=True)[0]
    if ids.min() < 0:
        raise InputError(f"cv has no fold id for row {data.rows[ids.argmin()]}. Give it one.")
    if not ids.any():
        raise InputError("cv puts every row in one fold, which leaves none to fit. Use 2 or more.")
    splits = from_ids(ids, f"{ids.max() + 1:,} given folds")
    _require_whole_groups(splits, data)
    return splits


def _read_pair(pair: Any, n_rows: int) -> Pair:
    if len(pair) != 2:
        raise InputError(f"cv must hold (train, test) pairs; one entry has {len(pair)} parts.")
    parts = []
    for part in map(np.asarray, pair):
        rows = np.flatnonzero(part) if part.dtype == bool and len(part) == n_rows else part
        is_whole = rows.ndim == 1 and (rows.dtype.kind in "iu" or not len(rows))
        outside = rows[(rows < 0) | (rows >= n_rows)] if is_whole else rows.ravel()
        if len(outside):
            raise InputError(
                f"cv holds the index {outside[0]}, but the rows are numbered 0 to {n_rows - 1}. "
                "Pass positions, not the labels of a frame's index."
            )
        parts.append(rows.astype(np.intp))
    return parts[0], parts[1]


def _renumbered(pairs: Iterable[Any], data: Data, n_given: int) -> list[Pair]:
    position = np.full(n_given, -1)
    position[data.rows] = np.arange(len(data))
    moved = [[position[rows] for rows in _read_pair(pair, n_given)] for pair in pairs]
    return [(train[train >= 0], test[test >= 0]) for train, test in moved]


def _from_pairs(pairs: list[Pair], data: Data, source: str) -> Splits:
    complementary = True
    for fold, (train, test) in enumerate(pairs):
        if not len(train) or not len(test):
            side = "test" if len(train) else "training"
            raise InputError(f"cv: split {fold} of {source} has no usable {side} rows.")
        uses = np.bincount(train, minlength=len(data))
        if uses[test].any():
            row = data.rows[test[uses[test].argmax()]]
            raise InputError(
                f"cv: split {fold} of {source} both trains and tests on row {row}, so its "
                "error would not be held out. Keep the two sides apart."
            )
        complementary &= bool((uses + np.bincount(test, minlength=len(data)) == 1).all())
    if not pairs:
        raise InputError(f"cv: {source} made no splits.")
    trains, tests = zip(*pairs, strict=True)
    starts = np.append(0, np.cumsum([len(test) for test in tests]))
    scheme = f"{counted(len(pairs), 'split')} from {source}"
    splits = Splits(np.concatenate(tests), starts, len(data), scheme, trains, complementary)
    _require_whole_groups(splits, data)
    return splits


def _require_whole_groups(splits: Splits, data: Data) -> None:
    if data.groups is None:
        return
    for fold in range(len(splits)):
        test = splits.test(fold)
        parted = np.isin(data.groups[test], data.groups[splits.train(fold)])
        if parted.any():
            raise InputError(
                f"cv ({splits.scheme}) puts the group of row {data.rows[test[parted.argmax()]]} "
                "on both sides of a split, which would leak it. With groups, pass a number of "
                'folds, "loo" or a splitter that keeps groups whole, such as GroupKFold.'
            )


def _require_weight_on_both_sides(splits: Splits, data: Data) -> None:
    if data.weights is None or data.weights.all():
        return
    counts = (data.weights > 0).astype(int)
    tested = np.add.reduceat(counts[splits.rows], splits.starts[:-1])
    trained = (
        counts.sum() - tested
        if splits.trains is None
        else [counts[train].sum() for train in splits.trains]
    )
    if not tested.any() or not np.all(trained):
        side = "training rows of a split" if tested.any() else "test rows"
        raise InputError(f"sample_weight is 0 for all {side} ({splits.scheme}). Split otherwise.")
