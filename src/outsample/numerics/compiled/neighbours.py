"""Averages over the nearest k, for every k at once, from lists of neighbours."""

import numpy as np

from outsample.numerics.arrays import Floats, Indices, Mask
from outsample.numerics.compiled.jit import inlined, loop

WITH_TIES, EXACTLY_K, BY_DISTANCE = 0, 1, 2
# Distances this close count as equal, so that rounding decides no tie.
TIE = 1e-9
RUN = 32


@loop
def keep_nearest(
    products: Floats, halves: Floats, first: int, scores: Floats, points: Indices
) -> None:
    """Offer the points from ``first`` on to each query's heap, whose root is its farthest.

    Half a point's squared length, less its product with the query, ranks as its distance does.
    """
    for query in range(len(products)):
        heap, kept = scores[query], points[query]
        for start in range(0, products.shape[1], RUN):
            run, own = products[query, start : start + RUN], halves[first + start :]
            bound, n_nearer = heap[0], 0
            for j in range(len(run)):  # this vectorises, and as a rule finds none
                n_nearer += own[j] - run[j] < bound
            for j in range(len(run) if n_nearer else 0):
                if own[j] - run[j] < heap[0]:
                    _replace_root(heap, kept, own[j] - run[j], first + start + j)


@inlined
def _replace_root(heap: Floats, kept: Indices, score: float, point: int) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        if child + 1 < len(heap) and heap[child + 1] > heap[child]:
            child += 1
        if heap[child] <= score:
            break
        heap[place], kept[place], place = heap[child], kept[child], child
    heap[place], kept[place] = score, point


@loop
def _average(
    points: Indices, distances: Floats, totals: Floats, ks: Indices, rule: int, out: Floats
) -> tuple[bool, bool]:
    """Fill ``out[c]`` with the sums over the ``ks[c]`` nearest; the last column sums the weights.

    Returns whether the list reached far enough, and whether a tie had to be broken.
    """
    n_outputs, broke_tie = totals.shape[1], False
    count, place, radius = 0.0, 0, 0.0
    for c in range(len(ks)):
        for output in range(n_outputs):
            out[c, output] = out[c - 1, output] if c else 0.0
        while place < len(points):
            point, distance = points[place], distances[place]
            if totals[point, n_outputs - 1] > 0:
                if count >= ks[c] and (rule != WITH_TIES or distance > radius * (1 + TIE)):
                    broke_tie |= distance <= radius * (1 + TIE)
                    break
                weight = 1.0
                if rule == BY_DISTANCE:  # rows at distance 0 outweigh all others
                    weight = 1 / max(distance, 1e-150)
                for output in range(n_outputs):
                    out[c, output] += weight * totals[point, output]
                radius = distance if count < ks[c] else radius
                count += totals[point, n_outputs - 1]
            place += 1
        if place == len(points) and len(points) < len(totals):
            return False, False
        if count < ks[c]:
            out[c:] = np.nan
            break
    return True, broke_tie


@loop
def averages(
    lists: tuple[Indices, Floats, Indices],
    totals: Floats,
    removed: tuple[Indices, Indices, Indices, Floats],
    ks: Indices,
    rule: int,
) -> tuple[Floats, Mask, Mask]:
    """Return the sums, of shape (queries, ks, outputs), and which queries are done, and tied.

    ``lists`` holds the points and distances of neighbour lists, and each query's list. ``totals``
    holds each point's summed responses and, last, its number of rows. ``removed`` holds each
    query's fold, the folds' starts, and the point and values of each row in the folds.
    """
    points, distances, list_of = lists
    fold_of, starts, point_of, values = removed
    sums = np.empty((len(list_of), len(ks), totals.shape[1]))
    done, tied = np.empty(len(list_of), np.bool_), np.empty(len(list_of), np.bool_)
    left, fold = totals.copy(), -1
    for query in range(len(list_of)):
        if fold_of[query] != fold:
            for position in range(starts[fold], starts[fold + 1]) if fold >= 0 else range(0):
                for output in range(totals.shape[1]):
                    left[point_of[position], output] = totals[point_of[position], output]
            fold = fold_of[query]
            for position in range(starts[fold], starts[fold + 1]):
                for output in range(totals.shape[1]):
                    left[point_of[position], output] -= values[position, output]
        row = list_of[query]
        done[query], tied[query] = _average(
            points[row], distances[row], left, ks, rule, sums[query]
        )
    return sums, done, tied
