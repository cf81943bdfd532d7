"""The work of `assess` once its arguments are read: split, evaluate, tabulate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from outsample.data import Data
from outsample.errors import counted
from outsample.inference.auc import within_fold_auc
from outsample.inference.units import HeldOut
from outsample.judging import Judging
from outsample.numerics.arrays import Floats
from outsample.routes.evaluation import Evaluation, Running
from outsample.routes.fitter import Refitter, Troubles
from outsample.routes.outcome import Outcome
from outsample.routes.steps import Candidate
from outsample.schemes import make_splits
from outsample.splits import Splits, automatic_folds, leave_one_out
from outsample.tabulation import Tabulation, tabulate


@dataclass(frozen=True)
class Comparison:
    """Candidates scored on the same splits. Nothing is chosen yet."""

    splits: Splits
    held_out: HeldOut
    numbers: Tabulation

    @classmethod
    def of(
        cls,
        candidates: Sequence[Candidate],
        outcomes: Sequence[Outcome],
        data: Data,
        splits: Splits,
        judging: Judging,
    ) -> "Comparison":
        held_out = HeldOut(data, splits, judging.loss, [each.held_out for each in outcomes])
        return cls(splits, held_out, tabulate(candidates, outcomes, held_out, judging))


def compare(
    candidates: Sequence[Candidate],
    data: Data,
    judging: Judging,
    splits: Splits | None = None,
    running: Running | None = None,
) -> Comparison:
    """Without ``splits``, leave one out if that is cheap for all, and otherwise take 10 folds."""
    evaluation = Evaluation(candidates, data, judging.loss, running or Running())
    if splits is None:
        splits = leave_one_out(data)
        if not evaluation.is_cheap(splits):
            splits = make_splits(automatic_folds(data), data, len(data), candidates[0].seed)
    return Comparison.of(candidates, evaluation.run(splits), data, splits, judging)


def with_auc(
    comparison: Comparison, candidates: Sequence[Candidate], data: Data, running: Running
) -> Comparison:
    """Add each candidate's cross-validated AUC.

    Pooling the predictions of different fits gives a constant model an AUC of 0 under
    leave-one-out, so only pairs within a fold count, and single rows take folds of their own.
    """
    splits, outcomes = comparison.splits, comparison.numbers.outcomes
    note = "AUC compares only rows in the same fold."
    fold_and_class = splits.fold_of_position() * data.n_classes + data.y[splits.rows]
    has_pairs = len(np.unique(fold_and_class)) > len(splits)
    if splits.complementary and len(splits) > 1 and (splits.by_single_units or not has_pairs):
        second_largest = int(np.sort(np.bincount(data.y.astype(np.intp)))[-2])
        n_folds = max(min(automatic_folds(data), second_largest), 2)
        splits = make_splits(n_folds, data, len(data), candidates[0].seed)
        outcomes = Evaluation(candidates, data, None, running).run(splits)
        note = f"AUC compares only rows in the same fold, so it has {n_folds} folds of its own."
    observed = data.y[splits.rows]
    weights = data.w[splits.rows]
    areas = np.array(
        [within_fold_auc(each.held_out, observed, weights, splits) for each in outcomes]
    )
    if np.isnan(areas).all():
        note = "AUC is blank because no fold holds two classes."
    return _with_columns(comparison, {"cv_auc": areas}, note)


def with_test_error(
    comparison: Comparison, candidates: Sequence[Candidate], data: Data, test: Data
) -> Comparison:
    """Add each candidate's mean loss on rows kept apart, as fitted to all the others."""
    loss, troubles = comparison.numbers.judging.loss, Troubles()
    predicted = Refitter.like(candidates, comparison.numbers.outcomes).once(data, test.X, troubles)
    with np.errstate(all="ignore"):
        errors = np.array([test.mean(loss.per_row(test.y, each)) for each in predicted])
    note = f"test is the error on {counted(len(test), 'row')} that took no part in the choice."
    if causes := next(iter(troubles.failures.values()), None):
        note += f" It is blank where a model failed: {causes[0]}"
    return _with_columns(comparison, {"test_error": errors}, note)


def _with_columns(comparison: Comparison, added: dict[str, Floats], note: str) -> Comparison:
    numbers = comparison.numbers
    failed = 0 * numbers.columns["cv_error"]
    columns = numbers.columns | {key: values + failed for key, values in added.items()}
    numbers = replace(numbers, columns=columns, blanks=[*numbers.blanks, note])
    return replace(comparison, numbers=numbers)
