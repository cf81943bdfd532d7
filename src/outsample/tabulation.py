"""From the candidates' outcomes to the columns of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real

import numpy as np

from outsample import criteria
from outsample.data import Data, weighted_mean
from outsample.errors import InputError, listing
from outsample.inference.intervals import error_interval, shared_covariance
from outsample.inference.selection import near_minimum
from outsample.inference.units import HeldOut, Spread
from outsample.losses import SQUARED, Loss
from outsample.numerics.arrays import Floats, Mask
from outsample.numerics.blocks import BLOCK_CELLS, in_threads
from outsample.routes.outcome import Outcome
from outsample.routes.steps import Candidate
from outsample.splits import Splits

NUMBER_COLUMNS = (
    *("df", "train_error", "r2", "cp", "aic", "bic", "gcv", "loo"),
    *("cv_error", "cv_se", "cv_low", "cv_high", "cv_r2", "diff", "diff_se"),
)


@dataclass(frozen=True)
class Scoring:
    """How fits are judged. ``sigma2`` is the user's noise variance, or None to estimate it."""

    loss: Loss
    sigma2: float | None = None
    convention: str = "esl"

    def __post_init__(self) -> None:
        sigma2 = self.sigma2
        if sigma2 is not None and not (isinstance(sigma2, Real) and 0 < sigma2 < np.inf):
            raise InputError(
                f"sigma2={sigma2!r} must be a positive number, or None to estimate it."
            )


@dataclass(frozen=True)
class Tabulation:
    """The table's numbers, and what choosing and comparing need besides."""

    columns: dict[str, Floats]
    held_out: HeldOut
    near_minimum: Mask
    sigma2: float
    sigma2_source: str | None


def tabulate(
    candidates: Sequence[Candidate],
    outcomes: Sequence[Outcome],
    data: Data,
    splits: Splits,
    scoring: Scoring,
) -> Tabulation:
    held_out = HeldOut(data, splits.rows, scoring.loss, [outcome.held_out for outcome in outcomes])
    columns = {
        name: np.array([getattr(outcome, name) for outcome in outcomes])
        for name in ("df", "train_error", "squared_error", "loo")
    }
    with np.errstate(invalid="ignore", over="ignore"):
        spreads = _summarise(held_out, None)
        _mark_failures(candidates, outcomes, spreads)
        failed = np.array([outcome.failure is not None for outcome in outcomes])
        columns["cv_error"] = np.where(failed, np.nan, [spread.mean for spread in spreads])
        near = _add_held_out_columns(columns, held_out, spreads, data, splits)
        sigma2, source = _add_criteria(columns, candidates, data, scoring)
    if splits.leaves_one_out and data.groups is None:
        undefined = [outcome.has_leverage_one for outcome in outcomes]
        columns["loo"] = np.where(undefined, np.nan, columns["cv_error"])
    return Tabulation(
        {name: columns[name] for name in NUMBER_COLUMNS}, held_out, near, sigma2, source
    )


def _summarise(held_out: HeldOut, baseline: Floats | None) -> list[Spread]:
    def spread_of(candidate: int) -> Spread:
        with np.errstate(invalid="ignore", over="ignore"):
            losses = held_out.unit_losses(candidate)
            return held_out.spread(losses if baseline is None else losses - baseline)

    is_large = len(held_out.observed) > BLOCK_CELLS // 4
    return list(in_threads(spread_of, range(len(held_out.predictions)), worthwhile=is_large))


def _mark_failures(
    candidates: Sequence[Candidate], outcomes: Sequence[Outcome], spreads: Sequence[Spread]
) -> None:
    causes: dict[str, list[str]] = {}
    for candidate, outcome, spread in zip(candidates, outcomes, spreads, strict=True):
        if outcome.failure is None and not np.isfinite(spread.mean):
            outcome.failure = "has a held-out loss that is infinite or undefined."
        if outcome.failure is not None:
            causes.setdefault(outcome.failure, []).append(candidate.name)
    if sum(map(len, causes.values())) == len(outcomes):
        told = [f"{listing(names, most=3)} {cause}" for cause, names in causes.items()]
        raise InputError(f"No model could be assessed. {' '.join(told[:3])}")


def _add_held_out_columns(
    columns: dict[str, Floats], held_out: HeldOut, spreads: list[Spread], data: Data, splits: Splits
) -> Mask:
    error, n = columns["cv_error"], held_out.n_units
    plain_se, kurtosis = np.array([(spread.se, spread.kurtosis) for spread in spreads]).T
    covariance = shared_covariance(error, columns["train_error"], columns["df"], data.n_weighted)
    columns["cv_se"] = np.sqrt(plain_se**2 + covariance * (len(splits) > 1))
    columns["cv_low"], columns["cv_high"] = error_interval(error, columns["cv_se"], kurtosis, n)

    squared = error
    if held_out.loss is not SQUARED:
        errors = (SQUARED.per_row(held_out.observed, each) for each in held_out.predictions)
        squared = np.array([weighted_mean(each, held_out.weights) for each in errors])
    variance = criteria.variance(held_out.observed, held_out.weights)
    columns["cv_r2"] = np.where(np.isnan(error), np.nan, 1 - squared / variance)

    lowest = int(np.nanargmin(error))
    columns["diff"] = error - error[lowest]
    differences = _summarise(held_out, held_out.unit_losses(lowest))
    columns["diff_se"] = np.where(np.isnan(error), np.nan, [spread.se for spread in differences])
    rounding = held_out.loss.per_row(data.y[:1], data.y[:1] + 1e-12 * np.abs(data.y).max())
    negligible = float(rounding[0]) if held_out.loss.name in ("squared", "absolute") else 0.0
    return near_minimum(columns["diff"], columns["diff_se"], plain_se[lowest], negligible)


def _add_criteria(
    columns: dict[str, Floats], candidates: Sequence[Candidate], data: Data, scoring: Scoring
) -> tuple[float, str | None]:
    df, squared, n = columns["df"], columns["squared_error"], data.n_weighted
    columns["r2"] = 1 - squared / criteria.variance(data.y, data.weights)
    sigma2, source = scoring.sigma2, None
    if sigma2 is None:
        families = [tuple(step.kind for step in candidate.steps) for candidate in candidates]
        sigma2, member = criteria.estimate_noise(df, squared, families, n)
        source = None if member is None else candidates[member].name
    # Both estimate squared error, so beside another loss they would mislead.
    comparable = squared if scoring.loss is SQUARED else squared * np.nan
    columns["cp"] = criteria.mallows_cp(comparable, df, sigma2, n)
    columns["gcv"] = criteria.generalised_cv(comparable, df, n)
    if scoring.convention == "esl":
        deviance = n * squared / (sigma2 or np.nan)
    else:
        deviance = criteria.gaussian_deviance(np.where(df < n, squared, np.nan), data.weights, n)
    columns["aic"], columns["bic"] = criteria.information_criteria(
        deviance, df + (scoring.convention == "r"), n, scoring.convention
    )
    return float(sigma2), source
