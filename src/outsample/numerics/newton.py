"""Many weightings of a GLM solved together, by Newton steps that are matrix products.

A Hessian is formed again only where the old one has stopped giving fast convergence. In between,
BFGS updates correct it at next to no cost.
"""

from dataclasses import dataclass

import numpy as np

from outsample.numerics.arrays import Floats, Indices, Mask
from outsample.numerics.glm import Glm

TOLERANCE = 1e-10
# Under separation the steps never shrink. Much later they would vanish into rounding instead.
MOST_HESSIANS = 30
MOST_STEPS = 400
MOST_STEPS_PER_HESSIAN = 200
SLOW_CONTRACTION = 0.2
# A step that moves no linear predictor by more than this cannot overshoot.
SAFE_STEP = 0.5
# Steps by an old Hessian can understate the way left to go by its ratio to the penalty.
MOST_CURVATURE_PER_PENALTY = 1e5


def steps_per_hessian(glm: Glm, n_rows: int) -> float:
    """Return how many steps cost as much as a Hessian of so many rows, with its inverse."""
    per_step = glm.y.size * (4 * len(glm.columns) + 200) + 2 * glm.size**2
    return float((n_rows + 2 * glm.size) * glm.size**2 / per_step)


def is_held_by_penalty(hessian: Floats, penalties: Floats) -> bool:
    """Tell whether every weighting's Hessian is near enough to this one to step by it."""
    curvature = np.diag(hessian).reshape(-1, len(penalties))[:, penalties > 0]
    limits = MOST_CURVATURE_PER_PENALTY * penalties[penalties > 0]
    return bool(penalties.any() and (curvature <= limits).all())


@dataclass
class _Problems:
    """Those still unsolved. With its BFGS ``updates`` u and v, an inverse gains u v' + v u'."""

    places: Indices
    weights: Floats
    penalties: Floats
    coefficients: Floats
    gradients: Floats
    ceilings: Floats
    """The last values computed, which no later ones exceed."""
    inverses: Floats
    updates: Floats
    steps: Floats
    last_sizes: Floats
    ages: Indices
    n_hessians: Indices
    n_updates: int = 0

    def keep(self, going: Mask) -> None:
        for name, values in vars(self).items():
            if np.shape(values)[:1] == going.shape:
                setattr(self, name, values[going])

    def by_inverses(self, vectors: Floats) -> Floats:
        if len(self.inverses) == 1:
            return vectors @ self.inverses[0]
        return (self.inverses @ vectors[:, :, None])[:, :, 0]

    def advance(self, glm: Glm, is_long: Mask) -> None:
        """Take the steps, each long one halved until it lowers its objective."""
        moves, check = -self.steps, bool(is_long.any())
        at = self.coefficients + moves
        gradients, values = glm.evaluate(self.weights, self.penalties, at, check)
        limits = self.ceilings + 1e-13 * np.abs(self.ceilings)
        for _ in range(40 * check):
            if not len(worse := np.flatnonzero(is_long & ~(values <= limits))):
                break
            moves[worse] /= 2
            at[worse] = self.coefficients[worse] + moves[worse]
            gradients[worse], values[worse] = glm.evaluate(
                self.weights[worse], self.penalties[worse], at[worse], check
            )
        self._update(moves, gradients)
        self.coefficients, self.gradients = at, gradients
        self.ceilings = values if check else self.ceilings
        self.ages += 1

    def _update(self, moves: Floats, gradients: Floats) -> None:
        """Make each inverse take the gradient's change to the move, and find the next steps."""
        used = 2 * self.n_updates
        steps = self.by_inverses(gradients) + _applied(self.updates[:, :used], gradients)
        changes, expected = gradients - self.gradients, steps - self.steps
        curvature = _dots(moves, changes)
        share = np.where(curvature > 0, 1 / curvature, 0)
        partners = share * (moves * (1 + share * _dots(changes, expected)) / 2 - expected)
        update = np.stack([moves, partners], axis=1)
        self.steps = steps + _applied(update, gradients)
        if used == self.updates.shape[1]:
            self.updates = np.concatenate([self.updates, self.updates, update], axis=1)
        self.updates[:, used : used + 2], self.n_updates = update, self.n_updates + 1

    def renew(self, glm: Glm, some: Indices) -> None:
        hessians = glm.hessians(self.weights[some], glm.means(self.coefficients[some]))
        self.inverses[some] = inverses = glm.inverses(hessians, self.penalties[some])
        self.steps[some] = np.einsum("bij,bj->bi", inverses, self.gradients[some])
        self.updates[some], self.ages[some] = 0, 0
        self.n_hessians[some] += 1


def _dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("bi,bi->b", first, second)[:, None])


def _applied(updates: Floats, vectors: Floats) -> Floats:
    along = (updates @ vectors[:, :, None]).reshape(len(vectors), -1, 2)
    return (along[:, :, ::-1].reshape(len(vectors), 1, -1) @ updates)[:, 0]


def minimise(
    glm: Glm, weights: Floats, penalties: Floats, start: Floats, inverses: Floats, is_held: bool
) -> Floats:
    """Return each weighting's optimum, with NaN where there is no unique one.

    ``inverses`` are those of the penalised Hessians at ``start``. If the problems are held by
    their penalty, as `is_held_by_penalty` tells, a nearby one will do, and one may serve them all.
    """
    n_problems, n_rows = weights.shape
    patience = is_held * min(steps_per_hessian(glm, n_rows), MOST_STEPS_PER_HESSIAN)
    solutions = np.full((n_problems, glm.size), np.nan)
    with np.errstate(all="ignore"):
        gradients, values = glm.evaluate(weights, penalties, start[None], with_values=True)
        left = _Problems(
            np.arange(n_problems),
            weights,
            penalties,
            coefficients=np.tile(start, (n_problems, 1)),
            gradients=gradients,
            ceilings=values,
            inverses=inverses.copy(),
            updates=np.empty((n_problems, 0, glm.size)),
            steps=gradients,
            last_sizes=np.full(n_problems, np.inf),
            ages=np.zeros(n_problems, dtype=np.intp),
            n_hessians=np.zeros(n_problems, dtype=np.intp),
        )
        left.steps = left.by_inverses(gradients)
        for _ in range(MOST_STEPS):
            sizes = glm.reach * np.linalg.norm(left.steps, axis=1)
            is_slow = sizes > np.maximum(SLOW_CONTRACTION * left.last_sizes, TOLERANCE)
            if len(slow := np.flatnonzero(is_slow & (left.ages > patience))):
                if len(left.inverses) < len(sizes):
                    left.inverses = np.repeat(left.inverses, len(sizes), axis=0)
                left.renew(glm, slow)
                sizes = glm.reach * np.linalg.norm(left.steps, axis=1)
            contraction = np.where(np.isfinite(left.last_sizes), sizes / left.last_sizes, 1)
            ahead = sizes * np.minimum(10 * contraction, 1)
            done = ahead <= TOLERANCE * (1 + np.abs(left.coefficients).max(axis=1))
            solutions[left.places[done]] = (left.coefficients - left.steps)[done]
            going = ~done & np.isfinite(sizes) & (left.n_hessians < MOST_HESSIANS)
            if not going.any():
                break
            left.last_sizes = sizes
            if not going.all():
                left.keep(going)
            left.advance(glm, left.last_sizes > SAFE_STEP)
    return solutions
