"""Choosing columns for least squares: the exact best of each size, or one step at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from outsample.errors import LimitError, require_memory
from outsample.numerics import compiled
from outsample.numerics.arrays import Floats, Indices, Mask
from outsample.numerics.linear import Planes, Shrinkage
from outsample.numerics.moments import Moments
from outsample.numerics.spectrum import is_well_conditioned, standardised

# About half a minute. Counting operations gives the same verdict on every machine.
MOST_OPERATIONS = 1.5e11
# Python sees Ctrl-C between calls of this length.
OPERATIONS_PER_CALL = 2e8
DEPENDENT = 1e-10
TIE = 1e-10


@dataclass(frozen=True)
class Subsets:
    """``support`` has the shape (sizes, columns). ``operations`` is what the search cost."""

    planes: Planes
    support: Mask
    ranks: Indices
    operations: float


@dataclass(frozen=True)
class SubsetSearch:
    """A search for each of ``sizes``. Columns with the same label in ``terms`` stay together."""

    method: str
    sizes: Sequence[int]
    terms: Indices

    def solve(self, moments: Moments) -> Subsets | None:
        gram, units = correlations(moments)
        if not moments.is_root and not is_well_conditioned(gram[:-1, :-1], moments):
            return None
        members: list[Indices] = [
            np.flatnonzero(self.terms == label) for label in np.unique(self.terms)
        ]
        operations = 3e5 * len(members) + 10.0 * len(gram) ** 3
        if self.method == "best":
            chosen, operations = _best(gram, members, self.sizes)
        else:
            order = (
                _forward(gram, members, max(self.sizes))
                if self.method == "forward"
                else _backward(gram, members)
            )
            chosen = [order[:size] for size in self.sizes]

        support = np.zeros((len(chosen), len(self.terms)), dtype=bool)
        slopes, ranks = np.zeros(support.shape), np.zeros(len(chosen), dtype=np.intp)
        for index, terms in enumerate(chosen):
            columns = np.concatenate([members[term] for term in terms] or [np.empty(0, np.intp)])
            support[index, columns] = True
            if moments.is_root:
                fit = Shrinkage.least_squares().solve(moments.of_columns(columns))
                assert fit is not None
                slopes[index, columns], ranks[index] = fit.planes.slopes[0], fit.df[0] - 1
            else:
                solved = np.linalg.solve(gram[columns][:, columns], gram[-1, columns])
                slopes[index, columns], ranks[index] = (
                    solved * units[-1] / units[columns],
                    len(columns),
                )
        return Subsets(Planes.through_means(moments, slopes), support, ranks, operations)


def correlations(moments: Moments) -> tuple[Floats, Floats]:
    """Return the correlations of the columns and y, and their units."""
    p = len(moments.spread)
    require_memory(p * p, f"Searching {p:,} columns", "Use Lasso, which needs no such matrix.")
    scaled, units = standardised(moments)
    return scaled.T @ scaled if moments.is_root else scaled, units


def dependent_columns(moments: Moments) -> Indices:
    """Return the columns that take part in an exact linear relation."""
    null = _inverse_and_null_space(correlations(moments)[0][:-1, :-1])[1]
    return np.flatnonzero(np.linalg.norm(null, axis=1) > 1e-6)


def _best(
    gram: Floats, members: list[Indices], sizes: Sequence[int]
) -> tuple[list[list[int]], float]:
    n_terms, p, largest = len(members), len(gram) - 1, max(sizes)
    depths, remedy = largest + 1, "Ask for smaller sizes, or use Stepwise."
    require_memory(depths * p * p, f"The best {largest} of {p:,} columns", remedy)
    tree = compiled.subsets.Tree(
        gram=np.empty((depths, p, p)),
        target=np.empty((depths, p)),
        rss=np.ones(depths),
        terms=np.zeros((depths, n_terms + 1), dtype=np.int64),
        starts=np.zeros((depths, n_terms + 2), dtype=np.int64),
        bounds=np.full((depths, n_terms + 1), -1.0),
        cursor=np.full(depths, n_terms),
        chosen=np.zeros(depths, dtype=np.int64),
        best_rss=np.where(np.isin(np.arange(depths), sizes), np.inf, -np.inf),
        best_terms=np.zeros((depths, depths), dtype=np.int64),
    )
    # Reversed, so that of equal terms the first counts as the stronger.
    columns = np.concatenate(members[::-1])
    tree.gram[0], tree.target[0] = gram[columns][:, columns], gram[-1, columns]
    tree.terms[0, :-1] = np.arange(n_terms)[::-1]
    tree.starts[0, 1:] = np.cumsum([*map(len, members[::-1]), 0])
    depth, operations = 0, 0.0
    while depth >= 0:
        if operations > MOST_OPERATIONS:
            raise LimitError(
                f"The exact search for the best {largest} of {n_terms} terms was stopped: there "
                f"are too many subsets to rule out. {remedy}"
            )
        depth, more = compiled.subsets.search(tree, depth, OPERATIONS_PER_CALL)
        operations += more
    return [tree.best_terms[size, :size].tolist() for size in sizes], operations


def _forward(gram: Floats, members: list[Indices], steps: int) -> list[int]:
    """Return the terms in the order in which they are added."""
    rest = gram.copy()
    order: list[int] = []
    firsts = np.array([columns[0] for columns in members])
    for _ in range(steps):
        squares = rest[firsts, firsts]
        gains = rest[-1, firsts] ** 2 / np.where(squares > DEPENDENT, squares, np.inf)
        for term, columns in enumerate(members):
            if len(columns) > 1:
                inverse = _inverse_and_null_space(rest[np.ix_(columns, columns)])[0]
                gains[term] = rest[-1, columns] @ inverse @ rest[-1, columns]
        gains[order] = -1
        order.append(int(np.argmax(gains >= gains.max() * (1 - TIE))))
        for column in members[order[-1]]:
            if rest[column, column] > DEPENDENT:
                rest -= np.outer(rest[column], rest[column] / rest[column, column])
    return order


def _backward(gram: Floats, members: list[Indices]) -> list[int]:
    """Return the terms from the last that is dropped to the first."""
    kept, dropped = list(range(len(members))), []
    columns = np.concatenate(members)
    inverse, null = _inverse_and_null_space(gram[np.ix_(columns, columns)])
    while kept:
        slopes, widths = inverse @ gram[-1, columns], [len(members[term]) for term in kept]
        starts = np.cumsum([0, *widths])
        # A column that the others can stand in for costs nothing to drop.
        is_needed = np.linalg.norm(null, axis=1) < 1e-6
        costs = (slopes**2 / np.where(is_needed, np.diag(inverse), np.inf))[starts[:-1]]
        for place in np.flatnonzero(np.diff(starts) > 1):
            own = slice(starts[place], starts[place + 1])
            needed = _inverse_and_null_space(null[own] @ null[own].T)[1]
            effect = slopes[own] @ needed
            costs[place] = effect @ np.linalg.solve(needed.T @ inverse[own, own] @ needed, effect)
        place = np.flatnonzero(costs <= costs.min() * (1 + TIE))[-1]
        dropped.append(kept.pop(place))
        own = slice(starts[place], starts[place + 1])
        columns, others = np.delete(columns, own), np.delete(np.arange(len(columns)), own)
        if null.shape[1]:
            inverse, null = _inverse_and_null_space(gram[np.ix_(columns, columns)])
        else:
            inverse = inverse - inverse[:, own] @ np.linalg.solve(inverse[own, own], inverse[own])
            inverse, null = inverse[np.ix_(others, others)], null[others]
    return dropped[::-1]


def _inverse_and_null_space(gram: Floats) -> tuple[Floats, Floats]:
    squares, vectors = np.linalg.eigh(gram)
    spanned = squares > DEPENDENT
    return (vectors[:, spanned] / squares[spanned]) @ vectors[:, spanned].T, vectors[:, ~spanned]
