"""A candidate as a flat list of steps, read without cloning anything."""

import inspect
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from numbers import Number
from typing import Any

from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import Pipeline

from outsample.data import Features
from outsample.models.design import FormulaDesign, read_formula
from outsample.models.fitting import active_steps, final_estimator
from outsample.models.formula import Formula, estimator_for
from outsample.schemes import seeded


@dataclass(frozen=True)
class Step:
    """The user's estimator, which is never changed, and a grid's ``changes`` to its settings."""

    template: Any
    changes: Mapping[str, Any] = field(default_factory=dict)

    @property
    def kind(self) -> type:
        return type(self.template)

    @cached_property
    def settings(self) -> dict[str, Any]:
        own = {name: getattr(self.template, name, None) for name in defaults_of(self.kind)}
        return own | dict(self.changes)

    def changed_settings(self) -> dict[str, Any]:
        """Return the settings that differ from the defaults."""
        defaults = defaults_of(self.kind)
        return {
            name: value
            for name, value in self.settings.items()
            if name not in defaults or not _is_same(value, defaults[name])
        }

    def sets_only(self, known: Collection[str]) -> bool:
        """Tell whether every other setting, such as one that a later release adds, is unset."""
        return all(name in known for name in self.changed_settings())

    def build(self, seed: int) -> Any:
        """Return a fresh estimator in which all randomness that lacked a seed has this one."""
        estimator = clone(self.template, safe=False)
        if self.changes:
            estimator.set_params(**clone(dict(self.changes), safe=False))
        if not hasattr(estimator, "get_params"):
            return estimator
        seeds: dict[str, Any] = {}
        for key, value in estimator.get_params().items():
            name = key.rpartition("__")[2]
            if name == "random_state" and value is None:
                seeds[key] = seed
            elif name == "cv" and hasattr(value, "random_state"):
                seeds[key] = seeded(value, seed)
        return estimator.set_params(**seeds) if seeds else estimator

    def fingerprint(self) -> Hashable:
        """Return a value that is equal only for steps that do the same."""
        if not _is_described_by_settings(self.template):
            return id(self.template), _frozen(dict(self.changes))
        # set_output() keeps its choice outside the settings.
        output = getattr(self.template, "_sklearn_output_config", None)
        return self.kind, _frozen(self.settings), _frozen(output)


@cache
def defaults_of(kind: type) -> dict[str, Any]:
    return {
        name: parameter.default
        for name, parameter in inspect.signature(kind).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }


def flatten(estimator: Any, X: Features, path: str = "") -> dict[str, Step]:
    """Return the steps of pipelines and formulas, keyed by the prefix of their parameters."""
    if type(estimator) is Pipeline and Step(estimator).sets_only({"steps", "memory", "verbose"}):
        named = active_steps(estimator)
        if named and named[-1][1] is estimator.steps[-1][1]:
            return {
                key: step
                for name, part in named
                for key, step in flatten(part, X, f"{path}{name}__").items()
            }
    if type(estimator) is Formula:
        inner = estimator_for(read_formula(estimator.formula, X), estimator.estimator)
        design = {f"{path}formula__": Step(FormulaDesign(estimator.formula))}
        return design | flatten(inner, X, f"{path}estimator__")
    return {path: Step(estimator)}


def apply_changes(flat: Mapping[str, Step], whole: Step, X: Features) -> tuple[Step, ...]:
    """Hand each of a grid point's changes to its step."""
    changes: dict[str, dict[str, Any]] = {path: {} for path in flat}
    for key, value in whole.changes.items():
        path = next((path for path in flat if key.startswith(path)), None)
        # These replace a step, or may be overruled by a formula, so the structure is read anew.
        if path is None or key.endswith("__fit_intercept"):
            changed = clone(whole.template).set_params(**clone(dict(whole.changes), safe=False))
            return tuple(flatten(changed, X).values())
        changes[path][key.removeprefix(path)] = value
    return tuple(
        Step(s.template, changes[path]) if changes[path] else s for path, s in flat.items()
    )


def _is_same(value: Any, default: Any) -> bool:
    return value is default or (
        isinstance(value, str | Number | tuple)
        and isinstance(default, str | Number | tuple)
        and _frozen(value) == _frozen(default)
    )


def _is_described_by_settings(estimator: Any) -> bool:
    module = type(estimator).__module__
    is_ours_or_plain = module.startswith(("sklearn.", "outsample.")) and "frozen" not in module
    return is_ours_or_plain or (
        hasattr(estimator, "get_params")
        and vars(estimator).keys() == Step(estimator).settings.keys()
    )


def _frozen(value: Any) -> Hashable:
    if value is None or isinstance(value, str | Number):
        # To scikit-learn, 1 may be a count where 1.0 is a fraction.
        return isinstance(value, float), value
    if isinstance(value, list | tuple):
        return tuple(map(_frozen, value))
    if isinstance(value, dict):
        return tuple((key, _frozen(item)) for key, item in value.items())
    if hasattr(value, "get_params") and not isinstance(value, type):
        return Step(value).fingerprint()
    return id(value)


@dataclass(frozen=True)
class Candidate:
    """One row of the table: a whole model, and the same model as steps."""

    name: str
    whole: Step
    steps: tuple[Step, ...]
    seed: int = 0
    grid: str | None = None
    """The name shared by the candidates that come from one grid."""
    automatic: bool = False
    """Whether that grid's values were ours."""

    @property
    def likelihood(self) -> str:
        """The kind of likelihood that the last step maximises: "logistic", "poisson" or "other"."""
        last = final_estimator(self.steps[-1].template)
        if isinstance(last, LogisticRegression):
            return "logistic"
        return "poisson" if isinstance(last, PoissonRegressor) else "other"

    @property
    def tunes_itself(self) -> bool:
        """Whether the last step searches over columns or settings as part of its fit."""
        last = self.steps[-1]
        if not last.kind.__module__.startswith("outsample."):
            return "cv" in last.settings
        levers = [last.settings[name] for name in ("lam", "bandwidth") if name in last.settings]
        is_left_open = levers == [None] and last.settings.get("df") is None
        return is_left_open or not last.settings.keys().isdisjoint({"size", "cv"})

    @property
    def gives_probabilities(self) -> bool:
        last = self.steps[-1]
        may_differ = last.changes.keys() & {"probability", "loss", "voting", "estimator"}
        return hasattr(last.build(0) if may_differ else last.template, "predict_proba")
