"""`smoother_matrix` and `leverage`, for models whose fit is a fixed linear function of y."""

from typing import Any

import numpy as np
from sklearn.base import is_classifier

from outsample.errors import InputError, require_memory
from outsample.inputs import read_features
from outsample.numerics.arrays import Floats
from outsample.preparation import prepare
from outsample.response import NO_RESPONSE
from outsample.routes.jobs import fit_alone
from outsample.routes.path import Path


def smoother_matrix(model: Any, X: Any, *, sample_weight: Any = None) -> Floats:
    """Return the n x n matrix S for which the fitted values are ``S @ y``, whatever y is."""
    n = read_features(X).shape[0]
    require_memory(n * n, f"The smoother matrix of {n:,} rows", "leverage() gives its diagonal.")
    name, path = _fit(model, X, sample_weight)
    maps = None if path is None else path.maps(path.data.X)
    return _require_linear(name, next((each.matrix(0) for each in maps or ()), None))


def leverage(model: Any, X: Any, *, sample_weight: Any = None) -> Floats:
    """Return each row's pull on its own fitted value: the diagonal of `smoother_matrix`."""
    name, path = _fit(model, X, sample_weight)
    return np.asarray(_require_linear(name, None if path is None else path.leverage())[0])


def _fit(model: Any, X: Any, sample_weight: Any) -> tuple[str, Path | None]:
    problem = prepare(model, X, NO_RESPONSE, sample_weight=sample_weight, missing="raise")
    if len(problem.candidates) > 1:
        raise InputError("Pass a single model; a list or grid stands for several.")
    if is_classifier(problem.candidates[0].steps[-1].template):
        return problem.candidates[0].name, None
    return problem.candidates[0].name, fit_alone(problem.candidates[0], problem.data)


def _require_linear(name: str, values: Floats | None) -> Floats:
    if values is None:
        raise InputError(
            f"{name} is not known to be a linear smoother: its fit may depend on y in other ways, "
            "as when it tunes itself or selects columns. Fix its settings, or use another model."
        )
    return values
