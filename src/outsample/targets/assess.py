"""`assess_targets`: read the arguments, and send the targets through in blocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from outsample.errors import InputError
from outsample.inputs import read_features
from outsample.numerics.maps import TARGETS_PER_BLOCK
from outsample.preparation import prepare
from outsample.routes.evaluation import Running
from outsample.routes.fitter import Fitter
from outsample.targets.fitting import Fitting
from outsample.targets.plan import Plan
from outsample.targets.responses import Responses, read_repeats, read_responses, variances
from outsample.targets.result import Targets
from outsample.workers import in_workers

# Each block factorises the folds anew, so blocks are as large as memory comfortably allows.
CELLS_PER_BLOCK = 30_000_000
REFITTED_PER_BLOCK = 8
LOOKED_AT_TOGETHER = 32


def assess_targets(
    models: Any,
    X: Any,
    Y: Any,
    *,
    cv: Any = "auto",
    groups: Any = None,
    nested: bool = True,
    repeats: Any = None,
    sample_weight: Any = None,
    missing: str = "drop",
    route: str = "auto",
    n_jobs: int | None = None,
    random_state: Any = 0,
) -> Targets:
    """Choose a candidate for each column of Y, and give its cross-validated error and R².

    Ridge, kernel ridge, least squares and other linear smoothers are factorised once a fold for
    thousands of targets. Other models are fitted to each target in turn.

    Parameters
    ----------
    Y : array of shape (rows, targets), frame, or list of columns of X
        A memory-mapped array or an HDF5 dataset is read a block of targets at a time.
    cv : as in `assess`
        "auto" leaves out each group if there are at most 20, and otherwise takes 10 folds.
    nested : bool, default True
        Choose within each fold's training rows, so that choosing does not inflate the score.
        Otherwise the score is the chosen candidate's own.
    repeats : optional
        For the noise ceiling: a label for each row, equal where a measurement was repeated, or
        an array of shape (repeats, rows, targets).
    models, X, groups, sample_weight, missing, route, n_jobs, random_state
        As in `assess`. ``missing`` concerns X; a target with a gap is marked and left blank.
    """
    running, given = Running.read(route, n_jobs), read_features(X)
    responses, X = read_responses(Y, given)
    X = X.drop(columns=repeats, errors="ignore") if isinstance(repeats, str) else X
    rows = {"groups": groups, "sample_weight": sample_weight, "missing": missing}
    problem = prepare(models, X, _typical_target(responses), random_state=random_state, **rows)
    candidates, data = problem.candidates, problem.data
    if data.classes is not None:
        raise InputError(
            "assess_targets takes regressors. For classes, call assess on each target."
        )
    repeated = None if repeats is None else read_repeats(repeats, given, data, len(responses))
    plan = Plan.read(cv, data, problem.n_given, nested and len(candidates) > 1, problem.seed)
    fitter = Fitter(candidates, data, running)
    fitting = Fitting(fitter.refitter, fitter.linear, plan, Running(running.brute_force, 1))
    blocks = _blocks(len(responses), fitting, effective_n_jobs(n_jobs))
    ceilings = np.full(len(responses), np.nan)

    def tasks() -> Iterator[tuple[Any, ...]]:
        for columns in blocks:
            block = responses.read(columns, data.rows)
            if repeated is not None:
                ceilings[columns] = repeated.ceilings(block, columns.start)
            yield (block,)

    scored = list(in_workers(Fitting.score, fitting, tasks(), len(blocks), n_jobs))
    for each in scored:
        fitter.troubles.add(each.troubles)
    variance, error, best = (
        np.concatenate([getattr(each, key) for each in scored])
        for key in ("variance", "error", "best")
    )
    if (variance > 0).any():
        fitter.troubles.require_any(error)
    checks = (*problem.gaps(), *fitter.troubles.checks(candidates, "and could not be chosen"))
    columns = {"variance": variance, "cv_error": error, "ceiling": ceilings}
    return Targets(problem, fitting, responses, blocks, columns, best, checks)


def _typical_target(responses: Responses) -> Any:
    """Return a complete target that varies, from which to read the routes and automatic grids."""
    rows = np.arange(responses.source.shape[0])
    for first in range(0, len(responses), LOOKED_AT_TOGETHER):
        block = responses.read(slice(first, first + LOOKED_AT_TOGETHER), rows)
        if (variance := np.nan_to_num(variances(block, rows, np.ones(len(rows))))).any():
            return block[:, variance.argmax()]
    return np.zeros(len(rows))


def _blocks(n_targets: int, fitting: Fitting, n_workers: int) -> list[slice]:
    size, plan = len(fitting.refitter.candidates), fitting.plan
    width = max(CELLS_PER_BLOCK // (len(plan.data) + 3 * plan.n_sums * size), 1)
    if width > TARGETS_PER_BLOCK:  # whole blocks of the kernels, so workers cannot change a digit
        per_worker = -(-n_targets // (n_workers * TARGETS_PER_BLOCK))
        width = min(width // TARGETS_PER_BLOCK, per_worker) * TARGETS_PER_BLOCK
    if len(fitting.linear) < size:
        width = min(width, REFITTED_PER_BLOCK)
    return [slice(first, min(first + width, n_targets)) for first in range(0, n_targets, width)]
