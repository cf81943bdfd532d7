"""`Lasso` and `ElasticNet`, alone or after `StandardScaler`."""

import numpy as np

from outsample.data import Data
from outsample.findings import Finding
from outsample.models.base import is_number
from outsample.numerics.arrays import Floats
from outsample.numerics.lasso import ElasticNetPath
from outsample.numerics.linear import Planes
from outsample.numerics.moments import Moments
from outsample.numerics.spectrum import varying_columns
from outsample.routes.moments import MomentPath
from outsample.routes.path import Match
from outsample.routes.scaler import require_plain_scaling, split_scaler
from outsample.routes.steps import Step

TIED = Finding(
    "dependent_columns",
    "some columns are interchangeable in the rows fitted, so the lasso has several solutions, and "
    "another solver may predict otherwise where they differ. ElasticNet has only one.",
)
SOLVER_SETTINGS = {
    "tol",
    "max_iter",
    "precompute",
    "copy_X",
    "warm_start",
    "selection",
    "random_state",
}


def match_elastic_net(steps: tuple[Step, ...]) -> Match | None:
    last = steps[-1]
    ratio, intercept = last.settings.get("l1_ratio", 1.0), last.settings["fit_intercept"]
    if not last.sets_only({"alpha", "l1_ratio", "fit_intercept", *SOLVER_SETTINGS}):
        return None
    if not is_number(last.settings["alpha"]) or not last.settings["alpha"]:
        return None
    if not is_number(ratio) or ratio > 1 or not isinstance(last.settings["precompute"], bool):
        return None
    front, scaler = split_scaler(steps[:-1]) if intercept else (steps[:-1], False)
    solver = tuple(last.settings[name] for name in ("tol", "max_iter", "selection"))
    return Match("lasso", LassoPath, front, (float(ratio), bool(intercept), scaler, solver), last)


class LassoPath(MomentPath):
    def __init__(
        self, shared: tuple[float, bool, bool, object], steps: list[Step], data: Data
    ) -> None:
        ratio, self.intercept, scaler, _ = shared
        self.steps, self._tied = steps, set[int]()
        alphas = np.array([step.settings["alpha"] for step in steps], dtype=np.float64)
        self.problem = ElasticNetPath(alphas, ratio, scaler)
        super().__init__(data, len(steps), self.intercept)
        if scaler:
            require_plain_scaling(data, self.moments)

    def solve(self, moments: Moments) -> Planes | None:
        if (solution := self.problem.solve(moments)) is None:
            return None
        self._tied.update(np.flatnonzero(solution[1]).tolist())
        return solution[0]

    def findings(self, candidate: int) -> list[Finding]:
        return [TIED] if candidate in self._tied else []

    @property
    def operations_per_solve(self) -> float:
        return float(30 * self.size * self.data.X.shape[1] * min(self.data.X.shape))

    def df(self) -> Floats:
        return self.problem.df(self.moments, self.planes) + self.intercept

    def hardest_first(self) -> list[int]:
        return list(np.argsort(self.problem.alphas))

    def as_its_solver_fits(self, candidate: int) -> Floats | None:
        """Run the user's solver on p + 1 rows whose cross-products make it take the same steps."""
        if self.totals is None:
            return None
        rows, live = self.moments.root(), varying_columns(self.moments)
        rows = rows * np.sqrt(len(rows) / self.moments.weight)
        scales = np.where(live, self.moments.spread**self.problem.standardise, np.inf)
        solver = self.steps[candidate].build(seed=0).set_params(fit_intercept=False)
        slopes = solver.fit(rows[:, :-1] / scales, rows[:, -1]).coef_ / scales
        return Planes.through_means(self.moments, slopes[None]).predict(self.sample.X)[0]
