"""`nested_test`: does the larger of two nested models fit better than chance would have it?"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import chdtrc, fdtrc

from outsample.data import Data
from outsample.errors import InputError, listing, require_choice
from outsample.findings import Check, Finding, merge_findings
from outsample.judging import read_loss
from outsample.losses import SQUARED, Loss
from outsample.numerics.arrays import Floats
from outsample.preparation import prepare
from outsample.report.cells import number, plain
from outsample.routes.jobs import fit_alone
from outsample.routes.steps import Candidate

# The largest part of a unit vector in the smaller span that may lie outside the larger.
NESTING_TOLERANCE = 1e-6


@dataclass(frozen=True)
class NestedTest:
    """An F test, with the ``df`` of numerator and denominator, or a likelihood-ratio test."""

    statistic: float
    df: tuple[int, int] | int
    pvalue: float
    smaller: str
    larger: str
    n_rows: int
    checks: tuple[Check, ...]

    def __str__(self) -> str:
        name, df = (
            ("Likelihood ratio", self.df) if isinstance(self.df, int) else ("F", listing(self.df))
        )
        lines = [
            f"{self.smaller} against {self.larger}, on {self.n_rows:,} rows",
            f"{name} = {number(self.statistic)} on {df} df, p = {self.pvalue:.3g}",
            *(f"! {check.message}" for check in self.checks),
        ]
        return "\n".join(map(plain, lines))


@dataclass(frozen=True)
class _Fit:
    name: str
    fitted: Floats
    span: Floats
    findings: list[Finding]

    @property
    def rank(self) -> int:
        return int(self.span.shape[1])


def nested_test(
    smaller: Any,
    larger: Any,
    X: Any,
    y: Any = None,
    *,
    missing: str = "raise",
    sample_weight: Any = None,
) -> NestedTest:
    """Test two models, one of which spans a subspace of the other, in either order.

    Least-squares models get the F test; unpenalised logistic and Poisson models get the
    likelihood-ratio test, in which weights count as frequencies.

    Nesting is judged by the columns' span, not their names: ``y ~ I(a + b)`` lies within
    ``y ~ a + b``. ``missing="drop"`` leaves incomplete rows out of both models.
    """
    require_choice("missing", missing, ["raise", "drop"])
    problem = prepare([smaller, larger], X, y, sample_weight=sample_weight, missing=missing)
    if len(problem.candidates) != 2:
        raise InputError("nested_test compares two single models; a grid stands for several.")
    data, kinds = problem.data, {candidate.likelihood for candidate in problem.candidates}
    if len(kinds) > 1:
        raise InputError(
            "The two models have different kinds of likelihood. Compare them with assess."
        )
    loss = read_loss(None, problem.candidates, data)
    small, large = sorted((_fit(each, data) for each in problem.candidates), key=lambda f: f.rank)
    outside = small.span - large.span @ (large.span.T @ small.span)
    if np.linalg.norm(outside, axis=0).max(initial=0) > NESTING_TOLERANCE:
        raise InputError(
            f"{small.name!r} and {large.name!r} are not nested: each can fit something that the "
            "other cannot, so the test does not apply. Compare them with assess."
        )
    if small.rank == large.rank:
        raise InputError(f"{small.name!r} and {large.name!r} are the same model: nothing is added.")
    statistic, df, pvalue = (
        _f_test(small, large, data)
        if loss is SQUARED
        else _likelihood_ratio(small, large, data, loss)
    )
    checks = [
        *problem.gaps(),
        *merge_findings((fit.name, finding) for fit in (small, large) for finding in fit.findings),
    ]
    return NestedTest(statistic, df, pvalue, small.name, large.name, len(data), tuple(checks))


def _f_test(small: _Fit, large: _Fit, data: Data) -> tuple[float, tuple[int, int], float]:
    extra, residual = large.rank - small.rank, data.n_weighted - large.rank
    noise = data.mean(np.square(data.y - large.fitted))
    if residual < 1 or noise <= 1e-28 * data.mean(np.square(data.y)):
        raise InputError(
            f"{large.name!r} fits the rows exactly, which leaves no noise to test against."
        )
    # The gain in fit is the distance between the two fits, which needs no subtraction of errors.
    statistic = data.mean(np.square(large.fitted - small.fitted)) / extra / (noise / residual)
    return statistic, (extra, residual), float(fdtrc(extra, residual, statistic))


def _likelihood_ratio(small: _Fit, large: _Fit, data: Data, loss: Loss) -> tuple[float, int, float]:
    gains = loss.per_row(data.y, small.fitted) - loss.per_row(data.y, large.fitted)
    statistic = max(float(gains.sum() if data.weights is None else data.weights @ gains), 0.0)
    df = (large.rank - small.rank) * max(data.n_classes - 1, 1)
    return statistic, df, float(chdtrc(df, statistic))


def _fit(candidate: Candidate, data: Data) -> _Fit:
    path = fit_alone(candidate, data)
    span = None if path is None else path.span()
    if path is None or span is None:
        raise InputError(
            f"{candidate.name!r} is not a least-squares fit, or an unpenalised logistic (C=np.inf) "
            "or Poisson (alpha=0) one, to columns chosen without looking at y, so the test does "
            "not apply. Compare the models with assess."
        )
    fitted, findings = path.fitted()[0], path.findings(0)
    if np.isnan(fitted).any():
        cause = findings[0].text if findings else "its likelihood has no maximum."
        raise InputError(f"{candidate.name!r} cannot be tested: {cause}")
    return _Fit(candidate.name, fitted, span, findings)
