"""Fit any estimator so that weights and groups reach every part of it that can use them."""

from collections.abc import Iterator
from contextlib import nullcontext
from copy import deepcopy
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import OneToOneFeatureMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import HuberRegressor, LogisticRegression
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from outsample.data import Data, Features
from outsample.numerics.blas import one_thread
from outsample.schemes import make_splits

DEFAULT_INNER_FOLDS = 5
SCIPY_SOLVERS = ("lbfgs", "newton-cholesky")


def fit_model(estimator: Any, data: Data, method: str = "fit", is_checked: bool = False) -> Any:
    """Call ``fit``, or ``fit_transform``. With ``is_checked``, its settings are known valid."""
    arguments: dict[str, Any] = {}
    if data.weights is not None:
        arguments |= {name: data.weights.copy() for name in addresses(estimator, "sample_weight")}
    if data.terms is not None:
        arguments |= dict.fromkeys(addresses(estimator, "terms"), data.terms)
    searches = []
    if data.groups is not None:
        arguments |= dict.fromkeys(addresses(estimator, "groups"), data.groups)
        searches = [(search, search.cv) for search in _splitting_parts(estimator)]
    for search, _ in searches:
        search.cv = _splits_by_group(search, data)
    try:
        # Arguments go to steps by name here, which scikit-learn forbids while routing is on.
        with (
            config_context(
                enable_metadata_routing=False, skip_parameter_validation=is_checked or None
            ),
            one_thread(only_scipys=True) if _alternates_libraries(estimator) else nullcontext(),
        ):
            return getattr(estimator, method)(data.X, data.labels, **arguments)
    finally:
        for search, cv in searches:
            search.cv = cv


def _alternates_libraries(estimator: Any) -> bool:
    """Tell whether it takes small steps in SciPy between large products in NumPy."""
    last = final_estimator(estimator)
    solver = getattr(last, "solver", None)
    return isinstance(last, HuberRegressor | LogisticRegression) or solver in SCIPY_SOLVERS


def fit_transformer(transformer: Any, data: Data) -> Features:
    """Fit a step as a pipeline would, and return the features that it passes on."""
    if hasattr(transformer, "fit_transform"):
        return fit_model(transformer, data, "fit_transform")
    fit_model(transformer, data)
    return transformer.transform(data.X)


def addresses(estimator: Any, argument: str) -> list[str]:
    """Return the keywords of ``fit`` that carry an argument to each step that takes it."""
    if isinstance(estimator, Pipeline):
        found = []
        for name, step in active_steps(estimator):
            found += [f"{name}__{address}" for address in addresses(step, argument)]
            if argument == "terms" and not keeps_columns(step):
                break
        return found
    if _fit_takes(estimator.__class__, argument):
        return [argument]
    inner = wrapped(estimator)
    # A wrapper that splits keeps "groups" for its own splitter; its folds are set apart.
    return addresses(inner, argument) if inner is not None and argument != "groups" else []


@cache
def _fit_takes(kind: Any, argument: str) -> bool:
    return bool(has_fit_parameter(kind, argument))


def has_parts(estimator: Any) -> bool:
    """Tell whether it may hold other estimators. If not, copying is quicker than cloning."""
    return any(hasattr(v, "fit") or isinstance(v, list) for v in vars(estimator).values())


def fresh_copy(estimator: Any) -> Any:
    """Copy an unfitted estimator."""
    return clone(estimator, safe=False) if has_parts(estimator) else deepcopy(estimator)


def keeps_columns(transformer: Any) -> bool:
    return isinstance(transformer, OneToOneFeatureMixin)


def takes_weights(estimator: Any) -> bool:
    """Tell whether the step that makes the predictions is fitted with weights."""
    last = final_estimator(estimator)
    is_default = isinstance(last, TransformedTargetRegressor) or hasattr(last, "formula")
    return is_default or bool(addresses(last, "sample_weight"))


def final_estimator(estimator: Any) -> Any:
    """Return the innermost predictor, or the wrapper around it if that is left to its default."""
    if isinstance(estimator, Pipeline):
        return final_estimator(estimator.steps[-1][1])
    inner = wrapped(estimator)
    return estimator if inner is None else final_estimator(inner)


def wrapped(estimator: Any) -> Any:
    """Return the estimator to which a wrapper hands its rows and arguments as they are."""
    if isinstance(estimator, TransformedTargetRegressor) or type(estimator).__name__ == "PlugIn":
        return estimator.regressor
    is_search = hasattr(estimator, "cv") and hasattr(estimator, "refit")
    if is_search or hasattr(estimator, "formula"):
        return getattr(estimator, "estimator", None)
    return None


def active_steps(pipeline: Pipeline) -> list[tuple[str, Any]]:
    return [(name, step) for name, step in pipeline.steps if step not in (None, "passthrough")]


def _splitting_parts(estimator: Any) -> Iterator[Any]:
    """Yield the outermost parts that split the rows."""
    if isinstance(estimator, Pipeline):
        for _, step in active_steps(estimator):
            yield from _splitting_parts(step)
    elif getattr(estimator, "cv", "prefit") != "prefit":
        yield estimator
    elif (inner := wrapped(estimator)) is not None:
        yield from _splitting_parts(inner)


def _splits_by_group(search: Any, data: Data) -> list[tuple[Any, ...]]:
    inner = replace(data, rows=np.arange(len(data)))
    if data.is_resample and hasattr(search.cv, "split"):
        # The user's splitter knows of no groups, so it splits the distinct rows; copies follow.
        _, first, copy_of = np.unique(
            np.asarray(data.groups), return_index=True, return_inverse=True
        )
        pairs = search.cv.split(first, data.labels[first])
        return [tuple(np.flatnonzero(np.isin(copy_of, side)) for side in pair) for pair in pairs]
    splits = make_splits(grouped_scheme(search.cv, inner), inner, len(inner), seed=0)
    return [(splits.train(fold), splits.test(fold)) for fold in range(len(splits))]


def grouped_scheme(cv: Any, data: Data) -> Any:
    """Return the scheme that stands for a search's ``cv`` when the rows come in groups."""
    if cv is not None and not isinstance(cv, Integral):
        return cv
    n_folds = min(cv or DEFAULT_INNER_FOLDS, max(len(np.unique(np.asarray(data.groups))), 2))
    return GroupKFold(n_folds) if data.classes is None else n_folds
