"""`PlugIn`: its regressor's route, taken once for each class."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from outsample.data import Data, Features
from outsample.findings import Finding
from outsample.models.plug_in import from_indicators
from outsample.numerics.arrays import Floats, Indices, Mask
from outsample.routes.dependence import ALONE, Dependence
from outsample.routes.path import Match, NoShortcut, Path
from outsample.routes.steps import Step, apply_changes, flatten
from outsample.routes.transformers import ignores_response
from outsample.splits import Splits


def match_plug_in(
    find_route: Callable[[tuple[Step, ...]], Match | None], steps: tuple[Step, ...]
) -> Match | None:
    regressor = steps[-1].settings["regressor"]
    changes = {
        k.removeprefix("regressor__"): v for k, v in steps[-1].changes.items() if k != "regressor"
    }
    if any(key.endswith("formula") for key in getattr(regressor, "get_params", dict)()):
        return None
    inner = apply_changes(flatten(regressor, None), Step(regressor, changes), None)
    # A transformer that looks at y would see another y for each class.
    if not all(ignores_response(step.template) for step in inner[:-1]):
        return None
    match = find_route((*steps[:-1], *inner))
    return match and replace(match, fit=PlugInPath, shared=(match.fit, match.shared))


class PlugInPath(Path):
    def __init__(self, shared: tuple[Any, Any], values: list[Any], data: Data) -> None:
        super().__init__(data, len(values))
        fit, settings = shared
        # Without a class among its rows, PlugIn chooses among the others only.
        self.classes = Dependence(levels=(data.y.astype(np.intp),))
        if not data.numbers.any(axis=0).all():
            raise NoShortcut
        self.paths: list[Path] = [
            fit(settings, values, replace(data, y=indicator.copy(), classes=None))
            for indicator in data.numbers.T
        ]
        self.loo_is_free = self.paths[0].loo_is_free
        self.depends_on_span_only = self.paths[0].depends_on_span_only

    def predict(self, X: Features) -> Floats:
        return from_indicators(np.stack([path.predict(X) for path in self.paths], axis=-1))

    def fitted(self) -> Floats:
        return from_indicators(np.stack([path.fitted() for path in self.paths], axis=-1))

    def df(self) -> Floats:
        return np.asarray(np.mean([path.df() for path in self.paths], axis=0))

    @cached_property
    def loo(self) -> Floats | None:
        keeps_classes = self.classes.row_classes(len(self.data)) != ALONE
        return _joined((path.loo for path in self.paths), keeps_classes)

    def without_folds(self, splits: Splits) -> Floats | None:
        keeps_classes = self.classes.unchanged_folds(splits)[splits.fold_of_position()]
        return _joined((path.without_folds(splits) for path in self.paths), keeps_classes)

    def resampled(self, counts: Indices, X: Features) -> Floats | None:
        keeps_classes = self.classes.keeps_levels(counts)
        return _joined((path.resampled(counts, X) for path in self.paths), keeps_classes)

    def is_cheap(self, splits: Splits) -> bool:
        return self.paths[0].is_cheap(splits)

    def rows_of_leverage_one(self, candidate: int) -> Indices:
        return self.paths[0].rows_of_leverage_one(candidate)

    def leverage(self) -> Floats | None:
        return self.paths[0].leverage()

    def findings(self, candidate: int) -> list[Finding]:
        return self.paths[0].findings(candidate)

    def chosen_columns(self, candidate: int) -> Indices | None:
        chosen = [
            each for path in self.paths if (each := path.chosen_columns(candidate)) is not None
        ]
        return np.unique(np.concatenate(chosen)) if chosen else None

    def hardest_first(self) -> Sequence[int]:
        return self.paths[0].hardest_first()


def _joined(parts: Iterable[Floats | None], is_valid: Mask) -> Floats | None:
    found = []
    for part in parts:
        if part is None:
            return None
        found.append(part)
    predictions = from_indicators(np.stack(found, axis=-1))
    predictions[:, ~is_valid] = np.nan
    return predictions
