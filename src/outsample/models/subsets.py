"""Least squares on columns chosen by a search. The search is part of ``fit``."""

from typing import Any, Self

import numpy as np

from outsample.errors import InputError, require_choice
from outsample.models.base import Regressor, require_count
from outsample.numerics.arrays import Floats
from outsample.numerics.moments import solve_accurately
from outsample.numerics.subsets import SubsetSearch

DIRECTIONS = ("forward", "backward")


class _SubsetRegressor(Regressor):
    size: int

    def fit(self, X: Any, y: Any, sample_weight: Any = None, terms: Any = None) -> Self:
        """Search and fit. Columns with the same label in ``terms`` enter or leave as one."""
        sample = self._read(X, y, sample_weight).weighted_rows()
        p = sample.X.shape[1]
        labels = np.arange(p) if terms is None else np.asarray(terms)
        if labels.shape != (p,):
            raise InputError(f"terms must have one label for each of the {p} columns.")
        if require_count("size", self.size) > len(set(labels)):
            raise InputError(
                f"size={self.size} exceeds the {len(set(labels))} terms to choose from "
                f"(n_features={p}). Lower it."
            )
        search = SubsetSearch(self._method(), [int(self.size)], labels)
        subsets = solve_accurately(search.solve, sample, intercept=True)[1]
        self._planes = subsets.planes
        self.support_, self.df_ = subsets.support[0], float(subsets.ranks[0] + 1)
        self.coef_, self.intercept_ = self._planes.slopes[0], float(self._planes.intercepts[0])
        return self

    def _method(self) -> str:
        raise NotImplementedError

    def _predict(self, X: Floats) -> Floats:
        return self._planes.predict(X).ravel()


class BestSubset(_SubsetRegressor):
    """The ``size`` columns with the least residual sum of squares, found exactly.

    Inside a `Formula` each term, such as a factor, counts as one and is kept whole. A search
    that would not finish in about half a minute stops with an error.

    Parameters
    ----------
    size : int, default 1

    Attributes
    ----------
    support_ : ndarray of bool, of shape (n_features,)
    coef_ : ndarray of shape (n_features,)
        0 outside the support.
    intercept_ : float
    df_ : float
        The rank of the chosen columns, with the intercept. It does not count the search.
    """

    def __init__(self, size: int = 1) -> None:
        self.size = size

    def _method(self) -> str:
        return "best"


class Stepwise(_SubsetRegressor):
    """``size`` columns reached greedily. Terms and attributes are as in `BestSubset`.

    Parameters
    ----------
    size : int, default 1
    direction : {"forward", "backward"}, default "forward"
        Add the term that gains most, from none; or drop the one that costs least, from all.
    """

    def __init__(self, size: int = 1, direction: str = "forward") -> None:
        self.size = size
        self.direction = direction

    def _method(self) -> str:
        require_choice("direction", self.direction, DIRECTIONS)
        return self.direction
