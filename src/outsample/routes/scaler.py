"""A `StandardScaler` right before the last step, whose work the route does itself."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler

from outsample.data import Data
from outsample.numerics.arrays import EPS
from outsample.numerics.moments import Moments
from outsample.routes.path import NoShortcut
from outsample.routes.steps import Step


def split_scaler(front: tuple[Step, ...]) -> tuple[tuple[Step, ...], bool]:
    """Take a plain `StandardScaler` off the end, for a route that does the scaling itself."""
    if front and front[-1].kind is StandardScaler and front[-1].sets_only({"copy"}):
        return front[:-1], True
    return front, False


def require_plain_scaling(data: Data, moments: Moments) -> None:
    """Leave to `StandardScaler` the input that it refuses, or would take for constant."""
    # Its bound for a constant column is a deviation of n * eps * mean.
    bound = 2 * moments.weight * EPS * np.abs(moments.origin[:-1])
    if sparse.issparse(data.X) or ((moments.spread > 0) & (moments.spread <= bound)).any():
        raise NoShortcut
