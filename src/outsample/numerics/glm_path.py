"""A generalised linear model along an L2 penalty path, with its folds and resamples."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from outsample.numerics.arrays import Floats, Folds, Indices, Sample
from outsample.numerics.blocks import BLOCK_CELLS, for_each, row_blocks
from outsample.numerics.families import CLASSES, Family
from outsample.numerics.glm import Glm
from outsample.numerics.glm_basis import Basis
from outsample.numerics.linear import Shrinkage
from outsample.numerics.newton import is_held_by_penalty, minimise, steps_per_hessian

SMALLEST_VARIANCE = 1e-6
FEWEST_PROBLEMS_AT_ONCE = 10
# Stepping by the whole fit's Hessian takes about so many more steps than by a refit's own.
EXTRA_STEPS = 10

Stack = TypeVar("Stack")


@dataclass(frozen=True)
class Optimum:
    """The fit to all rows: NaN if there is none. ``inverse`` is that of the penalised Hessian."""

    coefficients: Floats
    hessian: Floats
    inverse: Floats
    is_held: bool


class GlmFit:
    """Adds ``alphas[c] * |slopes|^2 / 2`` to the summed loss or, with ``per_weight``, to its mean.

    The alphas are all 0 or all positive. ``y`` has the shape (outputs, rows), and predictors
    have the shape (candidates, ..., outputs, rows), with NaN where there is no optimum.
    """

    def __init__(
        self, sample: Sample, y: Floats, family: Family, penalty: Shrinkage, per_weight: bool
    ) -> None:
        self.sample, self.penalty, self.per_weight = sample, penalty, per_weight
        self.unwanted: set[int] = set()
        # A scaler in each fold changes each column's penalty, so then the columns must stay apart.
        self.has_shortcuts = not penalty.rescales or len(sample) > sample.X.shape[1]
        self.basis = Basis.of(sample, penalty, per_weight)
        self.glm = Glm(self.basis.columns(sample.X), np.ascontiguousarray(y), family)
        self.optima = self._find_optima()
        self.coefficients = np.array([optimum.coefficients for optimum in self.optima])

    def _find_optima(self) -> list[Optimum]:
        """Reach each from the one with the next larger penalty."""
        glm, weights = self.glm, self.sample.w[None]
        start: Floats = np.zeros(glm.size)
        found: dict[int, Optimum] = {}
        with np.errstate(all="ignore"):
            if self.penalty.intercept:
                start[:: len(glm.columns)] = glm.family.link(glm.y @ weights[0] / weights.sum())
            hessian = glm.hessians(weights, glm.means(start[None]))
            for c in np.argsort(-self.penalty.alphas).tolist():
                penalties = self._penalties(c, weights)
                first = glm.inverses(hessian, penalties)
                is_held = is_held_by_penalty(hessian[0], penalties[0])
                at = minimise(glm, weights, penalties, start, first, is_held)
                own = glm.hessians(weights, glm.means(at))
                is_held = is_held_by_penalty(own[0], penalties[0])
                found[c] = Optimum(at[0], own[0], glm.inverses(own, penalties)[0], is_held)
                start, hessian = (start, hessian) if np.isnan(at).any() else (at[0], own)
        return [found[c] for c in range(len(found))]

    def predictors(self, X: Floats | None = None, coefficients: Floats | None = None) -> Floats:
        columns = self.glm.columns if X is None else self.basis.columns(X)
        return self.glm.predictors(
            self.coefficients if coefficients is None else coefficients, columns
        )

    def df(self, candidate: int) -> float:
        """Return the smoother's trace at the optimum. With no penalty it is the rank."""
        (penalties,) = self._penalties(candidate, self.sample.w[None])
        inverse = self.optima[candidate].inverse
        return self.glm.trace(inverse, penalties) if penalties.any() else self.glm.size

    def without_folds(self, folds: Folds) -> Floats:
        glm, w = self.glm, self.sample.w
        predictors = np.full((len(self.optima), len(glm.y), len(folds.rows)), np.nan)

        def fill(task: tuple[int, Indices]) -> None:
            candidate, positions = task
            optimum, rows = self.optima[candidate], folds.rows[positions]
            weights, held_out = np.tile(w, (len(rows), 1)), glm.columns[:, rows].swapaxes(0, 1)
            np.put_along_axis(weights, rows, 0, axis=1)

            def hessians() -> Floats:
                means = glm.family.mean(optimum.coefficients.reshape(len(glm.y), -1) @ held_out)
                return optimum.hessian - glm.hessians(w[rows], means, held_out)

            refits = self._refit(candidate, weights, hessians, rows.shape[1])
            moved = refits.reshape(len(rows), len(glm.y), -1) @ held_out
            predictors[candidate][:, positions] = moved.swapaxes(0, 1)

        stacks = [
            same[some]
            for same in folds.equal_sized(len(folds.rows))
            for some in self._at_once(same)
        ]
        self._for_each(fill, stacks, len(folds))
        return predictors

    def resampled(self, counts: Indices) -> Floats:
        """Return coefficients of the shape (candidates, rows of ``counts``, coefficients)."""
        glm, refits = self.glm, np.full((len(self.optima), len(counts), self.glm.size), np.nan)

        def fill(task: tuple[int, slice]) -> None:
            candidate, some = task
            weights = counts[some] * self.sample.w

            def hessians() -> Floats:
                return glm.hessians(weights, glm.means(self.coefficients[[candidate]]))

            refits[candidate, some] = self._refit(candidate, weights, hessians, len(self.sample))

        self._for_each(fill, self._at_once(counts), len(counts))
        return refits

    def _at_once(self, problems: Indices) -> list[slice]:
        cells = max(self.glm.y.size, self.glm.size**2)
        return row_blocks(len(problems), cells // 2, FEWEST_PROBLEMS_AT_ONCE)

    def _for_each(
        self, fill: Callable[[tuple[int, Stack]], None], stacks: list[Stack], n_problems: int
    ) -> None:
        solved = np.flatnonzero(np.isfinite(self.coefficients).all(axis=1)).tolist()
        tasks = [(c, stack) for c in solved if c not in self.unwanted for stack in stacks]
        work = self.glm.y.size * len(self.glm.columns) * n_problems / len(stacks)
        for_each(fill, tasks, worthwhile=work > 4 * BLOCK_CELLS, fewest=2)

    def _refit(
        self, candidate: int, weights: Floats, hessians: Callable[[], Floats], rows_summed: int
    ) -> Floats:
        glm, optimum = self.glm, self.optima[candidate]
        penalties = self._penalties(candidate, weights)
        if glm.family is CLASSES:  # with fewer classes, scikit-learn solves another problem
            shares = weights @ np.vstack([glm.y, 1 - glm.y.sum(axis=0)]).T
            penalties[~shares.all(axis=1)] = np.nan
        with np.errstate(all="ignore"):
            if optimum.is_held and steps_per_hessian(glm, rows_summed) > EXTRA_STEPS:
                inverses = optimum.inverse[None]
            else:
                inverses = glm.inverses(hessians(), penalties)
        return minimise(glm, weights, penalties, optimum.coefficients, inverses, optimum.is_held)

    def _penalties(self, candidate: int, weights: Floats) -> Floats:
        first = int(self.penalty.intercept)
        penalties = np.zeros((len(weights), len(self.glm.columns)))
        if not (alpha := self.penalty.alphas[candidate]):
            return penalties
        totals = weights.sum(axis=1, keepdims=True)
        penalties[:, first:] = alpha * self.basis.per_unit * (totals if self.per_weight else 1)
        if self.penalty.rescales and self.has_shortcuts:
            means, squares = (weights @ each[first:].T / totals for each in self._powers)
            variances = squares - means**2
            penalties[:, first:] *= np.where(variances > SMALLEST_VARIANCE, variances, np.nan)
        return penalties

    @cached_property
    def _powers(self) -> tuple[Floats, Floats]:
        return self.glm.columns, np.square(self.glm.columns)
