"""On a large sparse X, a few fits by a sparse solver can cost less than a route's dense algebra."""

from scipy import sparse
from sklearn import linear_model

from outsample.data import stays_sparse
from outsample.models.fitting import final_estimator
from outsample.routes.dependence import ALONE
from outsample.routes.front import Front
from outsample.routes.jobs import Part

SPARSE_SOLVERS = (
    *(linear_model.LinearRegression, linear_model.Ridge, linear_model.ElasticNet),
    *(linear_model.LogisticRegression, linear_model.PoissonRegressor),
)
OPERATIONS_PER_FIT = 2e8
OPERATIONS_PER_VALUE = 4000


def refits_are_quicker(front: Front, part: Part, n_fits: float) -> bool:
    """Compare the route with ``n_fits`` refits of each candidate, by counts of operations."""
    X, candidate = front.output.X, next(iter(part.members.values()))
    if not sparse.issparse(X):
        return False
    if not isinstance(final_estimator(candidate.steps[-1].template), SPARSE_SOLVERS):
        return False
    cells, rank = float(X.shape[0]) * X.shape[1], float(min(X.shape))
    is_lean = stays_sparse(X) and candidate.likelihood == "other"
    route = (150 * cells if is_lean else (6 * rank + 600) * cells) + 30 * rank**3
    # A fold that changes the transformers, as by holding a level's only row, starts anew.
    n_anew = n_fits - 1
    if front.dependence is not None:
        n_anew = min(n_anew, int((front.dependence.row_classes(X.shape[0]) == ALONE).sum()))
    refit = len(part.members) * (OPERATIONS_PER_FIT + OPERATIONS_PER_VALUE * X.nnz)
    return bool(n_fits * refit < (1 + n_anew) * route)
