"""The short names that ``--models`` takes."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.decomposition import PCA
from sklearn.linear_model import ElasticNet, Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from outsample.candidates import grid
from outsample.data import text_columns
from outsample.errors import InputError, suggestion
from outsample.models.formula import Formula
from outsample.models.linear import LeastSquares, Polynomial
from outsample.models.local import KernelSmoother, KNearest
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


def _forest() -> Any:
    from sklearn.ensemble import RandomForestRegressor

    return RandomForestRegressor(min_samples_leaf=5, max_features=1 / 3)


def _boost() -> Any:
    from sklearn.ensemble import HistGradientBoostingRegressor

    return HistGradientBoostingRegressor()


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
    "forest": Family(_forest, "n_estimators", tuned=False),
    "boost": Family(_boost, "max_iter", tuned=False),
}
DEFAULT_MODELS = ["mean", "linear", "poly:2-3", "ridge"]


def read_models(texts: Sequence[str], features: pd.DataFrame) -> dict[str, Any]:
    """Return the named models for `assess`. Text columns reach each as indicators."""
    encode = bool(text_columns(features))
    models: dict[str, Any] = {}
    values: dict[str, list[float]] = {}
    for text in texts or DEFAULT_MODELS:
        name, colon, listed = (text, "", "") if "~" in text else text.partition(":")
        values.setdefault(name, []).extend(_read_values(text, listed) if colon else [])
    for name, options in values.items():
        if "~" in name:
            models[name] = name
            continue
        if name not in FAMILIES:
            raise InputError(f"--models {name!r} is not known. {suggestion(name, FAMILIES)}")
        family = FAMILIES[name]
        model = (
            make_pipeline(StandardScaler(), family.make()) if family.standardised else family.make()
        )
        model = Formula("~ .", model) if encode else model
        if family.setting is None and options:
            raise InputError(f"--models {name} takes no values. Leave out the colon.")
        if family.setting is not None and options:
            model = grid(model, **{family.setting: list(dict.fromkeys(options))})
        elif family.setting is not None and family.tuned:
            model = grid(model)
        models[name] = model
    return models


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
