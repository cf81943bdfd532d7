"""`assess`, the main call."""

from functools import partial
from os import PathLike
from typing import Any

from outsample.comparison import compare, with_auc, with_test_error
from outsample.errors import InputError, require_choice
from outsample.files.parquet import Parquet
from outsample.inference.selection import RULES
from outsample.judging import Judging, read_loss
from outsample.new_rows import read_test
from outsample.parametric import with_effective_df
from outsample.preparation import prepare
from outsample.report.page import Remarks
from outsample.result import Assessment
from outsample.routes.evaluation import Running
from outsample.row_result import RowAssessment
from outsample.schemes import make_splits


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
    test: Any = None,
    effective_df: bool = False,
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
    X : array, sparse matrix, pandas or polars frame, or path
        A Parquet file or folder is streamed in bounded memory, for linear models and formulas.
    y : array or column name, optional
        Not needed where a formula's left side gives the response.
    cv : str, int, holdout, fold ids, (train, test) pairs or splitter, default "auto"
        "loo" leaves out each row, or each group. A number gives shuffled folds, stratified for
        classes. "auto" is "loo" when every candidate has a cheap exact route to it, and
        otherwise 10 folds.
    groups : array or column name, optional
        Rows that must stay together, in every split and every inner search.
    sample_weight : array or column name, optional
        Weights for both the fit and the loss.
    loss : str or function, optional
        For numbers "squared", "absolute" or "poisson"; for classes "zero_one", "deviance" or
        "brier". A function takes ``(observed, predicted)``, numbers or labels, and returns one
        loss per row. By default it is the likelihood's own if all candidates are Poisson or all
        logistic; else squared error; or for classes the Brier score, if all give probabilities.
    sigma2 : float, optional
        The noise variance for Cp, AIC and BIC. By default it comes from a flexible candidate.
    convention : {"esl", "r", "statsmodels"}, default "esl"
        Whose AIC and BIC to report.
    select : {"one_se", "min", "cp", "aic", "bic", "gcv"}, default "one_se"
        "one_se" takes the simplest model within one standard error of the lowest error.
    test : (X, y), or a frame that holds the response, optional
        Rows kept apart. Each candidate is fitted to all the others and scored on these, in the
        column ``test_error``. They take no part in the choice.
    effective_df : bool, default False
        Measure the df of forests, searches and other models that have no trace, by 100 refits
        to simulated responses, and so give them Cp, AIC and BIC.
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
    require_choice("select", select, RULES)
    running = Running.read(route, n_jobs)
    rows = {"groups": groups, "sample_weight": sample_weight, "missing": missing}
    if isinstance(X, str | PathLike | Parquet):
        from outsample.streaming.assess import assess_streamed

        if test is not None or running.brute_force:
            raise InputError('test and route="refit" need X in memory. Read it with pandas.')
        judge = partial(Judging, sigma2=sigma2, convention=convention)
        options = {"cv": cv, "loss": loss, "n_jobs": n_jobs, "random_state": random_state}
        return assess_streamed(models, X, y, judge, select, **rows, **options)
    problem = prepare(models, X, y, random_state=random_state, **rows)
    candidates, data = problem.candidates, problem.data
    judging = Judging(read_loss(loss, candidates, data), sigma2, convention)
    is_automatic = isinstance(cv, str) and cv == "auto"
    splits = None if is_automatic else make_splits(cv, data, problem.n_given, problem.seed)
    apart, remarks = (None, []) if test is None else read_test(test, problem)
    comparison = compare(candidates, data, judging, splits, running)
    if effective_df:
        comparison = with_effective_df(comparison, candidates, data, running)
    if data.classes is not None:
        comparison = with_auc(comparison, candidates, data, running)
    if apart is not None:
        comparison = with_test_error(comparison, candidates, data, apart)
    numbers = comparison.numbers
    return RowAssessment(problem, numbers, select, Remarks(checks=remarks), _comparison=comparison)
