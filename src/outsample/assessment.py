"""`assess`, the main call."""

from typing import Any

from outsample.criteria import CONVENTIONS
from outsample.errors import require_choice
from outsample.inference.selection import RULES
from outsample.losses import read_loss
from outsample.preparation import Problem, prepare
from outsample.result import Assessment
from outsample.routes.evaluation import Evaluation
from outsample.splits import Splits, automatic_folds, leave_one_out, make_splits
from outsample.tabulation import Scoring, tabulate


def assess(
    models: Any,
    X: Any,
    y: Any = None,
    *,
    cv: Any = "auto",
    groups: Any = None,
    sample_weight: Any = None,
    loss: Any = None,
    sigma2: float | None = None,
    convention: str = "esl",
    select: str = "one_se",
    missing: str = "drop",
    route: str = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Assessment:
    """Estimate how well each model will do on new data, and choose one.

    The answer is the one that refitting in every fold would give. Where an exact shortcut
    exists it is taken, and the table's ``route`` column names it.

    Parameters
    ----------
    models : estimator, formula, grid, or a list or dict of those
        A dict's keys name the candidates. The objects passed are never changed.
    X : array, sparse matrix, or pandas or polars frame
    y : array or column name, optional
        Not needed where a formula's left side gives the response.
    cv : str, int, holdout, fold ids, (train, test) pairs or splitter, default "auto"
        "loo" leaves out each row, or each group. A number gives shuffled folds. "auto" is "loo"
        when every candidate has a cheap exact route to it, and otherwise 10 folds.
    groups : array or column name, optional
        Rows that must stay together, in every split and every inner search.
    sample_weight : array or column name, optional
        Weights for both the fit and the loss.
    loss : {"squared", "absolute"} or function, optional
        A function takes ``(observed, predicted)`` and returns one loss per row.
    sigma2 : float, optional
        The noise variance for Cp, AIC and BIC. By default it comes from a flexible candidate.
    convention : {"esl", "r", "statsmodels"}, default "esl"
        Whose AIC and BIC to report.
    select : {"one_se", "min", "cp", "aic", "bic", "gcv"}, default "one_se"
        "one_se" takes the simplest model within one standard error of the lowest error.
    missing : {"drop", "raise", "impute"}, default "drop"
        What to do with rows that some candidate cannot take. They leave for all alike.
    route : {"auto", "refit"}, default "auto"
        "refit" makes every prediction by brute force.
    n_jobs : int, optional
        The number of joblib workers for refits. It never changes the answer.
    random_state : int, default 0
        Seeds the splits, and every estimator and splitter that has no seed of its own.

    Returns
    -------
    Assessment

    Raises
    ------
    InputError
        If an argument cannot be used, or every candidate fails.
    """
    require_choice("convention", convention, list(CONVENTIONS))
    require_choice("select", select, RULES)
    require_choice("route", route, ["auto", "refit"])
    scoring = Scoring(read_loss("squared" if loss is None else loss), sigma2, convention)
    problem = prepare(
        models,
        X,
        y,
        groups=groups,
        sample_weight=sample_weight,
        missing=missing,
        random_state=random_state,
    )
    candidates, data = problem.candidates, problem.data
    evaluation = Evaluation(
        candidates, data, scoring.loss, brute_force=route == "refit", n_jobs=n_jobs
    )
    splits = _choose_splits(cv, problem, evaluation)
    outcomes = evaluation.run(splits)
    numbers = tabulate(candidates, outcomes, data, splits, scoring)
    return Assessment(problem, splits, scoring, outcomes, numbers, select)


def _choose_splits(cv: Any, problem: Problem, evaluation: Evaluation) -> Splits:
    if isinstance(cv, str) and cv == "auto":
        is_cheap = evaluation.is_cheap(leave_one_out(problem.data))
        cv = "loo" if is_cheap else automatic_folds(problem.data)
    return make_splits(cv, problem.data, problem.n_given, problem.candidates[0].seed)
