"""Principal-components regression: `PCA` before a linear step, for all counts at once."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import StandardScaler

from outsample.data import Data, Features, as_matrix
from outsample.models.base import is_count
from outsample.numerics.arrays import Floats
from outsample.numerics.linear import LinearFit, Planes
from outsample.numerics.maps import Maps
from outsample.numerics.moments import Moments
from outsample.numerics.spectrum import principal_axes
from outsample.routes.composite import Stack, on_first_columns
from outsample.routes.front import Front
from outsample.routes.linear import Settings, fit_linear
from outsample.routes.moments import MomentPath
from outsample.routes.path import Match, NoShortcut, Path
from outsample.routes.scaler import require_plain_scaling, split_scaler
from outsample.routes.steps import Step

Matcher = Callable[[tuple[Step, ...]], Match | None]
Shared = tuple[Settings, bool, str]
EXACT_SOLVERS = ("auto", "full", "covariance_eigh")


def or_after_pca(match_linear: Matcher) -> Matcher:
    """Extend a linear step's route to take in a `PCA` that stands right before it."""

    def match(steps: tuple[Step, ...]) -> Match | None:
        linear = match_linear(steps)
        if linear is None or len(steps) < 2 or steps[-2].kind is not PCA:
            return linear
        count, solver = steps[-2].settings["n_components"], steps[-2].settings["svd_solver"]
        is_plain = steps[-2].sets_only({"n_components", "svd_solver", "copy", "random_state"})
        if not (
            is_plain and is_count(count, 1) and solver in EXACT_SOLVERS and linear.shared.intercept
        ):
            return linear
        front, scaler = split_scaler(steps[:-2])
        shared = (linear.shared, scaler, solver)
        return Match("components", fit_components, front, shared, (int(count), linear.value))

    return match


def fit_components(shared: Shared, values: list[tuple[int, float]], data: Data) -> Path:
    counts = np.array([count for count, _ in values])
    if sparse.issparse(data.X) or not is_exact(shared[2], counts, *data.X.shape).any():
        raise NoShortcut
    return (ComponentPath if data.weights is None else WeightedComponentPath)(shared, values, data)


def is_exact(solver: str, counts: Floats, n: float, p: int) -> np.ndarray:
    """Mark the counts for which PCA(svd_solver="auto") would not draw at random."""
    always = solver != "auto" or (p <= 1000 and n >= 10 * p) or max(n, p) <= 500
    return np.asarray((always | (counts >= 0.8 * min(n, p))) & (counts <= min(n, p)))


class ComponentPath(MomentPath):
    """The components are uncorrelated, so each count just switches off the smaller ones."""

    is_factored = True

    def __init__(self, shared: Shared, values: list[tuple[int, float]], data: Data) -> None:
        self.settings, self.scaler, self.solver = shared
        self.counts, self.alphas = np.array(values).T
        super().__init__(data, len(values))
        if self.scaler:
            require_plain_scaling(data, self.moments)

    def _fit(self, moments: Moments) -> LinearFit | None:
        spectrum = principal_axes(moments, self.scaler, 0.0)
        if spectrum is None:
            return None
        squares = spectrum.squares
        place = np.argsort(np.argsort(-squares))
        kept = (place < self.counts[:, None]) & (
            squares > self.settings.cutoff**2 * squares.max(initial=0)
        )
        gains = kept / (squares + self.alphas[:, None])
        # Past the rank, or between equal variances, the components are the solver's own choice.
        ordered = np.append(-np.sort(-squares), np.zeros(int(self.counts.max()) + 1))
        last = self.counts.astype(int) - 1
        is_defined = ordered[last + 1] < ordered[last] * (1 - 1e-6)
        gains[~(is_defined & self._are_exact(moments))] = np.nan
        return LinearFit(moments, spectrum, gains, intercept=True)

    def solve(self, moments: Moments) -> Planes | None:
        if not self._are_exact(moments).any():
            return Planes.through_means(moments, np.full((self.size, len(moments.spread)), np.nan))
        fit = self._fit(moments)
        return None if fit is None else fit.planes

    def _are_exact(self, moments: Moments) -> np.ndarray:
        return is_exact(self.solver, self.counts, round(moments.weight), len(moments.spread))

    @property
    def operations_per_solve(self) -> float:
        return float(30 * min(self.data.X.shape) ** 3)

    @cached_property
    def _whole(self) -> LinearFit:
        fit = self._fit(self.moments)
        assert fit is not None
        return fit

    def df(self) -> Floats:
        return self._whole.df

    def leverage(self) -> Floats:
        return self._whole.leverage_of(self._whole.scores(self.data.sample.X), None)

    def maps(self, X: Features) -> Iterable[Maps]:
        return [self._whole.maps(self.data.sample, as_matrix(X))]


class WeightedComponentPath(Path):
    """PCA takes no weights, so under them its scores are correlated: one PCA, a fit per count."""

    is_factored = True

    def __init__(self, shared: Shared, values: list[tuple[int, float]], data: Data) -> None:
        super().__init__(data, len(values))
        settings, scaler, solver = shared
        counts = np.array([count for count, _ in values])
        if not is_exact(solver, counts, *data.X.shape).all():
            raise NoShortcut
        pca = PCA(counts.max(), svd_solver="full")
        self.front = Front(
            [StandardScaler(), pca] if scaler else [pca],
            data.with_features(data.sample.X.astype(np.float64)),
        )
        scores = self.front.output
        paths = [
            on_first_columns(scores, count, partial(fit_linear, settings, [alpha]))
            for count, alpha in values
        ]
        self.fits = Stack(scores, paths)

    def predict(self, X: Features) -> Floats:
        return self.fits.predict(self.front.transform(as_matrix(X)))

    def df(self) -> Floats:
        return self.fits.df()

    def leverage(self) -> Floats | None:
        return self.fits.leverage()

    def maps(self, X: Features) -> Iterable[Maps] | None:
        return self.fits.maps(self.front.transform(as_matrix(X)))
