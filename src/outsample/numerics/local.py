"""Kernel smoothers: local polynomial fits, and the search for their bandwidth."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize_scalar

from outsample.numerics import compiled
from outsample.numerics.arrays import Floats, Indices, Sample
from outsample.numerics.blocks import in_threads

KERNELS = ("gaussian", "epanechnikov", "tricube")
NO_LABEL = -1
# Calls into compiled code stay about this short, which keeps Ctrl-C prompt.
PAIRS_PER_CALL = 50_000_000
MOST_COLUMNS_TUNED_APART = 10


@dataclass(frozen=True)
class LocalFit:
    """A kernel smoother of ``sample``. Memory is linear in the rows."""

    sample: Sample
    bandwidth: Floats
    kernel: str
    degree: int

    def predict(self, X: Floats) -> Floats:
        return self._smooth(X)[0]

    def fitted_and_leverage(self) -> tuple[Floats, Floats]:
        fitted, pull = self._smooth(self.sample.X)
        return fitted, pull * self.sample.w

    def held_out(self, rows: Indices, labels: Indices) -> Floats:
        """Predict some rows, each from those with another label."""
        return self._smooth(self.sample.X[rows], labels, labels[rows])[0]

    def smoother(self, X: Floats) -> Floats:
        matrix = np.zeros((len(X), len(self.sample)))
        self._smooth(X, matrix=matrix)
        return matrix

    def _smooth(
        self,
        X: Floats,
        labels: Indices | None = None,
        ignored: Indices | None = None,
        matrix: Floats | None = None,
    ) -> Floats:
        sample, n = self.sample, len(self.sample)
        level = sample.y[sample.w.argmax()]
        fields = [sample.y - level, sample.w, np.zeros(n) if labels is None else labels]
        table = np.vstack([sample.X.T, *fields, *([] if matrix is None else [np.arange(n)])])
        table = table[:, sample.w > 0]
        strips = np.floor(table[0] / self.bandwidth[0]) * (X.shape[1] > 1)
        order = np.lexsort((table[X.shape[1] - 1], strips))
        table, strips = np.array(table[:, order], dtype=np.float64, order="C"), strips[order]
        queries = np.array(X, dtype=np.float64, order="C")
        own = np.full(len(X), NO_LABEL, dtype=np.float64) if ignored is None else ignored * 1.0
        shape = (KERNELS.index(self.kernel), self.degree)

        def run(first: int) -> Floats:
            part = slice(first, first + step)
            rows = np.empty((0, 0)) if matrix is None else matrix[part]
            return compiled.local.smooth(
                table, strips, self.bandwidth, shape, queries[part], own[part], rows
            )

        step = max(min(PAIRS_PER_CALL // n, len(X) // 4 + 1), 16)
        parts = in_threads(run, range(0, len(X), step), worthwhile=n * len(X) > 400_000)
        results = np.hstack(list(parts))
        results[0] += level
        return results


def search_bandwidth(sample: Sample, kernel: str, degree: int, labels: Indices) -> Floats:
    """Minimise the error of predicting each row from those with another label.

    One factor scales all the columns' deviations; with a few columns, each then moves alone.
    """
    rows, p = np.arange(len(sample)), sample.X.shape[1]
    deviation = sample.X.std(axis=0)
    bandwidth = np.where(deviation > 0, deviation, 1.0)
    if np.ptp(labels) == 0:
        return bandwidth

    def scaled_best(columns: Floats, low: float, high: float) -> Floats:
        def error(log_factor: float) -> float:
            fit = LocalFit(sample, bandwidth * 2 ** (log_factor * columns), kernel, degree)
            return float(
                np.average(np.square(sample.y - fit.held_out(rows, labels)), weights=sample.w)
            )

        step = 1.0 if kernel == "gaussian" and len(sample) > 300 else 0.25
        return np.asarray(bandwidth * 2 ** (columns * _scan_then_refine(error, low, high, step)))

    gaps = [np.median(np.diff(np.unique(x))) for x in (sample.X / bandwidth).T if np.ptp(x)]
    widest = np.linalg.norm(np.ptp(sample.X / bandwidth, axis=0))
    if not gaps:
        return bandwidth
    bandwidth = scaled_best(np.ones(p), np.log2(min(gaps) / 4), np.log2(4 * widest))
    for column in np.eye(p) if 1 < p <= MOST_COLUMNS_TUNED_APART else ():
        bandwidth = scaled_best(column, -2, 5)
    return bandwidth


def _scan_then_refine(
    error: Callable[[float], float], low: float, high: float, step: float
) -> float:
    """Scan the whole range first: the error is flat at both ends, where a descent would stall."""
    points = np.arange(np.floor(low), np.ceil(high) + step / 2, step)[::-1]
    errors = [error(point) for point in points]
    best = int(np.argmin(errors))
    bounds = (points[best] - step, points[best] + step)
    refined = minimize_scalar(error, bounds=bounds, method="bounded", options={"xatol": 2e-3})
    return float(refined.x if refined.fun < errors[best] else points[best])
