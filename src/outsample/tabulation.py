"""From the candidates' outcomes to the columns of the table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from outsample.errors import InputError, listing
from outsample.inference.intervals import Uncertainty, projection_df, uncertainty
from outsample.inference.selection import choose, near_minimum
from outsample.inference.units import Losses, Spread
from outsample.judging import Judging
from outsample.losses import ABSOLUTE, POISSON, SQUARED, ZERO_ONE, Loss
from outsample.numerics.arrays import Floats, Mask
from outsample.one_fit import judge_fits
from outsample.routes.outcome import Outcome
from outsample.routes.steps import Candidate


@dataclass(frozen=True)
class Tabulation:
    """The table's numbers, the reasons for its ``blanks``, and what choosing needs besides."""

    columns: dict[str, Floats]
    outcomes: Sequence[Outcome]
    losses: Losses
    judging: Judging
    uncertainty: Uncertainty
    near_minimum: Mask
    sigma2: float
    sigma2_source: str | None
    blanks: list[str]

    def choose(self, rule: str) -> int:
        best = choose(rule, self.columns, self.near_minimum)
        if best is None:
            raise InputError(
                f"select={rule!r} has nothing to go by: that column is blank for every model. "
                f'{" ".join(self.blanks)} Use select="one_se" or "min".'
            )
        return best


def tabulate(
    candidates: Sequence[Candidate], outcomes: Sequence[Outcome], losses: Losses, judging: Judging
) -> Tabulation:
    totals, members = losses.totals, range(len(outcomes))
    with np.errstate(invalid="ignore", over="ignore", divide="ignore"):
        spreads = losses.spreads(members)
        _mark_failures(candidates, outcomes, spreads, judging.loss)
        error = np.array(
            [np.nan if o.failure else s.mean for o, s in zip(outcomes, spreads, strict=True)]
        )
        fits = judge_fits(candidates, outcomes, totals, judging)
        # A search's df leaves the search out, so it says too little of how rows affect each other.
        is_trace = [each.columns is None and np.isnan(each.df_se) for each in outcomes]
        df = np.where(is_trace, fits.columns["df"], np.nan)
        squares = np.array([outcome.trace_of_square for outcome in outcomes])
        df = projection_df(df, squares, totals.n)
        bars = uncertainty(losses, spreads, fits.columns["train_error"], df)
        low, high = bars.interval(error)

        lowest = int(np.nanargmin(error))
        differences = losses.spreads(members, lowest)
        diff, diff_se = (
            error - error[lowest],
            np.array([each.se for each in differences]) + 0 * error,
        )
        columns = fits.columns | {
            "loo": _loo(outcomes, error, losses),
            "cv_error": error,
            "cv_se": bars.se + 0 * error,
            "cv_low": low,
            "cv_high": high,
            "cv_r2": _held_out_r2(losses, error),
            "diff": diff,
            "diff_se": diff_se,
        }
        if totals.has_classes:
            columns["cv_zero_one"] = losses.means(ZERO_ONE) + 0 * error
    near = near_minimum(diff, diff_se, spreads[lowest].se, _rounding(judging.loss, totals.largest))
    blanks = [*fits.blanks, *_blanks(columns, losses)]
    return Tabulation(
        columns, outcomes, losses, judging, bars, near, fits.sigma2, fits.sigma2_source, blanks
    )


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


def _loo(outcomes: Sequence[Outcome], error: Floats, losses: Losses) -> Floats:
    if losses.scheme.leaves_one_out and not losses.has_groups:
        return np.where([outcome.has_leverage_one for outcome in outcomes], np.nan, error)
    return np.array([outcome.loo for outcome in outcomes])


def _held_out_r2(losses: Losses, error: Floats) -> Floats:
    if losses.totals.has_classes:
        return error * np.nan
    squared = error if losses.loss is SQUARED else losses.means(SQUARED) + 0 * error
    return 1 - squared / losses.observed_variance


def _rounding(loss: Loss, largest: float) -> float:
    """Return the size below which a difference between two errors is only rounding."""
    noise = 1e-12 * largest
    return noise**2 if loss is SQUARED else noise if loss is ABSOLUTE else 0.0


def _blanks(columns: dict[str, Floats], losses: Losses) -> Iterator[str]:
    if np.isnan(columns["loo"]).any() and np.isfinite(columns["loo"]).any():
        yield "loo is given only where it comes free with the one fit."
    if losses.n_units < 2:
        yield "A single held-out row or group gives no standard error."
