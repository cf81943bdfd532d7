"""The dispatch table: from the exact type of a model's last step to the route that may take it."""

from collections.abc import Callable

from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import (
    ElasticNet,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    Ridge,
)
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from outsample.models.linear import LeastSquares, Polynomial
from outsample.models.local import KernelSmoother, KNearest
from outsample.models.plug_in import PlugIn
from outsample.models.splines import RegressionSpline, SmoothingSpline
from outsample.models.subsets import BestSubset, Stepwise
from outsample.routes import (
    glm,
    kernel_ridge,
    lasso,
    linear,
    local,
    neighbours,
    plug_in,
    polynomial,
    splines,
    subsets,
)
from outsample.routes.components import or_after_pca
from outsample.routes.path import Match
from outsample.routes.steps import Step

ROUTES: dict[type, Callable[[tuple[Step, ...]], Match | None]] = {
    LeastSquares: or_after_pca(linear.match_least_squares),
    LinearRegression: or_after_pca(linear.match_linear_regression),
    Ridge: or_after_pca(linear.match_ridge),
    Polynomial: polynomial.match_polynomial,
    RegressionSpline: splines.match_regression_spline,
    SmoothingSpline: splines.match_smoothing_spline,
    KernelSmoother: local.match_kernel_smoother,
    KNearest: neighbours.match_k_nearest,
    KNeighborsRegressor: neighbours.match_k_neighbors,
    KernelRidge: kernel_ridge.match_kernel_ridge,
    Lasso: lasso.match_elastic_net,
    ElasticNet: lasso.match_elastic_net,
    BestSubset: subsets.match_subsets,
    Stepwise: subsets.match_subsets,
    LogisticRegression: glm.match_glm,
    PoissonRegressor: glm.match_glm,
    KNeighborsClassifier: neighbours.match_k_neighbors,
    PlugIn: lambda steps: plug_in.match_plug_in(find_route, steps),
}


def find_route(steps: tuple[Step, ...]) -> Match | None:
    """Return the route for these steps, or None for a subclass or an unknown setting."""
    matcher = ROUTES.get(steps[-1].kind)
    return None if matcher is None else matcher(steps)
