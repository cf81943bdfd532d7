"""`KNearest` and scikit-learn's neighbours: every k and every fold from one search."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from scipy import sparse

from outsample.data import Data, Features, as_matrix, is_thin, lean_matrix, with_labels
from outsample.findings import Finding
from outsample.models.base import is_count, is_number
from outsample.numerics.arrays import Floats, Folds
from outsample.numerics.maps import Maps
from outsample.numerics.neighbours import Averages, Neighbourhoods
from outsample.routes.path import Match, NoShortcut, Path
from outsample.routes.steps import Step
from outsample.splits import Splits

POWERS = {"euclidean": 2, "l2": 2, "manhattan": 1, "cityblock": 1, "l1": 1}
ALGORITHMS = ("auto", "ball_tree", "kd_tree", "brute")
RULES = {"uniform": "exactly_k", "distance": "by_distance"}
TIES = Finding(
    "tied_neighbours",
    "some rows have several neighbours tied for the last place. scikit-learn picks among them by "
    "row order, so another order, or another run of its search, gives other numbers than these. "
    "outsample.KNearest averages all the tied rows.",
)


def match_k_nearest(steps: tuple[Step, ...]) -> Match | None:
    k = steps[-1].settings["k"]
    if not is_count(k, 1):
        return None
    return Match("neighbours", NeighbourPath, steps[:-1], ("with_ties", 2), int(k))


def match_k_neighbors(steps: tuple[Step, ...]) -> Match | None:
    settings = steps[-1].settings
    known = {"n_neighbors", "weights", "algorithm", "leaf_size", "metric", "p", "n_jobs"}
    k, metric, weights = settings["n_neighbors"], settings["metric"], settings["weights"]
    if not steps[-1].sets_only(known) or not isinstance(metric, str) or not is_count(k, 1):
        return None
    if settings["algorithm"] not in ALGORITHMS or not is_count(settings["leaf_size"], 1):
        return None
    power = settings["p"] if metric == "minkowski" else POWERS.get(metric)
    if not is_number(power, 1) or not isinstance(weights, str) or weights not in RULES:
        return None
    return Match("neighbours", NeighbourPath, steps[:-1], (RULES[weights], power), int(k))


class NeighbourPath(Path):
    loo_is_free = True

    def __init__(self, shared: tuple[str, float], ks: list[int], data: Data) -> None:
        super().__init__(data, len(ks))
        self.rule, self.power = shared
        if sparse.issparse(data.X) and self.power not in (1, 2):
            raise NoShortcut
        self.ks = np.array(ks)
        is_lean = is_thin(data.X) and self.rule != "with_ties" and self.power == 2
        self._read = lean_matrix if is_lean else as_matrix
        self.rows = Neighbourhoods(self._read(data.X), data.numbers, self.ks, self.rule, self.power)
        self._broke_ties = False

    def _means(self, averages: Averages) -> Floats:
        self._broke_ties |= averages.n_ties_broken > 0
        return averages.means[:, :, 0] if self.data.classes is None else with_labels(averages.means)

    def predict(self, X: Features) -> Floats:
        return self._means(self.rows.at(self._read(X)))

    @cached_property
    def _own(self) -> Averages:
        return self.rows.at_own_rows()

    def fitted(self) -> Floats:
        return self._means(self._own)

    def leverage(self) -> Floats:
        own_weight = 1e150 if self.rule == "by_distance" else 1
        return own_weight / self._own.weights

    def df(self) -> Floats:
        return np.asarray(self.leverage().sum(axis=1))

    @cached_property
    def loo(self) -> Floats:
        return self.without_folds(Folds.of_single_rows(len(self.data)))

    def without_folds(self, splits: Folds) -> Floats:
        return self._means(self.rows.at_own_rows(splits))

    def is_cheap(self, splits: Splits) -> bool:
        return True

    def findings(self, candidate: int) -> list[Finding]:
        return [TIES] if self._broke_ties else []

    def maps(self, X: Features) -> Iterable[Maps]:
        own = self._read(self.data.X)
        for k in self.ks[:, None]:
            impulses = Neighbourhoods(own, np.eye(own.shape[0]), k, self.rule, self.power)
            yield Maps.of_matrix(impulses.at(self._read(X)).means[0])
