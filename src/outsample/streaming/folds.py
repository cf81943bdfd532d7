"""Give streamed rows the folds that they would have in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from outsample.errors import InputError
from outsample.inference.units import Scheme
from outsample.numerics.arrays import Indices, rows_by_label
from outsample.splits import (
    balanced_folds,
    in_folds,
    leaving_groups_out,
    require_enough,
    shuffled_ids,
)
from outsample.streaming.rows import Chunk
from outsample.streaming.survey import Survey


@dataclass(frozen=True)
class Folding:
    """How a worker finds each row's fold: by its group, from its piece's list, or by its place.

    Leaving one out needs no folds, except for the ``singled`` rows that must be refitted. Each
    of those is a fold, and all the others are the last.
    """

    scheme: Scheme
    column: str | None = None
    groups: pd.Index | None = None
    fold_of_group: Indices | None = None
    singled: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))

    @property
    def n_tested(self) -> int:
        return len(self.singled) if self.scheme.leaves_one_out else self.scheme.n_folds

    def group_of(self, chunk: Chunk) -> Indices:
        assert self.groups is not None
        return np.asarray(self.groups.get_indexer(chunk.frame[self.column]))

    def assign(self, chunks: Iterable[Chunk], listed: Any) -> Iterator[tuple[Chunk, Indices]]:
        for chunk in filter(len, chunks):
            if self.fold_of_group is not None:
                yield chunk, self.fold_of_group[self.group_of(chunk)]
            elif listed is not None:
                yield chunk, listed[: len(chunk)]
                listed = listed[len(chunk) :]
            else:
                places = pd.Index(self.singled).get_indexer(chunk.frame.index)
                yield chunk, np.where(places < 0, len(self.singled), places)


def make_folding(
    cv: Any, survey: Survey, column: str | None, seed: int
) -> tuple[Folding, list[Indices] | None]:
    """Return the folding and, for shuffled rows, each piece's list of folds."""
    is_single = isinstance(cv, str) and cv == "loo"
    if not is_single and not isinstance(cv, Integral):
        raise InputError(
            'A streamed table takes cv="auto", "loo" or a number of folds, and groups. For other '
            "splits, read part of it into memory."
        )
    n, sizes = survey.n_rows, survey.group_sizes
    n_units = n if sizes is None else len(sizes)
    n_folds = n_units if is_single else int(cv)
    require_enough(n_folds, n_units, "row" if sizes is None else "group")
    words, share = in_folds(n_folds, None if sizes is None else n_units), 1 - 1 / n_folds
    if sizes is not None:
        folds = np.arange(n_units)
        if not is_single:
            folds = balanced_folds(sizes.to_numpy()[:, None], n_folds, seed).astype(folds.dtype)
        words = leaving_groups_out(n_units) if is_single else words
        return Folding(Scheme(words, n_folds, False, share), column, sizes.index, folds), None
    if is_single:
        return Folding(Scheme("leave-one-out", n, True, share)), None
    ends = np.cumsum([piece.n_complete for piece in survey.pieces])
    lists = np.split(shuffled_ids(n, n_folds, seed), ends[:-1])
    return Folding(Scheme(words, n_folds, False, share)), list(lists)


def by_fold(folds: Indices) -> Iterator[tuple[int, Indices | slice]]:
    """Yield each fold that is present, with its rows."""
    if folds.min() == folds.max():
        yield int(folds[0]), slice(None)
        return
    for rows in rows_by_label(folds):
        yield int(folds[rows[0]]), rows
