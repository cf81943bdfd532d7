"""Generalised linear models with canonical links, solved for many weightings of the rows at once.

A fold, a left-out row and a bootstrap resample are each a row of weights. All start from the
fit to all rows and take Newton steps together, as matrix products. A Hessian is formed again
only where the old one has stopped giving fast convergence.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from outsample.numerics.arrays import Floats, Indices

TOLERANCE = 1e-10
# Under separation the steps never shrink. Much later they would vanish into rounding instead.
MOST_HESSIANS = 30
MOST_STEPS = 100
SLOW_CONTRACTION = 0.2
# A step that moves no linear predictor by more than this cannot overshoot.
SAFE_STEP = 0.5
SINGULAR = 1e-11


@dataclass(frozen=True)
class Family:
    """``mean`` and ``cumulant`` take the linear predictor, ``variance`` and ``link`` the mean."""

    mean: Callable[[Floats], Floats]
    variance: Callable[[Floats], Floats]
    cumulant: Callable[[Floats], Floats]
    link: Callable[[float], float]


def logistic(predictor: Floats) -> Floats:
    """Like `scipy.special.expit`, but on NumPy's vectorised exponential."""
    mean = np.negative(predictor)
    with np.errstate(over="ignore"):
        np.exp(mean, out=mean)
    mean += 1
    return np.reciprocal(mean, out=mean)


BERNOULLI = Family(
    logistic, lambda m: m * (1 - m), lambda t: np.logaddexp(0, t), lambda m: np.log(m / (1 - m))
)
POISSON = Family(np.exp, lambda m: m, np.exp, np.log)


@dataclass(frozen=True)
class Glm:
    """The rows of a problem. The columns of ``design`` should be of order 1."""

    design: Floats
    y: Floats
    family: Family

    def hessians(self, weights: Floats, coefficients: Floats) -> Floats:
        """Return the loss's Hessian for each row of weights and coefficients."""
        Z = self.design
        roots = np.sqrt(weights * self.family.variance(self.family.mean(coefficients @ Z.T)))
        if Z.size > 20_000:
            return np.array([(scaled := Z * root[:, None]).T @ scaled for root in roots])
        return (Z.T * np.square(roots)[:, None, :]) @ Z

    def solve(
        self, weights: Floats, penalties: Floats, start: Floats, hessians: Floats | None = None
    ) -> Floats:
        """Minimise ``weights @ loss + penalties @ coefficients**2 / 2`` for each row of both.

        Returns the shape (problems, columns), with NaN where there is no unique optimum.
        """
        Z, reach = self.design, np.sqrt(np.einsum("ij,ij->i", self.design, self.design).max())
        solutions = np.full(penalties.shape, np.nan)
        active, coefficients = (
            np.arange(len(weights)),
            np.array(np.broadcast_to(start, penalties.shape)),
        )
        with np.errstate(all="ignore"):
            inverses = _inverses(
                self.hessians(weights, coefficients) if hessians is None else hessians, penalties
            )
            last, n_hessians = np.full(len(weights), np.inf), np.zeros(len(weights), dtype=int)
            for number in range(MOST_STEPS):
                residuals = self.family.mean((coefficients if number else start[None]) @ Z.T)
                residuals -= self.y
                residuals = np.multiply(residuals, weights, out=residuals if number else None)
                gradients = residuals @ Z + penalties * coefficients
                steps = np.einsum("bij,bj->bi", inverses, gradients)
                sizes = reach * np.linalg.norm(steps, axis=1)
                if len(
                    slow := np.flatnonzero((sizes > SLOW_CONTRACTION * last) & (sizes > TOLERANCE))
                ):
                    fresh = self.hessians(weights[slow], coefficients[slow])
                    inverses[slow] = _inverses(fresh, penalties[slow])
                    steps[slow] = np.einsum("bij,bj->bi", inverses[slow], gradients[slow])
                    sizes[slow] = reach * np.linalg.norm(steps[slow], axis=1)
                    n_hessians[slow] += 1
                if len(long := np.flatnonzero(sizes > SAFE_STEP)):
                    self._shorten(steps, long, coefficients, weights, penalties)
                coefficients -= steps

                ahead = sizes * np.where(np.isfinite(last), np.minimum(10 * sizes / last, 1), 1)
                done = ahead <= TOLERANCE * (1 + np.abs(coefficients).max(axis=1))
                solutions[active[done]] = coefficients[done]
                going, last = ~done & np.isfinite(sizes) & (n_hessians < MOST_HESSIANS), sizes
                if not going.any():
                    break
                if not going.all():
                    state = (active, coefficients, weights, penalties, inverses, last, n_hessians)
                    active, coefficients, weights, penalties, inverses, last, n_hessians = (
                        each[going] for each in state
                    )
        return solutions

    def _shorten(
        self, steps: Floats, long: Indices, coefficients: Floats, weights: Floats, penalties: Floats
    ) -> None:
        """Halve each long step until it lowers its objective."""

        def objective(which: Indices, at: Floats) -> Floats:
            predictors = at @ self.design.T
            losses = np.where(
                weights[which] > 0, self.family.cumulant(predictors) - self.y * predictors, 0
            )
            return (
                np.einsum("bi,bi->b", weights[which], losses)
                + (penalties[which] * at**2).sum(axis=1) / 2
            )

        long = long[np.abs(steps[long] @ self.design.T).max(axis=1) > SAFE_STEP]
        before = objective(long, coefficients[long])
        for _ in range(40):
            is_worse = ~(
                objective(long, coefficients[long] - steps[long]) <= before + 1e-13 * np.abs(before)
            )
            long, before = long[is_worse], before[is_worse]
            if not len(long):
                return
            steps[long] /= 2


def _inverses(hessians: Floats, penalties: Floats) -> Floats:
    """Invert each penalised Hessian, giving NaN for one that is singular to working precision."""
    diagonal = np.arange(hessians.shape[1])
    scale = hessians[:, diagonal, diagonal].max(axis=1)
    usable = np.isfinite(scale) & (scale > 0)
    systems = np.where(usable[:, None, None], hessians, np.eye(len(diagonal)))
    systems[:, diagonal, diagonal] += (
        penalties + 1e-3 * SINGULAR * np.where(usable, scale, 0)[:, None]
    )
    inverses = np.linalg.inv(systems)
    inverses[
        ~(usable & (np.abs(inverses[:, diagonal, diagonal]).max(axis=1) * scale < 1 / SINGULAR))
    ] = np.nan
    return inverses
