"""The search for each query's nearest points: by a tree in few columns, else by matrix products."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from outsample.numerics import compiled
from outsample.numerics.arrays import Floats, Indices
from outsample.numerics.blas import available_threads
from outsample.numerics.blocks import for_each, row_blocks

# A tree is quicker where the points number this, times 2 for each column.
POINTS_FOR_TREE = 35
QUERIES_PER_TILE = 128
POINTS_PER_TILE = 1024
# Products round to a share of a query's squared length, which then blurs closer neighbours.
MOST_LENGTH_PER_DISTANCE = 1e4


@dataclass(frozen=True)
class NearestPoints:
    """``points`` may be a CSR array, if the distance is Euclidean."""

    points: Any
    power: float

    def search(self, queries: Any, length: int) -> tuple[Indices, Floats]:
        """Return up to ``length`` points for each query, nearest first, and their distances."""
        n, p = self.points.shape
        length = min(length, n)
        if sparse.issparse(self.points):
            return self._by_products(queries, length, self.points, queries)
        if self.power != 2 or p <= max(np.log2(n / POINTS_FOR_TREE), 4):
            return self._by_tree(queries, length)
        centre = np.sort(few := self.points[:: 1 + n // 16], axis=0)[len(few) // 2]
        own = self.points - centre
        centred = own if queries is self.points else queries - centre
        points, distances = self._by_products(queries, length, own, centred)
        if (blurred := ~(row_norms(centred) < MOST_LENGTH_PER_DISTANCE * distances[:, -1])).any():
            points[blurred], distances[blurred] = self._by_tree(queries[blurred], length)
        return points, distances

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self.points, leafsize=32)

    def _by_tree(self, queries: Floats, length: int) -> tuple[Indices, Floats]:
        workers = available_threads() if len(queries) > 1000 else 1
        distances, points = self._tree.query(queries, length, p=self.power, workers=workers)
        return points.reshape(-1, length), distances.reshape(-1, length)

    def _by_products(
        self, queries: Any, length: int, centred_points: Any, centred_queries: Any
    ) -> tuple[Indices, Floats]:
        """Choose the neighbours by products of centred rows, then measure them exactly."""
        halves = row_norms(centred_points, squared=True) / 2
        firsts = range(0, len(halves), POINTS_PER_TILE)
        tiles = [centred_points[first : first + POINTS_PER_TILE].T for first in firsts]
        tiles = [tile.tocsr() for tile in tiles] if sparse.issparse(queries) else tiles
        points = np.zeros((queries.shape[0], length), dtype=np.intp)
        distances = np.full(points.shape, np.inf)

        def fill(start: int) -> None:
            some = slice(start, start + QUERIES_PER_TILE)
            found, scores, block = points[some], distances[some], centred_queries[some]
            for first, tile in zip(firsts, tiles, strict=True):
                products = safe_sparse_dot(block, tile, dense_output=True)
                compiled.neighbours.keep_nearest(products, halves, first, scores, found)
            for part in row_blocks(len(found), length * self.points.size // len(halves), 1):
                scores[part] = self._measure(queries[some][part], found[part])

        for_each(fill, range(0, len(points), QUERIES_PER_TILE), fewest=2)
        order = np.argsort(distances, axis=1, kind="stable")
        return np.take_along_axis(points, order, 1), np.take_along_axis(distances, order, 1)

    def _measure(self, queries: Any, found: Indices) -> Floats:
        offsets = self.points[found.ravel()]
        if sparse.issparse(offsets):
            offsets -= queries[np.repeat(np.arange(len(found)), found.shape[1])]
        else:
            offsets.reshape(*found.shape, -1)[:] -= queries[:, None]
        return np.asarray(row_norms(offsets).reshape(found.shape))
