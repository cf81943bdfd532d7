"""Checks on how the models fit, and on the rule that chose among them."""

from collections.abc import Iterator

import numpy as np

from outsample.checks.evidence import Evidence
from outsample.data import with_labels
from outsample.errors import listing
from outsample.findings import Check
from outsample.inference.intervals import WIDEST_RELATIVE_MARGIN
from outsample.inference.selection import CRITERIA
from outsample.numerics.arrays import Floats
from outsample.routes.jobs import fit_alone

LOO_OVER_GCV = 1.3
HELD_OUT_OVER_TRAINING = 3


def high_leverage(evidence: Evidence) -> Iterator[Check]:
    """Only the chosen model and the criteria's favourites matter; a grid's wild end is expected."""
    columns = evidence.columns
    criteria = [columns[name] for name in ("gcv", "cp") if np.isfinite(columns[name]).any()]
    for index in sorted({evidence.best, *(int(np.nanargmin(each)) for each in criteria)}):
        loo, gcv, candidate = (
            columns["loo"][index],
            columns["gcv"][index],
            evidence.candidates[index],
        )
        if evidence.fits_exactly or not loo > LOO_OVER_GCV * gcv:
            continue
        path = fit_alone(candidate, evidence.data)
        if path is None or (diagonals := path.leverage()) is None:
            continue
        leverage, row = diagonals[0], int(diagonals[0].argmax())
        if leverage[row] > 2 * leverage.mean():
            yield Check(
                "high_leverage",
                f"{candidate.name}: leave-one-out error is {loo / gcv:,.1f} times GCV, because "
                f"row {evidence.data.rows[row]} has leverage {leverage[row]:.2f} against a mean "
                f"of {leverage.mean():.2f}. GCV and Cp take all rows to be alike: go by the "
                "held-out error, and look at that row.",
            )


def overfitting(evidence: Evidence) -> Iterator[Check]:
    train, error = evidence.columns["train_error"], evidence.columns["cv_error"]
    is_far = (error > HELD_OUT_OVER_TRAINING * train) & (error - train > 2 * evidence.bars.plain_se)
    found = [
        f"{candidate.name} ({train[index]:.3g} against {error[index]:.3g})"
        for index, candidate in enumerate(evidence.candidates)
        if is_far[index] and (candidate.grid is None or index == evidence.best)
    ]
    if found and not evidence.fits_exactly:
        yield Check(
            "overfit",
            f"Training error is far below held-out error for {listing(found, most=3)}: much of "
            "the fit is noise, so quote only the held-out figure. A penalty, a simpler model or "
            "more rows may do better.",
        )


def no_better_than_the_mean(evidence: Evidence) -> Iterator[Check]:
    held_out = evidence.held_out
    if not np.ptp(evidence.data.y):
        return
    with np.errstate(all="ignore"):
        baseline = held_out.by_unit(held_out.loss.per_row(held_out.observed, _means(evidence)))
        gain = held_out.spread(baseline - held_out.unit_losses(evidence.lowest))
    least = evidence.columns["cv_error"][evidence.lowest]
    if least + gain.mean - evidence.corrected_minimum <= gain.se + 1e-12 * abs(least):
        what = "mean" if evidence.data.classes is None else "class shares"
        yield Check(
            "no_better_than_mean",
            f"No model clearly beats the {what} of {evidence.response} alone (error "
            f"{least + gain.mean:.4g}, against {evidence.corrected_minimum:.4g} at best). The "
            "features say little about it in these rows: add others, or more rows.",
        )


def _means(evidence: Evidence) -> Floats:
    """Predict each fold by the mean of its training rows."""
    data, splits = evidence.data, evidence.splits
    terms = np.column_stack([data.numbers, np.ones(len(data))]) * data.w[:, None]
    if splits.complementary:
        sums = terms.sum(axis=0) - np.add.reduceat(terms[splits.rows], splits.starts[:-1])
    else:
        sums = np.array([terms[splits.train(fold)].sum(axis=0) for fold in range(len(splits))])
    means = np.repeat(sums[:, :-1] / sums[:, -1:], splits.sizes, axis=0)
    return means[:, 0] if data.classes is None else with_labels(np.maximum(means, 0))


def criterion_misleads(evidence: Evidence) -> Iterator[Check]:
    rule = evidence.rule
    if rule not in CRITERIA:
        return
    values, is_alive = evidence.columns[rule], np.isfinite(evidence.columns["cv_error"])
    candidates = list(zip(evidence.candidates, values, is_alive, strict=True))
    names = [c.name for c, value, _ in candidates if c.tunes_itself and np.isfinite(value)]
    if names and "df_se" not in evidence.columns:
        yield Check(
            "search_not_counted",
            f"{listing(names, most=3)} searched or tuned on the response, which df does not "
            f"count, so {rule} flatters it. Choose by held-out error (one_se or min), which "
            "redoes the search in every fold, or pass effective_df=True.",
        )
    if names := [c.name for c, value, alive in candidates if alive and np.isnan(value)]:
        yield Check(
            "not_ranked",
            f"{listing(names, most=3)} could not be chosen, having no {rule}. Choose by held-out "
            "error (one_se or min) to rank every model.",
        )


def poorly_determined(evidence: Evidence) -> Iterator[Check]:
    bars = evidence.bars
    if bars.is_proportion or evidence.fits_exactly:
        return
    if bars.relative_margin[evidence.best] > WIDEST_RELATIVE_MARGIN:
        yield Check(
            "upper_limit",
            f"{evidence.candidates[evidence.best].name}: the interval's upper limit is poorly "
            "determined, and the error may be larger still. It rests on few rows or groups, or "
            "on a few large losses: look at those in the predictions, or add data.",
        )
