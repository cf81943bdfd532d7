"""Local polynomial fits, one query at a time, over only the rows within the kernel's reach.

Rows are sorted into strips along the first column and by the last column within a strip, so a
query's window is a few contiguous runs, found by bisection and worked through in vector lanes.
"""

import math

import numpy as np

from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.compiled.jit import inlined, loop

GAUSSIAN, EPANECHNIKOV, TRICUBE = 0, 1, 2
# In squared bandwidths past the nearest row. A Gaussian weight there is e^-50 of the largest.
GAUSSIAN_REACH = 100.0
# Distances this close count as equal, so that rounding decides no tie and no window's edge.
TIE = 1e-9
DEPENDENT = 1e-10
SERIES = tuple(1 / math.factorial(power) for power in range(11, -1, -1))


@inlined
def _exp(x: float) -> float:
    """Return e^x to 13 digits for x from -50 to 0. Unlike the library's, it vectorises."""
    small = x / 256
    s = SERIES
    value = (((s[0] * small + s[1]) * small + s[2]) * small + s[3]) * small + s[4]
    value = (((value * small + s[5]) * small + s[6]) * small + s[7]) * small + s[8]
    value = ((value * small + s[9]) * small + s[10]) * small + s[11]
    for _ in range(8):
        value *= value
    return value


@loop
def _gather(
    table: Floats, strips: Floats, bandwidth: Floats, query: Floats, radius: float, window: Floats
) -> int:
    """Copy into ``window`` the columns of ``table`` near the query, with offsets in bandwidths."""
    p, count = len(query), 0
    low, high, reach = 0.0, 0.0, radius * bandwidth[p - 1]
    if p > 1:
        low, high = query[0] / bandwidth[0] - radius - 1, query[0] / bandwidth[0] + radius
    first = np.searchsorted(strips, low)
    while first < len(strips) and strips[first] <= high:
        stop = np.searchsorted(strips, strips[first], side="right")
        start = first + np.searchsorted(table[p - 1, first:stop], query[p - 1] - reach)
        end = first + np.searchsorted(table[p - 1, first:stop], query[p - 1] + reach, side="right")
        for field in range(len(table)):
            source, target = table[field, start:end], window[field, count : count + end - start]
            origin, scale = (query[field], 1 / bandwidth[field]) if field < p else (0.0, 1.0)
            for j in range(len(source)):
                target[j] = (source[j] - origin) * scale
        count, first = count + end - start, stop
    return count


@loop
def _distances(window: Floats, p: int, label: float, squares: Floats) -> int:
    """Fill in the squared distances, infinite for rows under ``label``; return the nearest."""
    labels = window[p + 2]
    for j in range(len(squares)):
        squares[j] = np.inf if labels[j] == label else 0.0
    for field in range(p):
        offsets = window[field]
        for j in range(len(squares)):
            squares[j] += offsets[j] * offsets[j]
    # Positive floats order as their bits do, and a minimum of integers vectorises.
    bits, least = squares.view(np.int64), np.iinfo(np.int64).max
    for j in range(len(bits)):
        least = min(least, bits[j])
    nearest = 0
    for j in range(len(bits)):
        nearest = max(nearest, j if bits[j] == least else 0)
    return nearest


@loop
def _weigh(squares: Floats, least: float, kernel: int, own: Floats, weights: Floats) -> bool:
    """Fill in the weights. An empty window takes the nearest rows instead, and returns False."""
    if kernel == GAUSSIAN:
        for j in range(len(squares)):
            beyond = squares[j] - least
            weight = own[j] * _exp(-0.5 * min(beyond, GAUSSIAN_REACH))
            weights[j] = weight if beyond < GAUSSIAN_REACH else 0.0
    elif least >= 1 - TIE:
        for j in range(len(squares)):
            weights[j] = own[j] if squares[j] <= least * (1 + TIE) else 0.0
        return False
    else:
        for j in range(len(squares)):
            square = min(squares[j], 1.0)
            height = 1 - square if kernel == EPANECHNIKOV else (1 - square * np.sqrt(square)) ** 3
            weights[j] = own[j] * height if square < 1 - TIE else 0.0
    return True


@loop
def _fill_basis(
    window: Floats, count: int, centre: int, pairs: Indices, basis: Floats, at: Floats
) -> None:
    """Expand about the nearest row, which keeps the moments accurate when one weight dominates."""
    p = len(at) - 1 - len(pairs)
    for field in range(p):
        offsets, term, origin = window[field], basis[1 + field], window[field, centre]
        at[1 + field] = -origin
        for j in range(count):
            term[j] = offsets[j] - origin
    for index in range(len(pairs)):
        a, b = 1 + pairs[index, 0], 1 + pairs[index, 1]
        first, second, term = basis[a], basis[b], basis[1 + p + index]
        at[1 + p + index] = at[a] * at[b]
        for j in range(count):
            term[j] = first[j] * second[j]


@loop
def _solve(basis: Floats, weights: Floats, at: Floats, lower: Floats, solution: Floats) -> None:
    """Solve the normal equations against ``at``, leaving out terms that the rows cannot fix."""
    n_terms = len(solution)
    for a in range(n_terms):
        for b in range(a + 1):
            first, second, total = basis[a], basis[b], 0.0
            for j in range(len(weights)):
                total += weights[j] * first[j] * second[j]
            rest = total
            for c in range(b):
                rest -= lower[a, c] * lower[b, c]
            if b < a:
                lower[a, b] = rest / lower[b, b]
            else:
                lower[a, a] = np.sqrt(rest) if rest > DEPENDENT * total else np.inf
        solution[a] = at[a]
        for c in range(a):
            solution[a] -= lower[a, c] * solution[c]
        solution[a] /= lower[a, a]
    for a in range(n_terms - 1, -1, -1):
        for c in range(a + 1, n_terms):
            solution[a] -= lower[c, a] * solution[c]
        solution[a] /= lower[a, a]


@loop
def smooth(
    table: Floats,
    strips: Floats,
    bandwidth: Floats,
    shape: tuple[int, int],
    queries: Floats,
    labels: Floats,
    matrix: Floats,
) -> Floats:
    """Return each query's prediction, and the pull that a row of weight 1 at it would have.

    ``table`` has the columns of X, then y, the weights, the labels and, if ``matrix`` is to
    receive the smoother's rows, the rows' numbers. ``shape`` is the kernel and the degree. A
    query ignores the rows that share its label.
    """
    kernel, degree = shape
    p, n = queries.shape[1], table.shape[1]
    pairs = np.array([(a, b) for a in range(p) for b in range(a + 1)])
    pairs = pairs if degree == 2 else pairs[:0]
    n_terms = 1 + (p + len(pairs)) * (degree > 0)
    window, basis = np.empty((len(table), n)), np.ones((n_terms, n))
    squares, weights, at = np.empty(n), np.empty(n), np.ones(n_terms)
    lower, solution = np.empty((n_terms, n_terms)), np.empty(n_terms)
    results = np.full((2, len(queries)), np.nan)
    for i in range(len(queries)):
        radius = 11.0 if kernel == GAUSSIAN else 1.0
        while True:
            count = _gather(table, strips, bandwidth, queries[i], radius, window)
            nearest = _distances(window, p, labels[i], squares[:count])
            least = squares[nearest] if count else np.inf
            needed = least + GAUSSIAN_REACH if kernel == GAUSSIAN else least * (1 + TIE)
            if needed <= radius * radius or count == n or radius == np.inf:
                break
            radius = min(4 * radius, 1.001 * np.sqrt(needed))
        if least == np.inf:
            continue
        has_rows = _weigh(squares[:count], least, kernel, window[p + 1], weights)
        used = n_terms if has_rows else 1
        if used > 1:
            _fill_basis(window, count, nearest, pairs, basis, at)
        _solve(basis, weights[:count], at, lower, solution[:used])
        y, prediction = window[p], 0.0
        for a in range(used):
            term, total = basis[a], 0.0
            for j in range(count):
                total += weights[j] * term[j] * y[j]
            prediction += solution[a] * total
            for j in range(count if len(matrix) else 0):
                matrix[i, int(window[p + 3, j])] += solution[a] * weights[j] * term[j]
        results[0, i], results[1, i] = prediction, solution[0]
    return results
