"""`nested_test`: does the larger of two nested models fit better than chance would have it?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import fdtrc

from outsample.checks.rows import missing_values
from outsample.data import Data
from outsample.errors import InputError, require_choice
from outsample.findings import Check, merge_findings
from outsample.numerics.arrays import Floats
from outsample.preparation import prepare
from outsample.report.cells import number, plain
from outsample.routes.jobs import fit_alone
from outsample.routes.path import Path
from outsample.routes.steps import Candidate

# The largest part of a unit vector in the smaller span that may lie outside the larger.
NESTING_TOLERANCE = 1e-6


@dataclass(frozen=True)
class NestedTest:
    """An F test. ``df`` holds the degrees of freedom of the numerator and of the denominator."""

    statistic: float
    df: tuple[int, int]
    pvalue: float
    smaller: str
    larger: str
    n_rows: int
    checks: tuple[Check, ...]

    def __str__(self) -> str:
        lines = [
            f"{self.smaller} against {self.larger}, on {self.n_rows:,} rows",
            f"F = {number(self.statistic)} on {self.df[0]} and {self.df[1]} df, "
            f"p = {self.pvalue:.3g}",
            *(f"! {check.message}" for check in self.checks),
        ]
        return "\n".join(map(plain, lines))


@dataclass(frozen=True)
class _Fit:
    name: str
    path: Path
    span: Floats


def nested_test(
    smaller: Any,
    larger: Any,
    X: Any,
    y: Any = None,
    *,
    missing: str = "raise",
    sample_weight: Any = None,
) -> NestedTest:
    """Test two least-squares models, one of which spans a subspace of the other, in either order.

    Nesting is judged by the columns' span, not their names: ``y ~ I(a + b)`` lies within
    ``y ~ a + b``. ``missing="drop"`` leaves incomplete rows out of both models.
    """
    require_choice("missing", missing, ["raise", "drop"])
    problem = prepare([smaller, larger], X, y, sample_weight=sample_weight, missing=missing)
    if len(problem.candidates) != 2:
        raise InputError("nested_test compares two single models; a grid stands for several.")
    data = problem.data
    small, large = sorted(
        (_fit(each, data) for each in problem.candidates), key=lambda f: f.span.shape[1]
    )
    outside = small.span - large.span @ (large.span.T @ small.span)
    if np.linalg.norm(outside, axis=0).max(initial=0) > NESTING_TOLERANCE:
        raise InputError(
            f"{small.name!r} and {large.name!r} are not nested: each can fit something that the "
            "other cannot, so the test does not apply. Compare them with assess."
        )
    extra, residual = (
        large.span.shape[1] - small.span.shape[1],
        data.n_weighted - large.span.shape[1],
    )
    if not extra:
        raise InputError(f"{small.name!r} and {large.name!r} are the same model: nothing is added.")

    fitted = large.path.fitted()[0]
    noise = data.mean(np.square(data.y - fitted))
    if residual < 1 or noise <= 1e-28 * data.mean(np.square(data.y)):
        raise InputError(
            f"{large.name!r} fits the rows exactly, which leaves no noise to test against."
        )
    # The gain in fit is the distance between the two fits, which needs no subtraction of errors.
    statistic = data.mean(np.square(fitted - small.path.fitted()[0])) / extra / (noise / residual)
    checks = [
        *missing_values(len(data), problem.n_given, problem.dropped, {}),
        *merge_findings((fit.name, f) for fit in (small, large) for f in fit.path.findings(0)),
    ]
    pvalue = float(fdtrc(extra, residual, statistic))
    return NestedTest(
        statistic, (extra, residual), pvalue, small.name, large.name, len(data), tuple(checks)
    )


def _fit(candidate: Candidate, data: Data) -> _Fit:
    path = fit_alone(candidate, data)
    span = None if path is None else path.span()
    if path is None or span is None:
        raise InputError(
            f"{candidate.name!r} is not a least-squares fit to fewer columns than rows, chosen "
            "without looking at y, so the test does not apply. Compare the models with assess."
        )
    return _Fit(candidate.name, path, span)
