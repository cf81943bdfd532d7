"""The elastic net's exact optimum along a path, by an active-set method.

With the signs of the nonzero coefficients fixed, the optimum solves a linear system. Columns
enter while they break the optimality conditions and leave where their sign would change. The
system's Cholesky factor follows each change, so a step costs the square of the active count.
"""

import numpy as np

from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.compiled.jit import loop

# Both are in units in which the columns and the response have variance 1.
OPTIMAL = 1e-12
DEPENDENT = 1e-11
CLEARLY_INDEPENDENT = 1e-2
# A gradient costs more as the active set grows, so more columns then enter on each.
ACTIVE_PER_ENTRY = 8


@loop
def _forward(lower: Floats, vector: Floats) -> None:
    for i in range(len(vector)):
        row, total = lower[i], 0.0
        for j in range(i):
            total += row[j] * vector[j]
        vector[i] = (vector[i] - total) / row[i]


@loop
def _backward(lower: Floats, vector: Floats) -> None:
    for i in range(len(vector) - 1, -1, -1):
        row, value = lower[i], vector[i] / lower[i, i]
        for j in range(i):
            vector[j] -= value * row[j]
        vector[i] = value


@loop
def _extend(lower: Floats, products: Floats, active: Indices, count: int, ridge: float) -> bool:
    """Add the factor's row for ``active[count]``; return False if the others already span it."""
    row = lower[count, :count]
    for i in range(count):
        row[i] = products[active[i]]
    _forward(lower, row)
    rest = products[active[count]] + ridge
    for i in range(count):
        rest -= row[i] * row[i]
    lower[count, count] = np.sqrt(max(rest, 0.0))
    return bool(rest > DEPENDENT)


@loop
def _remove(lower: Floats, active: Indices, count: int, gone: int) -> None:
    """Take one of ``count`` columns out of the factor, and rotate it back to a triangle."""
    for i in range(gone, count - 1):
        active[i] = active[i + 1]
        for j in range(i + 2):
            lower[i, j] = lower[i + 1, j]
    for i in range(gone, count - 1):
        length = np.hypot(lower[i, i], lower[i, i + 1])
        cos, sin = lower[i, i] / length, lower[i, i + 1] / length
        for r in range(i, count - 1):
            a, b = lower[r, i], lower[r, i + 1]
            lower[r, i], lower[r, i + 1] = cos * a + sin * b, cos * b - sin * a


@loop
def _step(slopes: Floats, signs: Floats, active: Indices, move: Floats, longest: float) -> int:
    """Move until a slope reaches 0 and return its place, or go the ``longest`` way: -1."""
    length, blocking = longest, -1
    for i in range(len(move)):
        if move[i] * signs[active[i]] < 0 and -slopes[active[i]] / move[i] < length:
            length, blocking = -slopes[active[i]] / move[i], i
    for i in range(len(move)):
        slopes[active[i]] += length * move[i]
    if blocking >= 0:
        slopes[active[blocking]] = signs[active[blocking]] = 0.0
    return blocking


@loop
def _enter(
    lower: Floats,
    products: Floats,
    active: Indices,
    count: int,
    ridge: float,
    slopes: Floats,
    signs: Floats,
) -> int:
    """Make ``active[count]`` active, and return the new count: 0 if that cannot be done."""
    entering = active[count]
    for size in range(count, -1, -1):
        active[size] = entering
        if _extend(lower, products, active, size, ridge):
            return size + 1
        # Trading it for the columns that span it keeps the fit and lowers the penalty.
        move = np.append(-signs[entering] * lower[size, :size], signs[entering])
        _backward(lower, move[:size])
        gone = _step(slopes, signs, active, move, np.inf)
        if gone < 0:
            break
        _remove(lower, active, size, gone)
    return 0


@loop
def path(
    matrix: Floats, is_gram: bool, target: Floats, l1: Floats, l2: Floats, most: int
) -> Floats:
    """Minimise ``b'Gb / 2 - target'b + l1[c]'|b| + l2[c]'b^2 / 2`` for each row c in turn.

    G is ``matrix``, or else ``matrix @ matrix.T``, of which only the needed rows are formed.
    From where over ``most`` columns would be active, or no optimum is reached, rows are NaN.
    """
    p = len(target)
    solutions = np.full(l1.shape, np.nan)
    products = matrix if is_gram else np.empty((min(p, 4 * most), p))
    slot = np.arange(p) if is_gram else np.full(p, -1)
    lower, active = np.empty((most + 1, most + 1)), np.empty(most + 1, np.int64)
    slopes, signs, work, gradient = np.zeros(p), np.zeros(p), np.empty(most + 1), np.empty(p)
    count = n_slots = 0
    for c in range(len(l1)):
        for i in range(count if l2[c].any() else 0):
            if not _extend(lower, products[slot[active[i]]], active, i, l2[c, active[i]]):
                return solutions
        for _ in range(20 * most + 100):
            move = work[:count]
            for i in range(count):
                move[i] = target[active[i]] - l1[c, active[i]] * signs[active[i]]
            _forward(lower, move)
            _backward(lower, move)
            for i in range(count):
                move[i] -= slopes[active[i]]
            gone = _step(slopes, signs, active, move, 1.0)
            if gone >= 0:
                _remove(lower, active, count, gone)
                count -= 1
                continue

            entering = _violating(products, slot, active[:count], slopes, target, l1[c], gradient)
            if not len(entering):
                solutions[c] = slopes
                break
            entering = entering[: 1 + count // ACTIVE_PER_ENTRY]
            fresh = entering[slot[entering] < 0]
            if n_slots + len(fresh) > len(products):
                return solutions
            if len(fresh):
                products[n_slots : n_slots + len(fresh)] = matrix[fresh] @ matrix.T
                slot[fresh] = n_slots + np.arange(len(fresh))
                n_slots += len(fresh)
            first = entering[0]
            active[count], signs[first] = first, np.sign(gradient[first])
            count = _enter(lower, products[slot[first]], active, count, l2[c, first], slopes, signs)
            if not 0 < count <= most:
                return solutions
            # Any of the others whose slope would take the wrong sign leaves again at once.
            for column in entering[1 : 1 + most - count]:
                active[count] = column
                _extend(lower, products[slot[column]], active, count, l2[c, column])
                if lower[count, count] > CLEARLY_INDEPENDENT:
                    signs[column] = np.sign(gradient[column])
                    count += 1
        else:
            return solutions
    return solutions


@loop
def _violating(
    products: Floats,
    slot: Indices,
    active: Indices,
    slopes: Floats,
    target: Floats,
    l1: Floats,
    gradient: Floats,
) -> Indices:
    """Return the columns that break the optimality conditions, the worst first."""
    for j in range(len(target)):
        gradient[j] = target[j]
    for column in active:
        row, slope = products[slot[column]], slopes[column]
        for j in range(len(target)):
            gradient[j] -= slope * row[j]
    for column in active:
        gradient[column] = 0.0
    excess = np.abs(gradient) - l1
    columns = np.flatnonzero(excess > OPTIMAL * (1 + np.abs(slopes).sum()))
    return columns[np.argsort(-excess[columns], kind="mergesort")]
