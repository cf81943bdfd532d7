"""All that a linear fit needs to know of its rows: means and centred cross-products."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import add
from typing import TypeVar

import numpy as np
from scipy import sparse
from scipy.linalg import lapack

from outsample.numerics.arrays import (
    Floats,
    Indices,
    Sample,
    dense,
    require_small_if_sparse,
    shifted,
)
from outsample.numerics.blocks import BLOCK_CELLS, for_each, in_threads, row_blocks

ROWS_FOR_ORIGIN = 16

Solution = TypeVar("Solution")


@dataclass(frozen=True)
class Moments:
    """Weighted moments of the columns of X and, last, of y.

    Attributes
    ----------
    origin : ndarray of shape (p + 1,)
        A typical value of each column, subtracted before anything is squared.
    mean : ndarray of shape (p + 1,)
        The means less ``origin``; zeros without an intercept. Kept apart from ``origin``,
        because their sum would round away the digits of a column with a large offset.
    weight : float
        The sum of the weights.
    centred : ndarray of shape (p + 1, p + 1) or (m, p + 1)
        The cross-products about the means or, if ``is_root``, a matrix R that gives them as R'R.
    cancellation : float
        The factor by which subtraction has magnified the rounding error of ``centred``.
    """

    origin: Floats
    mean: Floats
    weight: float
    centred: Floats
    is_root: bool = False
    cancellation: float = 1.0

    @cached_property
    def spread(self) -> Floats:
        """Each feature's standard deviation; exactly 0 for a constant one."""
        features = self.centred[:, :-1]
        squares = np.einsum("ij,ij->j", features, features) if self.is_root else np.diag(features)
        return np.asarray(np.sqrt(np.maximum(squares, 0) / self.weight))

    def centre(self, X: Floats) -> Floats:
        centred = X - self.origin[:-1]
        centred -= self.mean[:-1]
        return centred

    def root(self) -> Floats:
        """Return some rows whose cross-products are the centred ones."""
        if self.is_root:
            return self.centred
        units = np.sqrt(np.maximum(np.diag(self.centred), 0))
        divisors = np.where(units > 0, units, 1)
        squares, vectors = np.linalg.eigh(self.centred / np.outer(divisors, divisors))
        return np.asarray((vectors * np.sqrt(np.maximum(squares, 0))).T * units)

    def of_columns(self, columns: Indices) -> "Moments":
        kept = np.append(columns, -1)
        centred = self.centred[:, kept] if self.is_root else self.centred[np.ix_(kept, kept)]
        return replace(self, origin=self.origin[kept], mean=self.mean[kept], centred=centred)


@dataclass(frozen=True)
class CrossProducts:
    """The cross-products of [1, X - origin, y - origin], from which a fold's can be taken away."""

    origin: Floats
    products: Floats
    intercept: bool

    @classmethod
    def of(cls, sample: Sample, intercept: bool, origin: Floats | None = None) -> "CrossProducts":
        about = typical_row(sample, intercept) if origin is None else origin

        width = len(about) + 1
        products = np.zeros((width, width))
        blocks = row_blocks(len(sample), 2 + sample.X.size // max(len(sample), 1), 4 * width)
        for part in in_threads(lambda rows: cross_products(sample.take(rows), about), blocks):
            products += part
        return cls(about, products, intercept)

    @classmethod
    def if_tall(cls, sample: Sample, intercept: bool) -> "CrossProducts | None":
        """Return None where the cross-products would be larger than the rows."""
        return cls.of(sample, intercept) if len(sample) > sample.X.shape[1] else None

    def __add__(self, other: "CrossProducts") -> "CrossProducts":
        return replace(self, products=self.products + other.products)

    def moments(self, without: Sample | None = None) -> Moments:
        """Centre the cross-products, after removing those of the rows ``without``."""
        products = self.products
        if without is not None:
            products = products - CrossProducts.of(without, self.intercept, self.origin).products
        weight, sums = float(products[0, 0]), products[0, 1:]
        mean = sums / weight if self.intercept and weight > 0 else np.zeros_like(sums)
        centred = products[1:, 1:] - np.outer(mean, sums)
        before, after = np.diag(self.products), np.append(weight, np.diag(centred))
        varied = before > 0
        lost = np.inf
        if varied[0] and (after[varied] > 0).all():
            lost = float((before[varied] / after[varied]).max())
        return Moments(self.origin, mean, weight, centred, cancellation=lost)


@dataclass(frozen=True)
class Root:
    """Like `CrossProducts`, but their triangular root, which does not square the condition."""

    origin: Floats
    triangle: Floats
    intercept: bool

    @classmethod
    def of(cls, sample: Sample, intercept: bool, origin: Floats | None = None) -> "Root":
        about = typical_row(sample, intercept) if origin is None else origin

        def block_root(rows: slice) -> Root:
            return cls(about, _triangle(augmented(sample.take(rows), about)), intercept)

        width = len(about) + 1
        return reduce(add, in_threads(block_root, row_blocks(len(sample), width, 8 * width)))

    def __add__(self, other: "Root") -> "Root":
        return replace(self, triangle=_triangle(np.vstack([self.triangle, other.triangle])))

    def moments(self) -> Moments:
        root, origin = self.triangle, self.origin
        weight = float(root[0, 0] ** 2)
        if not self.intercept:
            return Moments(origin, np.zeros_like(origin), weight, root[:, 1:], is_root=True)
        return Moments(origin, root[0, 1:] / root[0, 0], weight, root[1:, 1:], is_root=True)


def solve_accurately(
    solve: Callable[[Moments], Solution | None],
    sample: Sample,
    intercept: bool,
    totals: CrossProducts | None = None,
) -> tuple[Moments, Solution]:
    """Solve from cross-products, or from a root if ``solve`` finds them too coarse."""
    totals = totals or CrossProducts.if_tall(sample, intercept)
    if totals is not None and (solution := solve(moments := totals.moments())) is not None:
        return moments, solution
    require_small_if_sparse(sample.X)
    moments = (
        centred_rows(sample, intercept) if totals is None else Root.of(sample, intercept).moments()
    )
    solution = solve(moments)
    assert solution is not None
    return moments, solution


def centred_rows(sample: Sample, intercept: bool) -> Moments:
    """Return moments whose root is the centred, weighted rows themselves."""
    origin, weight = typical_row(sample, intercept), float(sample.w.sum())
    mean, centred = np.zeros_like(origin), np.empty((len(sample), len(origin)))

    def fill(columns: slice, given: Floats) -> None:
        block = centred[:, columns]
        np.subtract(given, origin[columns], out=block)
        if intercept:
            mean[columns] = sample.w @ block / weight
            block -= mean[columns]
        if sample.weights is not None:
            block *= np.sqrt(sample.weights)[:, None]

    blocks = row_blocks(sample.X.shape[1], len(sample))
    worthwhile = sample.X.size > 8 * BLOCK_CELLS
    for_each(lambda some: fill(some, sample.X[:, some]), blocks, worthwhile=worthwhile, fewest=3)
    fill(slice(-1, None), sample.y[:, None])
    return Moments(origin, mean, weight, centred, is_root=True)


def typical_row(sample: Sample, intercept: bool) -> Floats:
    """Return medians of a few rows: no outlier moves them, and a constant column becomes 0."""
    if not intercept:
        return np.zeros(sample.X.shape[1] + 1)
    rows = np.arange(len(sample)) if sample.weights is None else np.flatnonzero(sample.weights)
    rows = rows[:: max(1, len(rows) // ROWS_FOR_ORIGIN)]
    few = np.column_stack([dense(sample.X[rows]), sample.y[rows]]).astype(np.float64, copy=False)
    return np.asarray(np.sort(few, axis=0)[len(few) // 2])


def cross_products(sample: Sample, origin: Floats) -> Floats:
    if not sparse.issparse(sample.X):
        block = augmented(sample, origin)
        return block.T @ block
    X, w = shifted(sample.X, origin[:-1]), sample.w
    weighted = X.T if sample.weights is None else X.multiply(w[:, None]).T
    ends = np.column_stack([np.ones(len(w)), sample.y - origin[-1]])
    products = np.empty((len(origin) + 1,) * 2)
    products[1:-1, 1:-1] = (weighted @ X).toarray()
    products[1:-1, [0, -1]] = weighted @ ends
    products[[0, -1], 1:-1] = products[1:-1, [0, -1]].T
    products[np.ix_([0, -1], [0, -1])] = (ends.T * w) @ ends
    return products


def augmented(sample: Sample, origin: Floats) -> Floats:
    # Matching X's layout keeps the copy sequential for the column-major arrays of data frames.
    X = dense(sample.X)
    block = np.empty_like(X, np.float64, shape=(len(X), len(origin) + 1))
    block[:, 0] = 1
    np.subtract(X, origin[:-1], out=block[:, 1:-1])
    np.subtract(sample.y, origin[-1], out=block[:, -1])
    if sample.weights is not None:
        block *= np.sqrt(sample.weights)[:, None]
    return block


def _triangle(matrix: Floats) -> Floats:
    size = min(matrix.shape)
    factored = lapack.dgeqrt(min(32, size), matrix)[0]
    return np.triu(factored[:size])
