"""`KernelRidge`: the whole penalty path from one decomposition of the kernel matrix."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import pairwise_kernels

from outsample.data import Data, Features, as_matrix, is_thin, lean_matrix
from outsample.errors import require_memory
from outsample.models.base import is_count, is_number
from outsample.numerics.arrays import Floats, Sample
from outsample.numerics.dual import DualFit, fit_kernel
from outsample.numerics.maps import Maps
from outsample.routes.linear import match_ridge
from outsample.routes.path import Match, Path
from outsample.routes.steps import Step
from outsample.splits import Splits

SEMIDEFINITE_KERNELS = ("rbf", "laplacian", "poly", "polynomial", "cosine", "chi2")
# An eigendecomposition costs about as much as this many plain solves.
SOLVES_PER_DECOMPOSITION = 16


def match_kernel_ridge(steps: tuple[Step, ...]) -> Match | None:
    settings = steps[-1].settings
    kernel, alpha, gamma = settings["kernel"], settings["alpha"], settings["gamma"]
    if not steps[-1].sets_only({"alpha", "kernel", "gamma", "degree", "coef0"}):
        return None
    if not is_number(alpha) or alpha == 0 or not (gamma is None or is_number(gamma)):
        return None
    if kernel == "linear":
        return match_ridge((*steps[:-1], Step(Ridge(alpha, fit_intercept=False))))
    is_valid = is_count(settings["degree"], 1) and is_number(settings["coef0"])
    if kernel not in SEMIDEFINITE_KERNELS or not is_valid or (kernel == "chi2" and gamma is None):
        return None
    shared = (kernel, gamma, settings["degree"], settings["coef0"])
    return Match("kernel_ridge", KernelRidgePath, steps[:-1], shared, float(alpha))


class KernelRidgePath(Path):
    loo_is_free = True
    is_factored = True

    def __init__(
        self, kernel: tuple[str, float, int, float], alphas: list[float], data: Data
    ) -> None:
        super().__init__(data, len(alphas))
        n = len(data)
        require_memory(n * n, f"The kernel matrix of {n:,} rows", "Use Nystroem before Ridge.")
        self.kernel, self.alphas = kernel, np.array(alphas)
        self.rows = self._read(data.X)
        self.root_weights = np.sqrt(data.w)

    def _read(self, X: Features) -> Floats:
        is_lean = self.kernel[0] != "chi2" and is_thin(X)
        return (lean_matrix(X) if is_lean else as_matrix(X)).astype(np.float64, copy=False)

    def _against_rows(self, X: Floats | None) -> Floats:
        """Return the kernel between X, or the rows themselves, and the weighted rows."""
        name, gamma, degree, coef0 = self.kernel
        pair = (self.rows, None) if X is None else (X, self.rows)
        kernel = pairwise_kernels(
            *pair, name, filter_params=True, gamma=gamma, degree=degree, coef0=coef0
        )
        if self.data.weights is not None:
            kernel *= self.root_weights * (self.root_weights[:, None] if X is None else 1)
        return kernel

    @cached_property
    def duals(self) -> list[DualFit]:
        sample = Sample(self.rows, self.data.y, self.data.weights)
        return fit_kernel(self._against_rows(None), sample, self.alphas)

    def predict(self, X: Features) -> Floats:
        if self.size > SOLVES_PER_DECOMPOSITION or "duals" in vars(self):
            coefficients = np.vstack([dual.coefficients for dual in self.duals])
        else:
            kernel, response = self._against_rows(None), self.data.y * self.root_weights
            systems = (kernel + alpha * np.eye(len(kernel)) for alpha in self.alphas)
            factors = (cho_factor(each.T, overwrite_a=True, check_finite=False) for each in systems)
            coefficients = np.array(
                [cho_solve(each, response, check_finite=False) for each in factors]
            )
        return coefficients @ self._against_rows(self._read(X)).T

    def fitted(self) -> Floats:
        fitted = np.vstack([dual.fitted() for dual in self.duals])
        return fitted if self.root_weights.all() else super().fitted()

    def leverage(self) -> Floats:
        return np.vstack([dual.leverage() for dual in self.duals])

    def df(self) -> Floats:
        return np.asarray(self.leverage().sum(axis=1))

    def trace_of_square(self) -> Floats:
        return np.concatenate([dual.trace_of_square() for dual in self.duals])

    @cached_property
    def loo(self) -> Floats:
        loo = np.vstack([dual.delete_rows() for dual in self.duals])
        return loo if self.root_weights.all() else np.where(self.root_weights, loo, self.fitted())

    def without_folds(self, splits: Splits) -> Floats:
        return np.vstack([dual.delete_folds(splits) for dual in self.duals])

    def is_cheap(self, splits: Splits) -> bool:
        return True

    def maps(self, X: Features) -> Iterable[Maps]:
        kernel = self._against_rows(self._read(X))
        return [dual.maps(kernel) for dual in self.duals]

    def residual_maps(self) -> Iterable[Maps] | None:
        return [dual.residual_maps() for dual in self.duals] if self.root_weights.all() else None
