"""Our estimators under scikit-learn's own checks."""

import subprocess
import sys

from sklearn.linear_model import Ridge
from sklearn.utils.estimator_checks import parametrize_with_checks

import outsample as osm

ESTIMATORS = [
    osm.LeastSquares(),
    osm.Polynomial(),
    osm.RegressionSpline(),
    osm.KernelSmoother(),
    osm.KernelSmoother(2.0, degree=1),
    osm.KNearest(),
    osm.BestSubset(),
    osm.Stepwise(),
    osm.Stepwise(direction="backward"),
    osm.PlugIn(Ridge()),
    osm.SearchCV(Ridge(), {"alpha": [0.1, 1]}, cv=2),
]


class OnFirstColumn(osm.SmoothingSpline):
    """The checks pass several columns; this lets all of them reach the spline."""

    def _fit(self, sample):
        super()._fit(sample.with_columns(sample.X[:, :1]))

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


def expected_failures(estimator):
    tunes_itself = (
        getattr(estimator, "bandwidth", 1) is None or getattr(estimator, "lam", 1) is None
    )
    reason = "a repeated row predicts its copy, and one row of weight 2 does not"
    names = [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")]
    return dict.fromkeys(names if tunes_itself else [], reason)


@parametrize_with_checks(
    [*ESTIMATORS, OnFirstColumn(), OnFirstColumn(lam=0.5)], expected_failed_checks=expected_failures
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def test_compiled_loops_are_cached_between_processes():
    code = (
        "import outsample as osm; from outsample.numerics.compiled.spline import sweep;"
        "osm.SmoothingSpline(1).fit([[0], [1], [2]], [0, 1, 0]); print(len(sweep.stats.cache_hits))"
    )
    outputs = [subprocess.check_output([sys.executable, "-c", code], text=True) for _ in range(2)]
    assert outputs[1].strip() == "1"
