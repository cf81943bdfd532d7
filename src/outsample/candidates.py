"""Read ``models``: estimators, formulas and grids, alone or in a list or dict."""

import copy
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import clone

from outsample.autogrid import automatic_values
from outsample.data import Data
from outsample.errors import InputError, listing, suggestion
from outsample.models.design import FormulaDesign
from outsample.models.fitting import has_parts
from outsample.models.formula import Formula
from outsample.models.linear import LeastSquares
from outsample.routes.steps import Candidate, Step, apply_changes, flatten

MOST_CANDIDATES = 100_000
LONGEST_VALUE = 40


@dataclass(frozen=True)
class Grid:
    """A model and the values to try for its settings. Make it with `grid`."""

    estimator: Any
    values: Mapping[str, tuple[Any, ...]]
    automatic: bool = False

    def points(self) -> Iterator[dict[str, Any]]:
        for combination in itertools.product(*self.values.values()):
            yield dict(zip(self.values, combination, strict=True))


def grid(estimator: Any, /, **values: Any) -> Grid:
    """Stand for one candidate for each combination of ``values``.

    A setting inside a pipeline or formula may go by its own name where only one step has it:
    ``grid(make_pipeline(StandardScaler(), Ridge()), alpha=[0.1, 1, 10])``. With no values at
    all, the last step gets a range that suits the data.
    """
    estimator = as_estimator(estimator)
    known = list(estimator.get_params()) if hasattr(estimator, "get_params") else []
    listed = {}
    for name, options in values.items():
        is_many = isinstance(options, Iterable) and not isinstance(options, str | Mapping)
        listed[_full_name(name, known)] = each = tuple(options) if is_many else (options,)
        if not each:
            raise InputError(f"grid: {name} has no values. Give at least one.")
    size = np.prod([float(len(each)) for each in listed.values()])
    if size > MOST_CANDIDATES:
        raise InputError(
            f"grid: {size:,.0f} combinations exceed the limit of {MOST_CANDIDATES:,}. Try fewer."
        )
    return Grid(estimator, listed, automatic=not listed)


def _full_name(name: str, known: list[str]) -> str:
    matches = [name] if name in known else [key for key in known if key.endswith(f"__{name}")]
    if len(matches) > 1:
        raise InputError(f"grid: {name} could mean {listing(matches)}. Use the full name.")
    if not matches:
        short = {key.rpartition("__")[2]: None for key in known}
        options = known if "__" in name else short
        raise InputError(f"grid: the model has no setting {name!r}. {suggestion(name, options)}")
    return matches[0]


def as_estimator(model: Any) -> Any:
    if isinstance(model, str):
        if "~" not in model:
            raise InputError(
                f"models: {model!r} is not a formula. Write 'y ~ a + b', or pass an estimator."
            )
        return Formula(model)
    if isinstance(model, type):
        raise InputError(f"models: {model.__name__} is a class. Pass {model.__name__}().")
    if not (hasattr(model, "fit") and hasattr(model, "predict")):
        raise InputError(
            f"models: {model!r} cannot fit and predict. Pass an estimator, a formula, a grid, "
            "or a list or dict of those."
        )
    return model


def read_models(models: Any) -> list[tuple[str | None, Grid]]:
    """Return each entry as a grid, with the name that the user gave it."""
    entries: list[tuple[str | None, Any]]
    if isinstance(models, Mapping):
        entries = [(str(name), model) for name, model in models.items()]
    elif isinstance(models, list | tuple | Iterator):
        entries = [(None, model) for model in models]
    else:
        entries = [(None, models)]
    if not entries:
        raise InputError("models is empty. Pass at least one estimator or formula.")
    grids = (m if isinstance(m, Grid) else Grid(as_estimator(m), {}) for _, m in entries)
    # The chosen model is fitted on first use, by when the caller may have changed the original.
    return [
        (name, replace(each, estimator=_snapshot(each.estimator)))
        for (name, _), each in zip(entries, grids, strict=True)
    ]


def _snapshot(estimator: Any) -> Any:
    return clone(estimator, safe=False) if has_parts(estimator) else copy.copy(estimator)


def expand(entries: list[tuple[str | None, Grid]], data: Data, seed: int) -> list[Candidate]:
    """Return one candidate for each point of each grid, under a name of its own."""
    candidates: list[Candidate] = []
    taken: Counter[str] = Counter()
    grids: Counter[str] = Counter()
    for given, entry in entries:
        if entry.automatic:
            entry = replace(entry, values=automatic_values(entry.estimator, data, seed))
        flat = flatten(entry.estimator, data.X)
        labels = {key: _labels(options) for key, options in entry.values.items()}
        short = short_names(entry.values)
        base = given or _describe(flat.values(), skip=short)
        grid_name = _unique(base, grids) if entry.values else None
        for point, shown in zip(entry.points(), itertools.product(*labels.values()), strict=True):
            whole = Step(entry.estimator, point)
            name = base
            if point:
                settings = ", ".join(f"{s}={v}" for s, v in zip(short, shown, strict=True))
                name = _with_settings(base, settings)
            name = _unique(name, taken)
            steps = apply_changes(flat, whole, data.X)
            candidates.append(Candidate(name, whole, steps, seed, grid_name, entry.automatic))
    return candidates


def _unique(name: str, taken: Counter[str]) -> str:
    taken[name] += 1
    return name if taken[name] == 1 else _unique(f"{name} #{taken[name]}", taken)


def _with_settings(name: str, settings: str) -> str:
    if name.endswith(")") and "~" not in name.rpartition(" | ")[2]:
        return f"{name[:-1]}, {settings})"
    return f"{name}({settings})"


def short_names(keys: Iterable[str]) -> list[str]:
    short = [key.rpartition("__")[2] for key in keys]
    return short if len(set(short)) == len(short) else list(keys)


def _labels(options: tuple[Any, ...]) -> list[str]:
    """Show a grid's values with the fewest digits that tell them apart."""
    for digits in (4, 8, 17):
        labels = [_show(option, digits) for option in options]
        if len(set(labels)) == len(labels):
            return labels
    return [_show(option) for option in options]


def _describe(steps: Iterable[Step], skip: Iterable[str] = ()) -> str:
    """Name a model as "StandardScaler + Ridge(alpha=10)" or "y ~ x | Ridge"."""
    name = ""
    for step in steps:
        if step.kind is FormulaDesign:
            name += f"{step.settings['formula']} | "
            continue
        # After a formula, the formula says whether there is an intercept.
        hidden = {*skip, "fit_intercept"} if " | " in name else set(skip)
        changed = {k: v for k, v in step.changed_settings().items() if k not in hidden}
        settings = ", ".join(f"{key}={_show(value)}" for key, value in changed.items())
        name += step.kind.__name__ + (f"({settings})" if settings else "") + " + "
    return name.removesuffix(" + ").removesuffix(f" | {LeastSquares.__name__}")


def _show(value: Any, digits: int = 6) -> str:
    if isinstance(value, Real) and not isinstance(value, int | np.integer):
        return f"{float(value):.{digits}g}"
    if hasattr(value, "fit") or hasattr(value, "get_n_splits"):
        return type(value).__name__
    text = " ".join(str(getattr(value, "__name__", value)).split())
    return text if len(text) <= LONGEST_VALUE else "..."
