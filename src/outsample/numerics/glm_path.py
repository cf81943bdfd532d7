"""A generalised linear model along an L2 penalty path, with its folds and resamples."""

from dataclasses import dataclass

import numpy as np

from outsample.numerics.arrays import Floats, Folds, Indices, Sample
from outsample.numerics.blocks import BLOCK_CELLS, for_each
from outsample.numerics.glm import Family, Glm
from outsample.numerics.linear import Shrinkage
from outsample.numerics.spectrum import varying_columns

FEWEST_FOLDS_AT_ONCE = 5
SMALLEST_VARIANCE = 1e-6


@dataclass(frozen=True)
class Penalty:
    """``alphas[c] * |slopes|^2 / 2`` is added to the summed loss or, with ``per_weight``, its mean.

    The alphas are all 0 or all positive. With ``standardise``, the slopes are those of columns
    scaled to variance 1 on whichever rows are fitted.
    """

    alphas: Floats
    intercept: bool = True
    standardise: bool = False
    per_weight: bool = False


class GlmFit:
    """Linear predictors have the shape (candidates, rows); NaN where there is no optimum."""

    def __init__(self, sample: Sample, family: Family, penalty: Penalty) -> None:
        self.sample, self.penalty = sample, penalty
        self.rescales = penalty.standardise and bool(penalty.alphas.any())
        self._choose_basis()
        self.glm = Glm(self.design(sample.X), sample.y, family)

        weights, width = sample.w[None], self.glm.design.shape[1]
        start = np.zeros(width)
        with np.errstate(divide="ignore"):
            start[: penalty.intercept] = family.link(sample.y @ sample.w / sample.w.sum())
        self.coefficients = np.empty((len(penalty.alphas), width))
        for c in np.argsort(-penalty.alphas):
            (self.coefficients[c],) = self.glm.solve(weights, self._penalties(c, weights), start)
            start = start if np.isnan(self.coefficients[c]).any() else self.coefficients[c]

    def _choose_basis(self) -> None:
        """Find columns of order 1 in which the penalty is diagonal."""
        sample, penalty = self.sample, self.penalty
        total, least = sample.w.sum(), penalty.alphas.min()
        least *= total if penalty.per_weight else 1
        self.axes = Shrinkage(
            np.array([least]), penalty.intercept, penalty.standardise or not least
        ).fit(sample)
        # A scaler in each fold changes each column's penalty, so then the columns must stay apart.
        self.has_shortcuts = not self.rescales or len(sample) > sample.X.shape[1]
        if self.rescales and self.has_shortcuts:
            live = varying_columns(self.axes.moments)
            self.directions = np.eye(len(live))[:, live] / self.axes.moments.spread[live]
            self.per_unit = np.ones(live.sum())
        else:
            self.per_unit = total / (self.axes.spectrum.squares + least)
            self.directions = self.axes.spectrum.directions * np.sqrt(self.per_unit)

    def design(self, X: Floats) -> Floats:
        scores = self.axes.centre(X) @ self.directions
        return np.column_stack([np.ones(len(X)), scores]) if self.penalty.intercept else scores

    def predictors(self, X: Floats | None = None) -> Floats:
        return self.coefficients @ (self.glm.design if X is None else self.design(X)).T

    def df(self) -> Floats:
        """Return the trace of the smoother at the optimum: the rank, if there is no penalty."""
        df, weights = np.full(len(self.coefficients), np.nan), self.sample.w[None]
        for c in np.flatnonzero(np.isfinite(self.coefficients.sum(axis=1))).tolist():
            (penalties,) = self._penalties(c, weights)
            df[c] = len(penalties)
            if penalties.any():
                (hessian,) = self.glm.hessians(weights, self.coefficients[[c]])
                df[c] -= np.diag(np.linalg.inv(hessian + np.diag(penalties))) @ penalties
        return df

    def without_folds(self, folds: Folds) -> Floats:
        glm, w = self.glm, self.sample.w
        predictors = np.full((len(self.coefficients), len(folds.rows)), np.nan)
        solved = np.flatnonzero(np.isfinite(self.coefficients.sum(axis=1)))
        curvatures = w * glm.family.variance(glm.family.mean(self.predictors()[solved]))
        totals = glm.hessians(np.tile(w, (len(solved), 1)), self.coefficients[solved])

        def fill(positions: Indices) -> None:
            rows = folds.rows[positions]
            weights, held_out = np.tile(w, (len(rows), 1)), glm.design[rows]
            np.put_along_axis(weights, rows, 0, axis=1)
            for c, curvature, total in zip(solved.tolist(), curvatures, totals, strict=True):
                hessians = (
                    total - (held_out.transpose(0, 2, 1) * curvature[rows][:, None]) @ held_out
                )
                refits = glm.solve(
                    weights, self._penalties(c, weights), self.coefficients[c], hessians
                )
                predictors[c, positions] = np.einsum("fmj,fj->fm", held_out, refits)

        n, width = glm.design.shape
        at_once = max(BLOCK_CELLS // max(n, width * width), FEWEST_FOLDS_AT_ONCE)
        stacks = [
            same[first : first + at_once]
            for same in folds.equal_sized(len(folds.rows))
            for first in range(0, len(same), at_once)
        ]
        for_each(fill, stacks, worthwhile=n * len(folds) > BLOCK_CELLS, fewest=2)
        return predictors

    def resampled(self, counts: Indices) -> Floats:
        """Return coefficients of the shape (candidates, rows of ``counts``, columns)."""
        weights, starts = counts * self.sample.w, enumerate(self.coefficients)
        return np.array(
            [self.glm.solve(weights, self._penalties(c, weights), b) for c, b in starts]
        )

    def _penalties(self, candidate: int, weights: Floats) -> Floats:
        intercept = int(self.penalty.intercept)
        penalties = np.zeros((len(weights), intercept + len(self.per_unit)))
        if not (alpha := self.penalty.alphas[candidate]):
            return penalties
        totals = weights.sum(axis=1, keepdims=True)
        penalties[:, intercept:] = (
            alpha * self.per_unit * (totals if self.penalty.per_weight else 1)
        )
        if self.rescales and self.has_shortcuts:
            columns = self.glm.design[:, intercept:]
            variances = weights @ columns**2 / totals - (weights @ columns / totals) ** 2
            penalties[:, intercept:] *= np.where(variances > SMALLEST_VARIANCE, variances, np.nan)
        return penalties


def penalised_trace(sample: Sample, curvature: Floats, alpha: float, intercept: bool) -> float:
    """Return the df of an L2 fit; ``curvature`` has the shape (rows, outputs, outputs)."""
    n, n_outputs, _ = curvature.shape
    Z = np.column_stack([np.ones(n), sample.X - sample.X.mean(axis=0)]) if intercept else sample.X
    blocks = [
        [(Z.T * (sample.w * each)) @ Z for each in row] for row in curvature.transpose(1, 2, 0)
    ]
    hessian = np.block(blocks)
    penalties = np.tile(alpha * (np.arange(Z.shape[1]) >= intercept), n_outputs)
    # Several intercepts can all move together without effect, so the last is held still.
    free = np.arange(len(hessian)) != (
        len(hessian) - Z.shape[1] if intercept and n_outputs > 1 else -1
    )
    system = (hessian + np.diag(penalties))[np.ix_(free, free)]
    return float(free.sum() - np.diag(np.linalg.inv(system)) @ penalties[free])
