"""`score`: R² and its relatives, for predictions made anywhere."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from outsample.checks.rows import missing_values, undefined_r2
from outsample.criteria import variance
from outsample.data import weighted_mean
from outsample.errors import InputError, counted
from outsample.findings import Check
from outsample.inputs import read_column, read_numbers, read_weights
from outsample.numerics.arrays import Floats
from outsample.report.cells import number, percentage


@dataclass(frozen=True)
class Score:
    """How well predictions match. What is undefined is NaN, and ``checks`` says why.

    Attributes
    ----------
    r2 : float
        1 - squared error / variance of the observed values. At most 1, with no lower bound.
    r2_absolute : float
        1 - absolute error / mean absolute deviation of the observed values from their median.
    correlation2 : float
        The squared correlation: the R² that ``offset + gain * predicted`` would have.
    gain, offset : float
        The least-squares line of observed on predicted; 1 and 0 for calibrated predictions.
    mse : float
        The mean squared error.
    """

    r2: float
    r2_absolute: float
    correlation2: float
    gain: float
    offset: float
    mse: float
    n_rows: int
    checks: tuple[Check, ...]

    def __str__(self) -> str:
        lines = [
            f"R² {percentage(self.r2)} on {counted(self.n_rows, 'row')} "
            f"({percentage(self.r2_absolute)} in absolute deviations)",
            f"Squared correlation {percentage(self.correlation2)}, which forgives "
            f"a gain of {number(self.gain)} and an offset of {number(self.offset)}",
        ]
        return "\n".join([*lines, *(f"! {check.message}" for check in self.checks)])


def score(observed: Any, predicted: Any, *, sample_weight: Any = None) -> Score:
    """Score predictions against what was observed. Rows with a missing value are left out."""
    n = len(observed) if np.ndim(observed) else 0
    if np.ndim(predicted) and len(predicted) != n:
        raise InputError(
            f"observed has {counted(n, 'value')} but predicted has {len(predicted):,}. "
            "Pass one prediction for each observation."
        )
    no_columns = np.empty((n, 0))
    given = {"observed": observed, "predicted": predicted}
    values = {
        name: read_numbers(name, read_column(name, v, no_columns)) for name, v in given.items()
    }
    if sample_weight is not None:
        values["sample_weight"] = read_weights(
            read_column("sample_weight", sample_weight, no_columns)
        )
    gaps = {name: mask for name, each in values.items() if (mask := np.isnan(each)).any()}
    if gaps:
        complete = ~np.any(list(gaps.values()), axis=0)
        values = {name: each[complete] for name, each in values.items()}
    y, f, w = values["observed"], values["predicted"], values.get("sample_weight")
    if not (len(y) if w is None else w.any()):
        raise InputError("No row has an observation, a prediction and a weight above 0.")
    dropped = {name: int(mask.sum()) for name, mask in gaps.items()}
    checks = list(missing_values(len(y), n, dropped, {}))

    y_variance, f_variance = variance(y, w), variance(f, w)
    if np.isnan(y_variance):
        checks.append(undefined_r2("The response (observed)"))
    if np.isnan(f_variance):
        message = (
            "The predictions are constant, so their correlation, gain and offset are undefined."
        )
        checks.append(Check("constant_predictions", message))
    y_mean, f_mean = weighted_mean(y, w), weighted_mean(f, w)
    gain = weighted_mean((y - y_mean) * (f - f_mean), w) / f_variance
    deviation = np.nan if np.isnan(y_variance) else weighted_mean(np.abs(y - _median(y, w)), w)
    errors = np.abs(y - f)
    mse = weighted_mean(np.square(errors), w)
    return Score(
        r2=1 - mse / y_variance,
        r2_absolute=1 - weighted_mean(errors, w) / deviation,
        correlation2=float(np.minimum(gain * gain * f_variance / y_variance, 1)),
        gain=gain,
        offset=y_mean - gain * f_mean,
        mse=mse,
        n_rows=len(y),
        checks=tuple(checks),
    )


def _median(values: Floats, weights: Floats | None) -> float:
    if weights is None:  # either middle value gives the same mean deviation
        return float(np.partition(values, len(values) // 2)[len(values) // 2])
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
