"""`SearchCV`: `GridSearchCV` on our routes."""

import time
import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import check_scoring
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags

from outsample.candidates import Grid, as_estimator
from outsample.comparison import Comparison
from outsample.data import Data
from outsample.errors import InputError, listing, require_choice
from outsample.findings import merge_findings
from outsample.inference.selection import RULES
from outsample.judging import Judging, read_loss
from outsample.models.fitting import addresses, grouped_scheme
from outsample.models.formula import Formula
from outsample.models.linear import LeastSquares
from outsample.numerics.arrays import Floats
from outsample.preparation import Problem, prepare
from outsample.routes.evaluation import Evaluation, Running
from outsample.routes.outcome import Outcome
from outsample.schemes import make_splits
from outsample.split_scores import needs_only_predictions, split_scores
from outsample.splits import Splits

WARNED_OF = ("not_converged", "rank_cut", "separation", "warning")
DEFAULT_SCORES = {RegressorMixin.score: "r2", ClassifierMixin.score: "accuracy"}
LOSS_OF_SCORE = {
    "neg_mean_squared_error": "squared",
    "neg_mean_absolute_error": "absolute",
    "neg_mean_poisson_deviance": "poisson",
    "accuracy": "zero_one",
    "neg_log_loss": "deviance",
    "neg_brier_score": "brier",
}


class SearchCV(GridSearchCV):
    """`GridSearchCV`, with the same scores and choice, at the cost of about one fit.

    It differs in four ways. Folds of one row are pooled before R² is taken. ``groups`` keep
    rows together under any ``cv``, and a splitter that would part them is refused.
    ``sample_weight`` reaches every step of a pipeline that takes it. And ``select`` offers
    other rules than the best score.

    What held-out predictions cannot answer is left to `GridSearchCV` itself: a scoring
    function that takes the estimator, training scores, several outputs, other fit parameters.

    Parameters
    ----------
    estimator, param_grid, scoring, n_jobs, refit, verbose, pre_dispatch, error_score, \
return_train_score
        As in `GridSearchCV`.
    cv : as in `GridSearchCV`, or as in `assess` except for "auto"
        A number gives unshuffled folds, as in scikit-learn.
    select : {"min", "one_se", "cp", "aic", "bic", "gcv"}, default "min"
        "min" takes the best mean score. The others choose as `assess` does, under the loss
        that matches ``scoring`` if there is one, and otherwise under its default.

    Attributes
    ----------
    best_params_, best_estimator_, best_score_, best_index_, cv_results_, n_splits_, scorer_
        As in `GridSearchCV`. ``cv_results_["route"]`` names each candidate's route.
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        select: str = "min",
        verbose: int = 0,
        pre_dispatch: Any = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.select = select

    def fit(
        self, X: Any, y: Any = None, *, groups: Any = None, sample_weight: Any = None, **params: Any
    ) -> Self:
        """Score every candidate on every split, choose one, and fit it to all rows."""
        require_choice("select", self.select, RULES)
        points = list(ParameterGrid(self.param_grid))
        try:
            scorings = self._scorings(X, y, params)
            grids = [self.param_grid] if isinstance(self.param_grid, Mapping) else self.param_grid
            estimator = as_estimator(self.estimator)
            models = [Grid(estimator, {k: tuple(each[k]) for k in sorted(each)}) for each in grids]
            problem = prepare(
                models, X, y, groups=groups, sample_weight=sample_weight, missing="raise"
            )
        except InputError:
            if self.select != "min":
                raise
            return self._fit_by_scikit_learn(X, y, groups, sample_weight, params)

        candidates, data = problem.candidates, problem.data
        splits, loss = self._splits(data), None
        if self.select != "min":
            name = LOSS_OF_SCORE.get(self.scoring) if isinstance(self.scoring, str) else None
            loss = read_loss(name, candidates, data)
        outcomes = Evaluation(candidates, data, loss, Running.read("auto", self.n_jobs)).run(splits)
        scores_nan = isinstance(self.error_score, float) and np.isnan(self.error_score)
        failed = [outcome.failure is not None for outcome in outcomes]
        if loss is None and (all(failed) or (any(failed) and not scores_nan)):
            return self._fit_by_scikit_learn(X, y, groups, sample_weight, params)
        _warn_of(problem, outcomes)

        predictions = [outcome.held_out for outcome in outcomes]
        self.cv_results_ = _parameters_and_times(points, outcomes, len(splits))
        for name, scoring in scorings.items():
            self.cv_results_ |= _summary(
                name, split_scores(scoring, predictions, problem.data, splits)
            )
        self.n_splits_, self.multimetric_ = len(splits), list(scorings) != ["score"]
        scorers = {name: check_scoring(self.estimator, each) for name, each in scorings.items()}
        self.scorer_ = scorers if self.multimetric_ else check_scoring(self.estimator, self.scoring)
        chosen = None
        if loss is not None:
            comparison = Comparison.of(candidates, outcomes, data, splits, Judging(loss))
            chosen = comparison.numbers.choose(self.select)
        if self.refit or not self.multimetric_:
            self._choose(chosen, problem)
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags

    def _scorings(self, X: Any, y: Any, params: dict[str, Any]) -> dict[str, Any]:
        """Return the scorers by name, if held-out predictions are all that the search needs."""
        last, scorings = self.estimator, {"score": self.scoring}
        while isinstance(last, Pipeline | Formula):
            last = (
                last.steps[-1][1]
                if isinstance(last, Pipeline)
                else last.estimator or LeastSquares()
            )
        if self.scoring is None:
            scorings = {"score": DEFAULT_SCORES.get(getattr(type(last), "score", None))}
        elif isinstance(self.scoring, list | tuple | set):
            scorings = {name: name for name in self.scoring}
        elif isinstance(self.scoring, Mapping):
            scorings = dict(self.scoring)
        is_chosen_by = not self.refit or callable(self.refit) or self.refit in scorings
        obstacles = {
            "a scoring function that takes the estimator": not all(
                map(needs_only_predictions, scorings.values())
            ),
            "a refit that names no score": "score" not in scorings and not is_chosen_by,
            "return_train_score": self.return_train_score,
            "several outputs": np.asarray(y).ndim > 1,
            "X as a flat array": isinstance(X, np.ndarray)
            and X.ndim == 1
            and X.dtype.kind in "iuf",
            "other fit parameters": bool(params),
            "a precomputed kernel": get_tags(self.estimator).input_tags.pairwise,
            # Scorers would rank by its decision function, and we keep only its probabilities.
            "this classifier": hasattr(last, "predict_proba")
            and hasattr(last, "decision_function")
            and not isinstance(last, LogisticRegression),
        }
        if found := [name for name, is_present in obstacles.items() if is_present]:
            raise InputError(f'select={self.select!r} cannot go with {listing(found)}. Use "min".')
        return scorings

    def _splits(self, data: Data) -> Splits:
        cv = self.cv
        if data.groups is not None:
            cv = grouped_scheme(cv, data)
        elif cv is None or isinstance(cv, int | np.integer):
            cv = check_cv(cv, data.labels, classifier=is_classifier(self.estimator))
        return make_splits(cv, data, len(data), seed=0)

    def _choose(self, chosen: int | None, problem: Problem) -> None:
        metric = self.refit if self.multimetric_ and isinstance(self.refit, str) else "score"
        if callable(self.refit):
            self.best_index_ = self.refit(self.cv_results_)
        else:
            by_score = int(self.cv_results_[f"rank_test_{metric}"].argmin())
            self.best_index_ = by_score if chosen is None else chosen
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if self.refit:
            start = time.perf_counter()
            self.best_estimator_ = problem.fit(self.best_index_)
            self.refit_time_ = time.perf_counter() - start
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_

    def _fit_by_scikit_learn(
        self, X: Any, y: Any, groups: Any, sample_weight: Any, params: dict[str, Any]
    ) -> Self:
        if sample_weight is not None:
            params |= dict.fromkeys(addresses(self.estimator, "sample_weight"), sample_weight)
        plain = GridSearchCV(
            **{k: v for k, v in self.get_params(deep=False).items() if k != "select"}
        )
        if groups is not None or isinstance(self.cv, str):
            rows = np.arange(np.shape(X)[0])
            codes = None if groups is None else np.unique(groups, return_inverse=True)[1]
            splits = self._splits(Data(X, np.asarray(y), rows, groups=codes))
            plain.cv = [(splits.train(fold), splits.test(fold)) for fold in range(len(splits))]
        fitted = vars(plain.fit(X, y, **params))
        for name in (name for name in fitted if name.endswith("_")):
            setattr(self, name, fitted[name])
        return self


def _warn_of(problem: Problem, outcomes: list[Outcome]) -> None:
    named = list(zip((candidate.name for candidate in problem.candidates), outcomes, strict=True))
    failures = [f"{name} {outcome.failure}" for name, outcome in named if outcome.failure]
    if len(failures) == len(outcomes):
        raise InputError(f"All the fits failed. {failures[0]}")
    if failures:
        message = f"{len(failures)} of {len(outcomes)} candidates score NaN. {failures[0]}"
        warnings.warn(message, FitFailedWarning, stacklevel=3)
    for check in merge_findings((name, f) for name, outcome in named for f in outcome.findings):
        if check.code in WARNED_OF:
            warnings.warn(check.message, stacklevel=3)


def _parameters_and_times(
    points: list[dict[str, Any]], outcomes: list[Outcome], n_splits: int
) -> dict[str, Any]:
    results: dict[str, Any] = {
        "mean_fit_time": np.array([each.seconds for each in outcomes]) / n_splits
    }
    # A route fits and predicts all folds at once, so its time has no spread and no parts.
    results |= {
        key: np.zeros(len(points)) for key in ("std_fit_time", "mean_score_time", "std_score_time")
    }
    for name in sorted({name for point in points for name in point}):
        values = [point[name] for point in points if name in point]
        is_numeric = all(isinstance(value, int | float | np.number) for value in values)
        dtype = np.array(values).dtype if is_numeric else object
        column: Any = np.ma.MaskedArray(np.empty(len(points), dtype), mask=True)
        for index, point in enumerate(points):
            if name in point:
                column[index] = point[name]
        results[f"param_{name}"] = column
    return results | {
        "params": points,
        "route": np.array([each.route for each in outcomes], dtype=object),
    }


def _summary(name: str, scores: Floats) -> dict[str, Any]:
    means = scores.mean(axis=1)
    return {
        **{f"split{fold}_test_{name}": column for fold, column in enumerate(scores.T)},
        f"mean_test_{name}": means,
        f"std_test_{name}": scores.std(axis=1),
        f"rank_test_{name}": rankdata(-np.nan_to_num(means, nan=-np.inf), "min").astype(np.int32),
    }
