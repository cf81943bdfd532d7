"""scikit-learn's scores for each candidate and split, from held-out predictions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, make_scorer

from outsample.criteria import variance
from outsample.data import Data
from outsample.losses import ABSOLUTE, SQUARED, ZERO_ONE
from outsample.numerics.arrays import Floats
from outsample.splits import Splits

SUMS_OVER_ROWS = (
    "accuracy",
    "r2",
    "neg_mean_squared_error",
    "neg_root_mean_squared_error",
    "neg_mean_absolute_error",
)


class _Replay(RegressorMixin, BaseEstimator):
    """Hands a scorer the predictions that a refit would make."""

    def __init__(self, predictions: Floats) -> None:
        self.predictions = predictions

    def predict(self, X: Any) -> Floats:
        return self.predictions


class _ReplayClasses(ClassifierMixin, BaseEstimator):
    def __init__(self, predictions: Floats, classes: Any) -> None:
        self.predictions, self.classes_ = predictions, classes

    def predict(self, X: Any) -> Any:
        return self.classes_[self.predictions[:, -1].astype(np.intp)]

    def predict_proba(self, X: Any) -> Floats:
        return self.predictions[:, :-1]


def needs_only_predictions(scoring: Any) -> bool:
    """Tell a name or the product of `make_scorer` from a function that may inspect the model."""
    return isinstance(scoring, str) or type(scoring) is type(make_scorer(max))


def split_scores(scoring: Any, predictions: Sequence[Floats], data: Data, splits: Splits) -> Floats:
    """Return the shape (candidates, splits). A candidate that failed scores NaN."""
    y, weights = data.y[splits.rows], None if data.weights is None else data.weights[splits.rows]
    if scoring in SUMS_OVER_ROWS and (scoring == "accuracy") == (data.classes is not None):
        return _summed(
            scoring, predictions, y, np.ones(len(y)) if weights is None else weights, splits
        )
    scorer, scores = get_scorer(scoring), np.full((len(predictions), len(splits)), np.nan)
    replay = _Replay if data.classes is None else partial(_ReplayClasses, classes=data.classes)
    observed = data.labels[splits.rows]
    for candidate, predicted in enumerate(predictions):
        for fold in range(len(splits) * bool(np.isfinite(predicted).all())):
            at = splits.positions(fold)
            options = {} if weights is None else {"sample_weight": weights[at]}
            scores[candidate, fold] = scorer(replay(predicted[at]), None, observed[at], **options)
    return scores


def _summed(
    name: str, predictions: Sequence[Floats], y: Floats, weights: Floats, splits: Splits
) -> Floats:
    def by_fold(values: Floats) -> Floats:
        return np.add.reduceat(values * weights, splits.starts[:-1])

    loss = {"neg_mean_absolute_error": ABSOLUTE, "accuracy": ZERO_ONE}.get(name, SQUARED)
    sums, totals = (
        np.array([by_fold(loss.per_row(y, each)) for each in predictions]),
        by_fold(np.ones(len(y))),
    )
    if name == "r2" and splits.sizes.min() == 1:
        # One row has no variance of its own. These shares average to the pooled R².
        return 1 - sums / (totals.mean() * variance(y, weights))
    totals[totals == 0] = np.nan
    if name == "accuracy":
        return (totals - sums) / totals
    if name != "r2":
        return -np.sqrt(sums / totals) if "root" in name else -sums / totals
    spread = by_fold(np.square(y - np.repeat(by_fold(y) / totals, splits.sizes)))
    return np.where(spread == 0, sums == 0, 1 - sums / np.where(spread == 0, 1, spread))
