"""How single rows leave a least-squares or ridge fit, whether they are in memory or streamed."""

import numpy as np

from outsample.findings import Finding
from outsample.numerics import deletion
from outsample.numerics.arrays import Floats, Mask, Sample
from outsample.numerics.linear import LinearFit, Shrinkage
from outsample.numerics.rescaled import delete_rows_rescaled
from outsample.routes.path import affordable


class RowDeletion:
    """``margin`` is the least ``1 - leverage`` at which the identities can be trusted."""

    def __init__(self, problem: Shrinkage, fit: LinearFit) -> None:
        self.problem, self.fit = problem, fit
        self.n_cut = int(np.count_nonzero(fit.gains[0] == 0))
        self.is_free = not problem.rescales and not self.n_cut
        self.margin = deletion.safe_margin(fit.spectrum.precision)
        if problem.cutoff and len(squares := fit.spectrum.squares):
            # Losing rows of leverage h shrinks a singular value by at most sqrt(1 - h), and
            # rescaling by as much again. Within this margin no fold can reach the cutoff.
            ratio = problem.cutoff * np.sqrt(squares.max() / squares.min())
            self.margin = max(self.margin, 2 * ratio if problem.standardise else ratio**2)

    def predict(self, sample: Sample) -> Floats | None:
        """Predict each of these rows from all the others, with NaN where it must be refitted."""
        if self.problem.rescales:
            return delete_rows_rescaled(self.fit, self.problem.alphas, sample, self.margin)
        return deletion.delete_rows(self.fit, sample, self.margin) if self.is_free else None

    def is_affordable(self, n_rows: int) -> bool:
        # Rescaling iterates, at the cost of about five fits for each penalty.
        p, size = len(self.fit.moments.spread), len(self.problem.alphas)
        return self.is_free or (not self.n_cut and affordable(5 * size, n_rows * p * (2 * p + 200)))

    def findings(self) -> list[Finding]:
        text = (
            f"LinearRegression ignores every direction of X below tol={self.problem.cutoff:g} "
            f"of the largest, and here that drops {self.n_cut} of {self.fit.gains.shape[1]}: "
            "the columns differ greatly in scale or are nearly dependent. The table shows "
            "what it really does. outsample.LeastSquares() keeps them all."
        )
        return [Finding("rank_cut", text)] if self.n_cut else []


def has_leverage_one(fit: LinearFit, sample: Sample) -> Mask:
    """Mark, for each candidate, the rows that its fit passes through whatever their response."""
    return np.asarray(1 - deletion.leverage(fit, sample) < max(1e-12, 10 * fit.spectrum.precision))
