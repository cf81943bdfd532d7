"""Branch and bound for the best subset of each size.

A node has some terms chosen and others still open, whose cross-products are kept with the chosen
ones partialled out. The open terms are sorted by gain, weakest first, and child i takes term i
and keeps only the weaker ones open. One Cholesky pass then gives every child's bound: the RSS
with all its open terms in. A pivot near 0 marks a dependent column, which is passed over.
"""

from typing import NamedTuple

import numpy as np

from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.compiled.jit import inlined, loop

# Both are in units in which the columns and the response have variance 1.
DEPENDENT = 1e-10
BETTER = 1e-13


class Tree(NamedTuple):
    """The nodes on the way down, one per depth, so that a search can pause and go on."""

    gram: Floats
    target: Floats
    rss: Floats
    terms: Indices
    starts: Indices
    bounds: Floats
    cursor: Indices
    chosen: Indices
    best_rss: Floats
    """By size; minus infinity for a size that is not wanted."""
    best_terms: Indices


@inlined
def _largest_useful_size(best_rss: Floats, bound: float, smallest: int, largest: int) -> int:
    size = min(largest, len(best_rss) - 1)
    while size >= smallest and best_rss[size] <= bound + BETTER:
        size -= 1
    return size


@loop
def _eliminate(
    gram: Floats, target: Floats, first: int, stop: int, rows: Floats, left: Floats
) -> float:
    """Orthogonalise columns ``first:stop`` into ``rows``, and take them out of ``target``."""
    gain = 0.0
    for j in range(stop):
        left[j] = target[j]
    for k in range(stop - first):
        row, column = rows[k], stop - 1 - k
        for j in range(column + 1):
            row[j] = gram[column, j]
        for earlier in range(k):
            other, overlap = rows[earlier], rows[earlier, column]
            for j in range(column + 1):
                row[j] -= overlap * other[j]
        scale = 1 / np.sqrt(row[column]) if row[column] > DEPENDENT else 0.0
        pull = left[column] * scale
        gain += pull * pull
        for j in range(column):
            row[j] *= scale
            left[j] -= pull * row[j]
    return gain


@loop
def _running_gains(block: Floats, size: int, gains: Floats) -> None:
    """Factorise a matrix whose column ``size`` is the target; add up the gain of each column."""
    total = 0.0
    for k in range(size):
        row = block[k]
        if row[k] > DEPENDENT:
            inverse = 1 / row[k]
            total += row[size] * row[size] * inverse
            for a in range(k + 1, size):
                later, factor = block[a, a : size + 1], row[a] * inverse
                source = row[a : size + 1]
                for b in range(len(later)):
                    later[b] -= factor * source[b]
        gains[k] = total


@loop
def search(tree: Tree, depth: int, allowance: float) -> tuple[int, float]:
    """Search on from ``depth`` for about so many operations. A depth of -1 returned means done."""
    width = tree.gram.shape[1]
    rows, block = np.empty((np.diff(tree.starts[0]).max(), width)), np.empty((width, width + 1))
    left, gains, running = np.empty(width), np.empty(width), np.empty(width)
    order, columns = np.empty(width, np.int64), np.empty(width, np.int64)
    work = 0.0
    while depth >= 0 and work < allowance:
        i = tree.cursor[depth]
        # Depth 0 is a root whose one child takes an empty term, so a child here has depth terms.
        size = _largest_useful_size(tree.best_rss, tree.bounds[depth, i], depth + 1, depth + i)
        if size <= depth:
            depth -= 1
            continue
        tree.cursor[depth] = i - 1 if depth else 0
        gram, starts, terms = tree.gram[depth], tree.starts[depth], tree.terms[depth]
        tree.chosen[depth] = terms[i]
        n_open, n_taken = starts[i], starts[i + 1] - starts[i]
        rss = tree.rss[depth] - _eliminate(
            gram, tree.target[depth], n_open, starts[i + 1], rows, left
        )

        strongest = 0
        for term in range(i):
            first, count = starts[term], starts[term + 1] - starts[term]
            if count == 1:
                rest = gram[first, first]
                for k in range(n_taken):
                    rest -= rows[k, first] * rows[k, first]
                gains[term] = left[first] * left[first] / rest if rest > DEPENDENT else 0.0
            else:
                for a in range(count):
                    block[a, count] = left[first + a]
                    for b in range(a, count):
                        block[a, b] = gram[first + b, first + a]
                        for k in range(n_taken):
                            block[a, b] -= rows[k, first + a] * rows[k, first + b]
                _running_gains(block, count, running)
                gains[term] = running[count - 1]
                work += count**3
            if gains[term] >= gains[strongest]:
                strongest = term
        work += 50 + 8 * n_open * (1 + n_taken)
        if rss - gains[strongest] < tree.best_rss[depth + 1] - BETTER:
            tree.best_rss[depth + 1] = rss - gains[strongest]
            for k in range(depth):
                tree.best_terms[depth + 1, k] = tree.chosen[k + 1]
            tree.best_terms[depth + 1, depth] = terms[strongest]
        if size == depth + 1:
            continue

        _sort(gains, i, order)
        child, child_starts, place = tree.gram[depth + 1], tree.starts[depth + 1], 0
        for term in range(i):
            tree.terms[depth + 1, term], child_starts[term] = terms[order[term]], place
            for column in range(starts[order[term]], starts[order[term] + 1]):
                columns[place] = column
                place += 1
        child_starts[i] = place
        _copy_sorted(gram, rows[:n_taken], columns[:n_open], child, running)
        for a in range(n_open):
            tree.target[depth + 1, a] = left[columns[a]]
        tree.rss[depth + 1], tree.cursor[depth + 1] = rss, i - 1
        work += 6 * n_open * n_open

        # Bounds cost more than they save where the children are leaves.
        if size > depth + 2:
            for a in range(n_open):
                for b in range(a, n_open):
                    block[a, b] = child[a, b]
                block[a, n_open] = tree.target[depth + 1, a]
            _running_gains(block, n_open, running)
            work += n_open**3 / 4
        for term in range(i):
            by_pass = rss - running[child_starts[term + 1] - 1]
            tree.bounds[depth + 1, term] = by_pass if size > depth + 2 else tree.bounds[depth, i]
        depth += 1
    return depth, work


@loop
def _sort(gains: Floats, count: int, order: Indices) -> None:
    """Sort by insertion, since a child's order is close to its parent's."""
    for term in range(count):
        place = term
        while place and gains[order[place - 1]] > gains[term]:
            order[place] = order[place - 1]
            place -= 1
        order[place] = term


@loop
def _copy_sorted(
    gram: Floats, rows: Floats, columns: Indices, child: Floats, moved: Floats
) -> None:
    for a in range(len(columns)):
        source, target = gram[columns[a]], child[a]
        for b in range(len(columns)):
            target[b] = source[columns[b]]
    for row in rows:
        for a in range(len(columns)):
            moved[a] = row[columns[a]]
        for a in range(len(columns)):
            target, factor = child[a], moved[a]
            for b in range(len(columns)):
                target[b] -= factor * moved[b]
