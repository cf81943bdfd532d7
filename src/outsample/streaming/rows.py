"""The complete rows of a table, a chunk at a time."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import repeat
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from outsample.errors import InputError
from outsample.files.parquet import Piece
from outsample.files.tables import explained
from outsample.inputs import find_gaps, read_numbers, read_weights
from outsample.numerics.arrays import Floats
from outsample.response import find_response
from outsample.workers import in_workers

CELLS_PER_CHUNK = 1_500_000
Value = TypeVar("Value")


@dataclass(frozen=True)
class Chunk:
    """``frame`` is indexed by each row's place in the table. ``gaps`` count what cost rows."""

    frame: pd.DataFrame
    y: Floats
    weights: Floats | None
    gaps: dict[str, int]

    def __len__(self) -> int:
        return len(self.y)

    @property
    def w(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else self.weights


@dataclass(frozen=True)
class Rows:
    """Which columns to read, and their roles. ``width`` is the most numbers that a row gives."""

    pieces: list[Piece]
    columns: list[str]
    gapless: list[str]
    formulas: list[Any]
    y: str | None
    weights: str | None
    groups: str | None
    width: int
    n_jobs: int | None

    def each_piece(
        self, function: Callable[..., Value], shared: Any, own: Iterable[Any] | None = None
    ) -> Iterator[Value]:
        """Make one pass: yield ``function(shared, chunks, own value)`` for each piece."""
        tasks = zip(self.pieces, repeat(None) if own is None else own, strict=False)
        return in_workers(_on_piece, (self, function, shared), tasks, len(self.pieces), self.n_jobs)

    def chunks(self, piece: Piece) -> Iterator[Chunk]:
        batches = piece.batches(self.columns, max(CELLS_PER_CHUNK // self.width, 2000))
        while True:
            with explained(piece.path):
                if (frame := next(batches, None)) is None:
                    return
            try:
                yield self._complete(frame)
            except InputError as error:
                raise InputError(f"Counting from row {frame.index[0]:,}: {error}") from error

    def _complete(self, frame: pd.DataFrame) -> Chunk:
        response, name, _ = find_response(self.formulas, frame, self.y)
        y = read_numbers(f"The response {name}", response)
        weights = None if self.weights is None else read_weights(frame[self.weights])
        gaps = {name: np.isnan(y)}
        gaps |= {c: frame[c].isna().to_numpy() for c in (self.weights, self.groups) if c}
        gaps = {column: mask for column, mask in gaps.items() if mask.any()}
        if gaps := gaps | find_gaps(frame, self.gapless):
            kept = ~np.any(list(gaps.values()), axis=0)
            frame, y, weights = frame[kept], y[kept], None if weights is None else weights[kept]
        return Chunk(frame, y, weights, {column: int(mask.sum()) for column, mask in gaps.items()})


def _on_piece(shared: tuple[Rows, Callable[..., Value], Any], piece: Piece, own: Any) -> Value:
    rows, function, argument = shared
    return function(argument, rows.chunks(piece), own)
