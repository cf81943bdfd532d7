from sklearn.utils.estimator_checks import parametrize_with_checks

import outsample as osm


@parametrize_with_checks([osm.LeastSquares(), osm.Polynomial()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
