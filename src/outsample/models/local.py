"""Estimators that average what is near: by a kernel, or the nearest k."""

from typing import Any, Self

import numpy as np
import pandas as pd

from outsample.errors import InputError, require_choice
from outsample.models.base import Regressor, is_count, require_count
from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.local import KERNELS, LocalFit, search_bandwidth
from outsample.numerics.neighbours import Neighbourhoods


class KernelSmoother(Regressor):
    """A weighted polynomial fit around each point: Nadaraya-Watson at degree 0.

    Distance is Euclidean, each column measured in its bandwidth. Where the rows in reach cannot
    determine a term of the polynomial, it is left out. Where a compact kernel reaches no row,
    the prediction is the mean of the nearest.

    Parameters
    ----------
    bandwidth : float, or one per column, optional
        The Gaussian's standard deviation, or a compact kernel's radius. By default it minimises
        the leave-one-out error, by a search whose time grows with the square of the rows.
    degree : {0, 1, 2}, default 0
    kernel : {"gaussian", "epanechnikov", "tricube"}, default "gaussian"

    Attributes
    ----------
    bandwidth_ : float or ndarray
        After a search over several columns, one for each.
    """

    def __init__(self, bandwidth: Any = None, degree: int = 0, kernel: str = "gaussian") -> None:
        self.bandwidth = bandwidth
        self.degree = degree
        self.kernel = kernel

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Keep the rows. With ``groups``, a search leaves out a whole group at a time."""
        sample = self._read(X, y, sample_weight)
        require_choice("kernel", self.kernel, KERNELS)
        if not is_count(self.degree) or self.degree > 2:
            raise InputError(f"degree={self.degree!r} must be 0, 1 or 2.")
        labels = (
            np.arange(len(sample)) if groups is None else pd.factorize(np.asarray(groups))[0] + 1
        )
        labels, sample = labels[sample.w > 0], sample.take(np.flatnonzero(sample.w))
        if self.bandwidth is None:
            widths = search_bandwidth(sample, self.kernel, int(self.degree), labels)
        else:
            widths = read_bandwidth(self.bandwidth, sample.X.shape[1])
        is_single = len(widths) == 1 or np.isscalar(self.bandwidth)
        self.bandwidth_ = float(widths[0]) if is_single else widths
        self._local = LocalFit(sample, widths, self.kernel, int(self.degree))
        return self

    @property
    def df_(self) -> float:
        """The trace of the smoother at `bandwidth_`."""
        return float(self._local.fitted_and_leverage()[1].sum())

    def _predict(self, X: Floats) -> Floats:
        return self._local.predict(X)


def read_bandwidth(bandwidth: Any, n_columns: int) -> Floats:
    try:
        widths = np.array(np.broadcast_to(bandwidth, n_columns), dtype=np.float64)
    except (TypeError, ValueError):
        widths = np.zeros(1)
    if not (np.isfinite(widths) & (widths > 0)).all():
        raise InputError(
            f"bandwidth={bandwidth!r} must be a positive number, or one for each of the "
            f"{n_columns} columns."
        )
    return widths


class KNearest(Regressor):
    """The mean of every row no farther than the k-th nearest, so that row order cannot matter.

    Distance is Euclidean, and distances within one part in 10^9 are tied. It takes no weights.

    Parameters
    ----------
    k : int, default 5
    """

    def __init__(self, k: int = 5) -> None:
        self.k = k

    def fit(self, X: Any, y: Any) -> Self:  # type: ignore[override]
        """Keep the rows."""
        return super().fit(X, y)

    def _fit(self, sample: Sample) -> None:
        if require_count("k", self.k, 1) > len(sample):
            raise InputError(
                f"k={self.k} exceeds the rows to fit, n_samples={len(sample)}. Lower k."
            )
        ks = np.array([self.k])
        self._rows = Neighbourhoods(sample.X.copy(), sample.y[:, None], ks, "with_ties")

    def _predict(self, X: Floats) -> Floats:
        return self._rows.at(X).means.ravel()
