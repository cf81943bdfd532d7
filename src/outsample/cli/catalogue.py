"""The short names that ``--models`` takes."""

import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outsample.candidates import Grid, grid
from outsample.data import text_columns
from outsample.errors import InputError, suggestion
from outsample.models.fitting import final_estimator
from outsample.models.formula import Formula
from outsample.models.linear import LeastSquares, Polynomial
from outsample.models.local import KernelSmoother, KNearest
from outsample.models.plug_in import PlugIn
from outsample.models.splines import RegressionSpline, SmoothingSpline
from outsample.models.subsets import BestSubset, Stepwise
from outsample.routes.glm import logistic_penalties

MOST_IN_RANGE = 1000
FEWEST_ROWS_TO_BOOST = 1000


@dataclass(frozen=True)
class Family:
    """A model, and the setting to which the values after its name's colon go."""

    make: Callable[[], Any]
    setting: str | None = None
    standardised: bool = False
    tuned: bool = True


def _ensemble(name: str, **settings: Any) -> Callable[[], Any]:
    return lambda: getattr(import_module("sklearn.ensemble"), name)(**settings)


def _as_logistic(alphas: list[float]) -> dict[str, list[float]]:
    return logistic_penalties(alphas, vars(LogisticRegression()))


def _logistic(alpha: float = 0.0) -> LogisticRegression:
    penalty = {name: values[0] for name, values in _as_logistic([alpha]).items()}
    return LogisticRegression(**penalty, solver="newton-cholesky", tol=1e-8)


def _poisson() -> PoissonRegressor:
    return PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-8)


def _plugged_in(family: Family) -> Family:
    return replace(family, make=lambda: PlugIn(family.make()))


FOREST = {"min_samples_leaf": 5, "max_features": 1 / 3}
FAMILIES = {
    "mean": Family(lambda: Polynomial(degree=0)),
    "linear": Family(LeastSquares),
    "poly": Family(Polynomial, "degree"),
    "ridge": Family(Ridge, "alpha", standardised=True),
    "lasso": Family(lambda: Lasso(max_iter=100_000, tol=1e-6), "alpha", standardised=True),
    "enet": Family(lambda: ElasticNet(max_iter=100_000, tol=1e-6), "alpha", standardised=True),
    "pcr": Family(
        lambda: make_pipeline(PCA(svd_solver="full"), LeastSquares()),
        "n_components",
        standardised=True,
    ),
    "spline": Family(lambda: RegressionSpline(natural=True), "df"),
    "smooth": Family(SmoothingSpline, "df"),
    "knn": Family(KNearest, "k", standardised=True),
    "kernel": Family(lambda: KernelSmoother(degree=1), "bandwidth", standardised=True),
    "subset": Family(BestSubset, "size"),
    "forward": Family(Stepwise, "size"),
    "backward": Family(lambda: Stepwise(direction="backward"), "size"),
    "forest": Family(_ensemble("RandomForestRegressor", **FOREST), "n_estimators", tuned=False),
    "boost": Family(_ensemble("HistGradientBoostingRegressor"), "max_iter", tuned=False),
}
FOR_COUNTS = FAMILIES | {
    "mean": Family(lambda: Formula("~ 1", _poisson())),
    "linear": Family(_poisson),
    "poisson": Family(_poisson),
    "ridge": Family(_poisson, "alpha", standardised=True),
    "boost": replace(
        FAMILIES["boost"], make=_ensemble("HistGradientBoostingRegressor", loss="poisson")
    ),
}
FOR_CLASSES = {name: _plugged_in(family) for name, family in FAMILIES.items()} | {
    # There is nothing for the penalty to shrink, but it keeps the solver's system regular.
    "mean": Family(lambda: Formula("~ 1", _logistic(1))),
    "linear": Family(_logistic),
    "logistic": Family(_logistic),
    "ridge": Family(lambda: _logistic(1), "alpha", standardised=True),
    "forest": replace(FAMILIES["forest"], make=_ensemble("RandomForestClassifier", **FOREST)),
    "boost": replace(FAMILIES["boost"], make=_ensemble("HistGradientBoostingClassifier")),
}
CATALOGUES = {
    "numbers": FAMILIES | {"poisson": FOR_COUNTS["poisson"]},
    "counts": FOR_COUNTS,
    "classes": FOR_CLASSES,
}


def default_models(features: pd.DataFrame, response: str) -> tuple[list[str], list[str]]:
    """Return a sound set of models for a table of this size, and those left out as too slow."""
    n, text = len(features), text_columns(features)
    p = features.shape[1] + sum(features[name].nunique() - 2 for name in text)
    ensemble = "forest" if n < FEWEST_ROWS_TO_BOOST else "boost"
    sound = {
        "mean": True,
        {"numbers": "linear", "counts": "poisson", "classes": "logistic"}[response]: p < n,
        "ridge": True,
        "lasso": response == "numbers" and p > 1,
        "spline": response == "numbers" and len(text) < features.shape[1] and n > 12 * p,
        "knn": response != "counts" and n >= 20,
        ensemble: n >= 50,
    }
    too_slow = {
        "lasso": p > 5000,
        "spline": n * p * p > 2e8,
        "knn": n * min(n, 2.0 ** min(p + 4, 60)) * p > 2e10,
        ensemble: n * p > (2e5 if ensemble == "forest" else 5e6),
    }
    names = [name for name, is_sound in sound.items() if is_sound]
    return [m for m in names if not too_slow.get(m)], [m for m in names if too_slow.get(m)]


def read_models(
    texts: Sequence[str], own: Mapping[str, Any], features: pd.DataFrame, response: str
) -> dict[str, Any]:
    """Return the named models for a response of "numbers", "counts" or "classes"."""
    families = CATALOGUES[response]
    values: dict[str, list[float]] = {}
    for text in texts:
        name, colon, listed = (text, "", "") if "~" in text or text in own else text.partition(":")
        if "~" not in name and name not in {*families, *own}:
            raise InputError(
                f"--models {name!r} is not known for a target of {response}. "
                f"{suggestion(name, families)}"
            )
        values.setdefault(name, []).extend(_read_values(text, listed) if colon else [])

    def model(name: str) -> Any:
        if name in own:
            reads_text = isinstance(own[name], Grid | str) or _has_encoder(own[name])
            return own[name] if reads_text else _with_text_encoded(own[name], features)
        if "~" in name:
            return Formula(name, families["linear"].make())
        return _model(name, families[name], values[name], features)

    return {name: model(name) for name in values}


def own_models(texts: Sequence[str]) -> dict[str, Any]:
    """Import each ``module:name``, from the working directory too. Classes are called."""
    found = {}
    for text in texts:
        if parts := re.fullmatch(r"([\w.]+?)(?:\.py)?:([^\W\d][\w.]*)", text):
            if parts[1] in FAMILIES:
                continue
            sys.path.extend({os.getcwd()} - set(sys.path))
            try:
                model = pkgutil.resolve_name(f"{parts[1]}:{parts[2]}")
                is_maker = inspect.isclass(model) or inspect.isfunction(model)
                found[text] = model() if is_maker else model
            except Exception as error:  # the user's own module may raise anything
                raise InputError(
                    f"--models {text} cannot be loaded ({type(error).__name__}: {error}). Name an "
                    "estimator in a module that is installed, or in the working directory."
                ) from error
    return found


def _has_encoder(model: Any) -> bool:
    parts = model.get_params().values() if hasattr(model, "get_params") else []
    return any(
        re.search("Encoder|Vectorizer|ColumnTransformer|Formula", type(p).__name__) for p in parts
    )


def _with_text_encoded(model: Any, features: pd.DataFrame) -> Any:
    needs_encoding = text_columns(features) and not isinstance(model, Formula)
    return Formula("~ .", model) if needs_encoding else model


def _model(name: str, family: Family, options: list[float], features: pd.DataFrame) -> Any:
    model = make_pipeline(StandardScaler(), family.make()) if family.standardised else family.make()
    model = _with_text_encoded(model, features)
    if family.setting is None:
        if options:
            raise InputError(f"--models {name} takes no values. Leave out the colon.")
        return model
    if options:
        values = list(dict.fromkeys(options))
        is_logistic = isinstance(final_estimator(model), LogisticRegression)
        return grid(model, **_as_logistic(values) if is_logistic else {family.setting: values})
    return grid(model) if family.tuned else model


def _read_values(text: str, listed: str) -> list[float]:
    values: list[float] = []
    for item in listed.split(","):
        try:
            if ends := re.fullmatch(r"(\d+)-(\d+)", item):
                values += _whole_range(int(ends[1]), int(ends[2]))
            else:
                values.append(int(item) if item.isdigit() else float(item))
        except ValueError:
            raise InputError(
                f"--models {text}: {item!r} is not a number or a rising range of at most "
                f"{MOST_IN_RANGE:,}. Write values as poly:1-6 or ridge:0.1,1,10."
            ) from None
    return values


def _whole_range(first: int, last: int) -> range:
    if not 0 <= last - first < MOST_IN_RANGE:
        raise ValueError
    return range(first, last + 1)
