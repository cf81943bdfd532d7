"""Signs that the rows are not independent, while the splits treat them so."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import fdtrc

from outsample.checks.columns import column_of, is_text
from outsample.checks.evidence import Evidence
from outsample.data import columns_of
from outsample.errors import listing
from outsample.findings import Check
from outsample.inputs import names_an_identifier
from outsample.numerics.arrays import Floats, Indices
from outsample.splits import Splits

LEAST_CORRELATION = 0.15
LEAST_Z = 2.6
FOLDS_LOOKED_AT = 5
# More than the months, and than most factors that are meant as features.
FEWEST_SUBJECTS = 13
FEWEST_NAMED_SUBJECTS = 5
MOST_COLUMNS = 200
MOST_ROWS = 50_000
SUBJECT = re.compile(r"(subj(ect)?|patient|participant|person|animal|mouse|customer|user|cluster)")


def correlated_in_order(evidence: Evidence) -> Iterator[Check]:
    data = evidence.data
    steps = np.diff(data.y)
    is_sorted = (steps >= 0).all() or (steps <= 0).all()
    if is_sorted or np.count_nonzero(steps) < data.n_classes or evidence.fits_exactly:
        return
    rows, residuals = evidence.residuals
    residuals = residuals / np.abs(residuals).max()  # so that no product overflows
    products = residuals[1:] * residuals[:-1]
    if data.groups is not None:  # what a group's rows share, the splits already respect
        products = products[np.diff(data.groups[rows]) != 0]
    if not products.any():
        return
    correlation = products.mean() / np.mean(residuals**2)
    is_clear = products.sum() > LEAST_Z * np.linalg.norm(products)
    if correlation > LEAST_CORRELATION and is_clear and _parts_neighbours(evidence.splits):
        yield Check(
            "autocorrelation",
            f"Residuals are correlated in row order ({correlation:.2f} from one row to the next), "
            "yet held-out rows have their neighbours among the training rows. If the order is "
            "time or place, the errors are too low: split with GapKFold or TimeSeriesSplit "
            "(--cv gap or time). If the rows are only sorted, the models miss a pattern.",
        )


def _parts_neighbours(splits: Splits) -> bool:
    n_parted = n_tested = 0
    for fold in range(min(len(splits), FOLDS_LOOKED_AT)):
        is_training, test = np.zeros(splits.n_rows + 1, dtype=bool), splits.test(fold)
        is_training[splits.train(fold)] = True
        n_parted += int((is_training[test - 1] | is_training[test + 1]).sum())
        n_tested += len(test)
    return n_parted > n_tested / 2


def subject_columns(evidence: Evidence) -> Iterator[Check]:
    X, n = evidence.data.X, len(evidence.data)
    if sparse.issparse(X) or X.ndim == 1:
        return
    rows, identifiers, subjects = np.arange(min(n, MOST_ROWS)), [], []
    for name in columns_of(X)[:MOST_COLUMNS]:
        if (column_of(X, name, rows[:100]) % 1 > 0).any():
            continue
        values = column_of(X, name, rows)
        levels = pd.factorize(values, sort=True, use_na_sentinel=False)[0]
        n_levels, is_named = levels.max() + 1, names_an_identifier(name)
        if n_levels == len(rows):
            if is_named and name in evidence.used:
                identifiers.append(name)
        elif is_named or SUBJECT.fullmatch(str(name).casefold()):
            subjects += [(name, levels)] * bool(n_levels >= FEWEST_NAMED_SUBJECTS)
        elif FEWEST_SUBJECTS <= n_levels <= len(rows) / 2 and _has_even_sizes(levels):
            subjects += [(name, levels)] * _rows_cluster(evidence, levels, is_text(values))
    if identifiers:
        yield Check(
            "identifier",
            f"{listing(map(repr, identifiers))} differs in every row and is named like an "
            "identifier, yet a model uses it. It can only reveal how the rows were ordered: "
            "leave it out.",
        )
    parted = [
        f"{name!r} ({levels.max() + 1:,} values of {len(rows) / (levels.max() + 1):.1f} rows each)"
        for name, levels in (subjects if evidence.data.groups is None else [])
        if _is_parted(levels, evidence.splits)
    ]
    if parted:
        yield Check(
            "possible_groups",
            f"{listing(parted, most=3)} may mark subjects, which the splits part. If new data "
            "will come from new subjects, the errors are too low and the intervals too narrow: "
            "pass that column as groups.",
        )


def _has_even_sizes(levels: Indices) -> bool:
    """Counts and amounts have one very common value, such as 0, or mostly unique ones."""
    sizes = np.bincount(levels)
    return bool(sizes.max() < len(levels) / 4 and np.median(sizes) > 1)


def _is_parted(levels: Indices, splits: Splits) -> bool:
    for fold in range(min(len(splits), 20)):
        train, test = (levels[r[r < len(levels)]] for r in (splits.train(fold), splits.test(fold)))
        if np.isin(test, train).any():
            return True
    return splits.leaves_one_out


def _rows_cluster(evidence: Evidence, levels: Indices, unordered: bool) -> bool:
    """Look at y too: a model that has learnt the subjects leaves them out of its residuals."""
    rows, residuals = evidence.residuals
    seen = rows < len(levels)
    y = evidence.data.numbers[: len(levels), -1]
    return _means_jump(levels, y, unordered) or (
        not evidence.fits_exactly and _means_jump(levels[rows[seen]], residuals[seen], unordered)
    )


def _means_jump(levels: Indices, values: Floats, unordered: bool) -> bool:
    """Tell whether the levels' means differ, other than smoothly as those of an age would."""
    _, levels, sizes = np.unique(levels, return_inverse=True, return_counts=True)
    if not FEWEST_SUBJECTS <= len(sizes) <= len(values) / 1.5:
        return False
    means, within_df = np.bincount(levels, values) / sizes, len(values) - len(sizes)
    within = np.square(values - means[levels]).sum() / within_df
    jumps = np.mean(np.diff(means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))
    between = sizes @ np.square(means - values.mean()) / (len(sizes) - 1)
    if not unordered and jumps < 0.4 * between:
        return False
    excess, df = (between, len(sizes) - 1) if unordered else (jumps, (len(sizes) - 1) / 2)
    # Beyond chance, and with a tenth or more of the variance between the levels.
    is_large = excess > within * (1 + sizes.mean() / 9)
    return bool(is_large and (within == 0 or fdtrc(df, within_df, excess / within) < 1e-3))
