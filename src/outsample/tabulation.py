"""From the candidates' outcomes to the columns of the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from outsample import criteria
from outsample.data import Data, weighted_mean
from outsample.errors import InputError, listing
from outsample.inference.intervals import Uncertainty, projection_df, uncertainty
from outsample.inference.selection import near_minimum
from outsample.inference.units import HeldOut, Spread
from outsample.judging import Judging
from outsample.losses import ABSOLUTE, POISSON, SQUARED, ZERO_ONE, Loss
from outsample.numerics.arrays import Floats, Mask
from outsample.numerics.blocks import BLOCK_CELLS, in_threads
from outsample.one_fit import judge_fits
from outsample.routes.outcome import Outcome
from outsample.routes.steps import Candidate
from outsample.splits import Splits


@dataclass(frozen=True)
class Tabulation:
    """The table's numbers, the reasons for its ``blanks``, and what choosing needs besides."""

    columns: dict[str, Floats]
    held_out: HeldOut
    uncertainty: Uncertainty
    near_minimum: Mask
    sigma2: float
    sigma2_source: str | None
    blanks: list[str]


def tabulate(
    candidates: Sequence[Candidate],
    outcomes: Sequence[Outcome],
    data: Data,
    splits: Splits,
    judging: Judging,
) -> Tabulation:
    held_out = HeldOut(data, splits, judging.loss, [outcome.held_out for outcome in outcomes])
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        spreads = _summarise(held_out, None)
        _mark_failures(candidates, outcomes, spreads, judging.loss)
        error = np.array(
            [np.nan if o.failure else s.mean for o, s in zip(outcomes, spreads, strict=True)]
        )
        fits = judge_fits(candidates, outcomes, data, judging)
        # A search's df leaves the search out, so it says too little of how rows affect each other.
        is_trace = [each.columns is None and np.isnan(each.df_se) for each in outcomes]
        df = np.where(is_trace, fits.columns["df"], np.nan)
        squares = np.array([outcome.trace_of_square for outcome in outcomes])
        df = projection_df(df, squares, data.n_weighted)
        bars = uncertainty(held_out, spreads, fits.columns["train_error"], df, splits)
        low, high = bars.interval(error)

        lowest = int(np.nanargmin(error))
        differences = _summarise(held_out, held_out.unit_losses(lowest))
        diff, diff_se = (
            error - error[lowest],
            np.array([each.se for each in differences]) + 0 * error,
        )
        columns = fits.columns | {
            "loo": _loo(outcomes, error, data, splits),
            "cv_error": error,
            "cv_se": bars.se + 0 * error,
            "cv_low": low,
            "cv_high": high,
            "cv_r2": _held_out_r2(held_out, error, data),
            "diff": diff,
            "diff_se": diff_se,
        }
        if data.classes is not None:
            columns["cv_zero_one"] = _mean_losses(held_out, ZERO_ONE) + 0 * error
    near = near_minimum(diff, diff_se, spreads[lowest].se, _rounding(judging.loss, data))
    blanks = [*fits.blanks, *_blanks(columns, held_out)]
    return Tabulation(columns, held_out, bars, near, fits.sigma2, fits.sigma2_source, blanks)


def _summarise(held_out: HeldOut, baseline: Floats | None) -> list[Spread]:
    def spread_of(candidate: int) -> Spread:
        with np.errstate(invalid="ignore", over="ignore"):
            losses = held_out.unit_losses(candidate)
            return held_out.spread(losses if baseline is None else losses - baseline)

    is_large = len(held_out.observed) > BLOCK_CELLS // 4
    return list(in_threads(spread_of, range(len(held_out.predictions)), worthwhile=is_large))


def _mark_failures(
    candidates: Sequence[Candidate],
    outcomes: Sequence[Outcome],
    spreads: Sequence[Spread],
    loss: Loss,
) -> None:
    causes: dict[str, list[str]] = {}
    for candidate, outcome, spread in zip(candidates, outcomes, spreads, strict=True):
        if outcome.failure is None and not np.isfinite(spread.mean):
            outcome.failure = "has a held-out loss that is infinite or undefined."
            if loss is POISSON:
                outcome.failure = (
                    "predicts a count of 0 or less, which the Poisson loss cannot score."
                )
        if outcome.failure is not None:
            causes.setdefault(outcome.failure, []).append(candidate.name)
    if sum(map(len, causes.values())) == len(outcomes):
        told = [f"{listing(names, most=3)} {cause}" for cause, names in causes.items()]
        raise InputError(f"No model could be assessed. {' '.join(told[:3])}")


def _loo(outcomes: Sequence[Outcome], error: Floats, data: Data, splits: Splits) -> Floats:
    if splits.leaves_one_out and data.groups is None:
        return np.where([outcome.has_leverage_one for outcome in outcomes], np.nan, error)
    return np.array([outcome.loo for outcome in outcomes])


def _mean_losses(held_out: HeldOut, loss: Loss) -> Floats:
    losses = (loss.per_row(held_out.observed, each) for each in held_out.predictions)
    return np.array([weighted_mean(each, held_out.weights) for each in losses])


def _held_out_r2(held_out: HeldOut, error: Floats, data: Data) -> Floats:
    if data.classes is not None:
        return error * np.nan
    squared = error if held_out.loss is SQUARED else _mean_losses(held_out, SQUARED) + 0 * error
    return 1 - squared / criteria.variance(held_out.observed, held_out.weights)


def _rounding(loss: Loss, data: Data) -> float:
    """Return the size below which a difference between two errors is only rounding."""
    noise = 1e-12 * float(np.abs(data.y).max())
    return noise**2 if loss is SQUARED else noise if loss is ABSOLUTE else 0.0


def _blanks(columns: dict[str, Floats], held_out: HeldOut) -> Iterator[str]:
    if np.isnan(columns["loo"]).any() and np.isfinite(columns["loo"]).any():
        yield "loo is given only where it comes free with the one fit."
    if held_out.n_units < 2:
        yield "A single held-out row or group gives no standard error."
