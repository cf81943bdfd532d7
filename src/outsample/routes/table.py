"""The dispatch table: from the exact type of a model's last step to the route that may take it."""

from collections.abc import Callable

from sklearn.linear_model import LinearRegression, Ridge

from outsample.models.linear import LeastSquares, Polynomial
from outsample.routes import linear, polynomial
from outsample.routes.path import Match
from outsample.routes.steps import Step

ROUTES: dict[type, Callable[[tuple[Step, ...]], Match | None]] = {
    LeastSquares: linear.match_least_squares,
    LinearRegression: linear.match_linear_regression,
    Ridge: linear.match_ridge,
    Polynomial: polynomial.match_polynomial,
}


def find_route(steps: tuple[Step, ...]) -> Match | None:
    """Return the route for these steps, or None for a subclass or an unknown setting."""
    matcher = ROUTES.get(steps[-1].kind)
    return None if matcher is None else matcher(steps)
