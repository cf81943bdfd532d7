"""The short names that ``--models`` takes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, Lasso, LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outsample.candidates import grid
from outsample.data import text_columns
from outsample.errors import InputError, suggestion
from outsample.models.formula import Formula
from outsample.models.linear import LeastSquares, Polynomial
from outsample.models.local import KernelSmoother, KNearest
from outsample.models.plug_in import PlugIn
from outsample.models.splines import RegressionSpline, SmoothingSpline
from outsample.models.subsets import BestSubset, Stepwise

MOST_IN_RANGE = 1000


@dataclass(frozen=True)
class Family:
    """A model, and the setting to which the values after its name's colon go."""

    make: Callable[[], Any]
    setting: str | None = None
    standardised: bool = False
    tuned: bool = True


def _ensemble(name: str, **settings: Any) -> Callable[[], Any]:
    return lambda: getattr(import_module("sklearn.ensemble"), name)(**settings)


def _logistic(C: float = np.inf) -> LogisticRegression:
    return LogisticRegression(C=C, solver="newton-cholesky", tol=1e-8)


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
    "mean": Family(lambda: Formula("~ 1", _logistic())),
    "linear": Family(_logistic),
    "logistic": Family(_logistic),
    "ridge": Family(lambda: _logistic(C=1), "C", standardised=True),
    "forest": replace(FAMILIES["forest"], make=_ensemble("RandomForestClassifier", **FOREST)),
    "boost": replace(FAMILIES["boost"], make=_ensemble("HistGradientBoostingClassifier")),
}
CATALOGUES = {
    "numbers": (
        FAMILIES | {"poisson": FOR_COUNTS["poisson"]},
        ["mean", "linear", "poly:2-3", "ridge"],
    ),
    "counts": (FOR_COUNTS, ["mean", "poisson", "ridge"]),
    "classes": (FOR_CLASSES, ["mean", "logistic", "ridge", "knn"]),
}


def read_models(texts: Sequence[str], features: pd.DataFrame, response: str) -> dict[str, Any]:
    """Return the named models for a response of "numbers", "counts" or "classes"."""
    families, defaults = CATALOGUES[response]
    values: dict[str, list[float]] = {}
    for text in texts or defaults:
        name, colon, listed = (text, "", "") if "~" in text else text.partition(":")
        if "~" not in name and name not in families:
            raise InputError(
                f"--models {name!r} is not known for a target of {response}. "
                f"{suggestion(name, families)}"
            )
        values.setdefault(name, []).extend(_read_values(text, listed) if colon else [])
    return {
        name: Formula(name, families["linear"].make())
        if "~" in name
        else _model(name, families[name], options, features)
        for name, options in values.items()
    }


def _model(name: str, family: Family, options: list[float], features: pd.DataFrame) -> Any:
    model = make_pipeline(StandardScaler(), family.make()) if family.standardised else family.make()
    if text_columns(features) and not isinstance(model, Formula):
        model = Formula("~ .", model)
    if family.setting is None:
        if options:
            raise InputError(f"--models {name} takes no values. Leave out the colon.")
        return model
    if options:
        return grid(model, **{family.setting: list(dict.fromkeys(options))})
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
