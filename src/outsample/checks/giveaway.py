"""A column that all but gives away the response, as one made from it does."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from outsample.checks.columns import column_of, is_text, some_rows
from outsample.checks.evidence import Evidence
from outsample.errors import listing
from outsample.findings import Check
from outsample.numerics.arrays import Floats

FEWEST_ROWS = 20
FEWEST_PER_CLASS = 10
MOST_ROWS = 2000
MOST_CELLS = 2_000_000
MOST_COLUMNS = 5000
MOST_LEVELS = 20
LEAST_EXPLAINED = {"numbers": 0.98, "classes": 0.95}


def revealing_columns(evidence: Evidence) -> Iterator[Check]:
    """A lone column that explains nearly all is the usual curve to fit, so it is let be."""
    data, names = evidence.data, evidence.used
    if not 2 <= len(names) <= MOST_COLUMNS:
        return
    rows = some_rows(len(data), min(MOST_ROWS, MOST_CELLS // len(names)))
    if data.groups is not None:  # within a group, any constant column tells a constant response
        rows = rows[np.sort(np.unique(data.groups[rows], return_index=True)[1])]
    y, has_classes = data.y[rows], data.classes is not None
    if len(rows) < FEWEST_ROWS or not np.ptp(y):
        return
    if has_classes and np.sort(np.bincount(y.astype(np.intp)))[-2] < FEWEST_PER_CLASS:
        return
    X = data.X
    if sparse.issparse(X):
        X, rows = X[rows].toarray(), np.arange(len(rows))
    shares = {name: _explained(column_of(X, name, rows), y, has_classes) for name in names}
    least = LEAST_EXPLAINED["classes" if has_classes else "numbers"]
    if found := [f"{name!r} ({share:.1%})" for name, share in shares.items() if share >= least]:
        yield Check(
            "target_leak",
            f"One column alone accounts for nearly all of {evidence.response}: {listing(found)}. "
            "If it was made from the response, or is not known when you predict, leave it out.",
        )


def _explained(x: np.ndarray, y: Floats, has_classes: bool) -> float:
    """Compare how much y differs between neighbours in x with how much it does between any rows."""
    known = ~np.isnan(x)
    if known.sum() < max(FEWEST_ROWS, len(x) / 2):
        return 0.0
    order = np.flatnonzero(known)[np.argsort(x[known])]
    x, y = x[order], y[order]
    if x[0] == x[-1] or not np.ptp(y):
        return 0.0
    if has_classes:
        shares = np.unique(y, return_counts=True)[1] / len(y)
        steps, overall = (np.diff(y) != 0) * 1.0, 1 - shares @ shares
        left = [(steps.sum() - (len(shares) - 1)) / len(steps) / overall]
    else:
        steps, overall = np.diff(y) ** 2, 2 * y.var()
        left = [steps.mean() / overall, 1 - np.corrcoef(x, y)[0, 1] ** 2]
    is_tied = np.diff(x) == 0
    left = [] if is_text(x) else left
    if is_tied.mean() > 0.5 and (is_text(x) or (~is_tied).sum() < MOST_LEVELS):
        left.append(steps[is_tied].mean() / overall)
    return float(1 - min(left, default=1))
