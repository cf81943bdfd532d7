"""The error to expect of a model that was chosen for looking good."""

from dataclasses import dataclass

import numpy as np

from outsample.draws import bootstrap_counts
from outsample.inference.intervals import Uncertainty
from outsample.inference.paired import paired
from outsample.inference.units import Losses
from outsample.numerics.arrays import Floats

N_RESAMPLES = 1000
# Further behind, a model could win a resample only by losing the one row on which it fails.
CONTENDERS_WITHIN_SE = 4


@dataclass(frozen=True)
class ExpectedError:
    """The chosen model's error on new data, partly corrected for the choice, with 95% limits."""

    estimate: float
    low: float
    high: float


def corrected_minimum(held_out: Losses, bars: Uncertainty, errors: Floats, seed: int) -> float:
    """Choose on each bootstrap resample of the losses, and score the choice on the other units.

    After Tsamardinos, Greasidou and Borboudakis (2018). Each score is taken relative to the
    winner's on the same units, which removes most of the Monte Carlo error.
    """
    lowest = int(np.nanargmin(errors))
    contenders = np.flatnonzero(
        errors <= errors[lowest] + CONTENDERS_WITHIN_SE * bars.se[lowest]
    ).tolist()
    if len(contenders) < 2:
        return float(errors[lowest])
    rng = np.random.default_rng(seed)
    excess, sizes = held_out.bucketed(contenders, lowest, rng)
    counts = bootstrap_counts(rng, N_RESAMPLES, len(sizes))
    picks, is_out = np.argmin(counts.astype(np.float64) @ excess.T, axis=1), counts == 0
    correction = (excess[picks] * is_out).sum() / (is_out @ sizes).sum()
    if correction <= 0:
        return float(errors[lowest])
    # Resampling cannot see the part of the luck that comes from rows predicting each other.
    rivals = np.array(contenders)[picks]
    rival = int(np.bincount(rivals[rivals != lowest]).argmax())
    plain = held_out.spreads([rival], lowest)[0].se
    unseen = min(paired(held_out, bars, rival, lowest).se / plain, np.sqrt(2)) if plain else 1
    return float(errors[lowest] + unseen * correction)


def expected_error(bars: Uncertainty, best: int, least: float) -> ExpectedError:
    """A simpler choice than the minimum keeps its own error, if that is above ``least``."""
    estimate = max(float(bars.error[best]), least)
    with np.errstate(invalid="ignore", divide="ignore"):
        low, high = bars.interval(np.full(len(bars.error), estimate))
    return ExpectedError(estimate, float(low[best]), float(high[best]))
