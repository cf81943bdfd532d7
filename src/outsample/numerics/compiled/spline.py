"""The cubic smoothing spline as two information filters, one from each end.

What the knots on one side say of the curve f and its slope s at a point is the quadratic form

    (f + u s - m)^2 / v + b s^2 - 2 p s,

which is how a straight-line fit would summarise them: a level m with variance v at the offset
u, and information b on the slope. Every update of v and b adds positive terms, so nothing
cancels however close two knots are. Sixteen penalties run side by side in vector lanes.
"""

import numpy as np

from outsample.numerics.arrays import Floats
from outsample.numerics.compiled.jit import inlined, ordered_loop

# With fewer lanes the compiler unrolls their loops instead of vectorising them.
LANES = 16
V, U, M, B, P = (LANES * field for field in range(5))
STATE = 5 * LANES
DIFFUSE = 1e150
# The forward filter is kept at every such step and replayed, so that its states stay in cache.
STRIDE = 64


@inlined
def _advance(state: Floats, roughness: Floats, weight: float, y: float, gap: float) -> None:
    """Take in the observation at a knot, then move on by ``gap``, which may be negative."""
    for lane in range(LANES):
        v, u, m = state[V + lane], state[U + lane], state[M + lane]
        kept = 1 / (1 + weight * v)
        b = state[B + lane] + weight * kept * u * u
        p = state[P + lane] + weight * kept * u * (m - y)
        middle, noise = u * kept - gap / 2, roughness[lane] * abs(gap)
        faded = 1 / (1 + b * noise)
        pull = noise * middle * faded
        state[V + lane] = v * kept + noise * (gap * gap / 12) + pull * middle
        state[U + lane] = middle * faded - gap / 2
        state[M + lane] = y + kept * (m - y) - pull * p
        state[B + lane] = b * faded
        state[P + lane] = p * faded


@ordered_loop
def sweep(gaps: Floats, weights: Floats, y: Floats, roughness: Floats, out: Floats) -> Floats:
    """Return the weighted RSS and the number of knots less df, of shape (2, LANES).

    ``gaps`` has a 0 at each end, and ``roughness`` is 1 / penalty. Unless it is empty, ``out``
    of shape (3, lanes, knots) receives the mean and variance of f given all other knots, and
    the fitted slope.
    """
    n = len(y)
    n_strides = (n + STRIDE - 1) // STRIDE
    saved, replayed = np.empty((n_strides, STATE)), np.empty((STRIDE, STATE))
    left, right = np.zeros(STATE), np.zeros(STATE)
    left[V : V + LANES] = right[V : V + LANES] = DIFFUSE
    for i in range(n):
        if i % STRIDE == 0:
            for j in range(STATE):
                saved[i // STRIDE, j] = left[j]
        _advance(left, roughness, weights[i], y[i], gaps[i + 1])

    totals, joined = np.zeros(2 * LANES), np.empty(3 * LANES)
    for stride in range(n_strides - 1, -1, -1):
        first, stop = stride * STRIDE, min(n, (stride + 1) * STRIDE)
        for j in range(STATE):
            left[j] = saved[stride, j]
        for i in range(first, stop):
            for j in range(STATE):
                replayed[i - first, j] = left[j]
            _advance(left, roughness, weights[i], y[i], gaps[i + 1])
        for i in range(stop - 1, first - 1, -1):
            _join(replayed[i - first], right, weights[i], y[i], totals, joined)
            if out.shape[2]:
                for field in range(3):
                    for lane in range(out.shape[1]):
                        out[field, lane, i] = joined[field * LANES + lane]
            _advance(right, roughness, weights[i], y[i], -gaps[i])
    return totals.reshape(2, LANES)


@inlined
def _join(
    left: Floats, right: Floats, weight: float, y: float, totals: Floats, joined: Floats
) -> None:
    for lane in range(LANES):
        precision = 1 / (left[V + lane] + right[V + lane])
        on_left, on_right = right[V + lane] * precision, left[V + lane] * precision
        apart = left[U + lane] - right[U + lane]
        b = left[B + lane] + right[B + lane] + precision * apart * apart + 1 / DIFFUSE**1.5
        p = (
            left[P + lane]
            + right[P + lane]
            + precision * apart * (left[M + lane] - right[M + lane])
        )
        u = on_left * left[U + lane] + on_right * right[U + lane]
        m = on_left * left[M + lane] + on_right * right[M + lane]
        v, lever = left[V + lane] * on_left, u / b
        mean, variance = m - lever * p, v + lever * u
        slack = 1 / (1 + weight * variance)
        totals[lane] += weight * ((y - mean) * slack) ** 2
        totals[LANES + lane] += slack
        joined[lane], joined[LANES + lane] = mean, variance
        joined[2 * LANES + lane] = p / b - lever * weight * slack * (y - mean)
