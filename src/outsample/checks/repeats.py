"""Rows that were tested after a copy of them had been trained on."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse

from outsample.checks.columns import column_of, some_rows
from outsample.checks.evidence import Evidence
from outsample.errors import counted
from outsample.findings import Check
from outsample.numerics.arrays import Indices, Mask
from outsample.splits import Splits

MOST_ROWS = 20_000
MOST_COLUMNS = 100
# Rows that agree elsewhere are taken to agree in a last column this much more often than others.
DEPENDENCE = 10


def repeated_rows(evidence: Evidence) -> Iterator[Check]:
    data, splits = evidence.data, evidence.splits
    rows, kinds = _copies(evidence)
    sizes = np.bincount(kinds)
    n_distinct = len(data) - len(rows) + len(sizes)
    # A table of a few discrete patterns, each seen many times, is ordinary.
    if not len(rows) or n_distinct < max(10, len(data) / 20):
        return
    kind_of = np.full(len(data), len(sizes))
    kind_of[rows] = kinds
    leaked = np.unique(splits.rows[_copy_is_trained_on(kind_of, len(sizes), splits)])
    if not len(leaked) or _pairs(kinds) <= _pairs_by_chance(evidence):
        return
    first, second = data.rows[np.flatnonzero(kind_of == kind_of[leaked[0]])[:2]]
    yield Check(
        "duplicate_rows",
        f"{counted(len(leaked), 'held-out row')} had an exact copy, features and response both, "
        f"among the training rows (such as row {first} and row {second}), so flexible models look "
        "better than they are. Drop the copies, or keep them together with groups.",
    )


def _columns(evidence: Evidence, rows: Indices) -> Iterator[np.ndarray]:
    yield evidence.data.y[rows]
    for name in evidence.used[:MOST_COLUMNS]:
        yield column_of(evidence.data.X, name, rows)


def _copies(evidence: Evidence) -> tuple[Indices, Indices]:
    """Return the rows that have a copy, and a number that copies share."""
    X, y = evidence.data.X, evidence.data.y
    rows, kinds = _narrowed(np.arange(len(y)), np.zeros(len(y), dtype=np.intp), y)
    if sparse.issparse(X) or X.ndim == 1:
        whole = X @ np.random.default_rng(0).normal(size=X.shape[1]) if X.ndim == 2 else X
        return _narrowed(rows, kinds, whole[rows])
    for name in evidence.used:
        if not len(rows):  # as a rule after the first continuous column
            break
        rows, kinds = _narrowed(rows, kinds, column_of(X, name, rows))
    return rows, kinds


def _narrowed(rows: Indices, kinds: Indices, values: np.ndarray) -> tuple[Indices, Indices]:
    kinds = _codes(kinds * len(rows) + _codes(values))
    shared = np.bincount(kinds)[kinds] > 1
    return rows[shared], _codes(kinds[shared])


def _codes(values: np.ndarray) -> Indices:
    return pd.factorize(values, use_na_sentinel=False)[0]


def _pairs(codes: Indices) -> float:
    sizes = np.bincount(codes)
    return float(sizes @ (sizes - 1) / 2)


def _copy_is_trained_on(kind_of: Indices, unique: int, splits: Splits) -> Mask:
    tested = kind_of[splits.rows]
    if splits.complementary:
        cells = _codes(splits.fold_of_position() * (unique + 1) + tested)
        is_trained_on = np.bincount(cells)[cells] < np.bincount(kind_of)[tested]
    else:
        folds = range(len(splits))
        is_trained_on = np.concatenate(
            [np.isin(kind_of[splits.test(i)], kind_of[splits.train(i)]) for i in folds]
        )
    return np.asarray(is_trained_on & (tested != unique))


def _pairs_by_chance(evidence: Evidence) -> float:
    """Coarse data has equal rows by chance, and then also rows that differ in just one column."""
    n = len(evidence.data)
    rows = some_rows(n, MOST_ROWS)
    codes = [_codes(column) for column in _columns(evidence, rows)]
    rng = np.random.default_rng(0)
    hashes = [rng.integers(2**56, size=len(rows))[each] for each in codes]
    whole = np.sum(hashes, axis=0)
    equal, every = _pairs(_codes(whole)), len(rows) * (len(rows) - 1) / 2
    chance = sum(
        (_pairs(_codes(whole - own)) - equal) * min(1, DEPENDENCE * _pairs(each) / every)
        for own, each in zip(hashes, codes, strict=True)
    )
    return chance * (n / len(rows)) ** 2
