"""Read a Parquet file or folder a batch of rows at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

CELLS_PER_PIECE = 20_000_000


@dataclass(frozen=True)
class Piece:
    """Row groups of one file: a task for one worker. ``constants`` come from folders' names."""

    path: str
    row_groups: list[int]
    first_row: int
    n_rows: int
    constants: dict[str, Any]

    def batches(self, columns: Sequence[str], size: int) -> Iterator[pd.DataFrame]:
        """Yield frames indexed by each row's place in the whole table."""
        from pyarrow.parquet import ParquetFile

        stored, first = [name for name in columns if name not in self.constants], self.first_row
        # Buffered, so that even a file of one huge row group is never read whole.
        with ParquetFile(self.path, buffer_size=2**16, pre_buffer=False) as file:
            for batch in file.iter_batches(size, self.row_groups, stored):
                frame = batch.to_pandas(ignore_metadata=True, use_threads=False)
                frame.index = pd.RangeIndex(first, first := first + len(frame))
                if len(frame):
                    yield frame.assign(**self.constants)[list(columns)]


@dataclass(frozen=True)
class Parquet:
    """A table on disk. With ``wanted``, it has only those columns."""

    path: Path
    wanted: Sequence[str] | None = None

    @cached_property
    def _dataset(self) -> Any:
        from pyarrow.dataset import dataset

        return dataset(self.path.resolve(), format="parquet", partitioning="hive")

    @cached_property
    def columns(self) -> list[str]:
        schema = self._dataset.schema
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        return list(self.wanted or (name for name in schema.names if name not in index))

    @cached_property
    def pieces(self) -> list[Piece]:
        from pyarrow.dataset import get_partition_keys

        pieces: list[Piece] = []
        first = 0
        for file in self._dataset.get_fragments():
            constants, groups, size = get_partition_keys(file.partition_expression), list[int](), 0
            for group in file.row_groups:
                groups, size = [*groups, group.id], size + group.num_rows
                if (
                    size * len(self.columns) >= CELLS_PER_PIECE
                    or group.id + 1 == file.num_row_groups
                ):
                    pieces += [Piece(file.path, groups, first, size, constants)] * (size > 0)
                    groups, size, first = [], 0, first + size
        return pieces

    @property
    def n_rows(self) -> int:
        return sum(piece.n_rows for piece in self.pieces)

    def glimpse(self, n_rows: int = 5000) -> pd.DataFrame:
        """Return the first rows of pieces from all over the table."""
        some = self.pieces[:: 1 + len(self.pieces) // 20]
        if not some:
            raise ValueError("it has no rows")
        return pd.concat(next(piece.batches(self.columns, n_rows // len(some))) for piece in some)
