"""The first pass: count the rows, and find the levels, the groups and a few typical rows."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from outsample.autogrid import MOST_ROWS, sampled_rows
from outsample.criteria import Totals
from outsample.errors import LimitError
from outsample.models.design import FormulaDesign
from outsample.numerics.arrays import EPS, Indices
from outsample.streaming.rows import Chunk, Rows

MOST_LEVELS = 2000


@dataclass
class Tally:
    """What some rows hold. ``moments`` has a line for each chunk, as `totals` reads it."""

    n_complete: int = 0
    n_weighted: int = 0
    gaps: Counter[str] = field(default_factory=Counter)
    group_sizes: list[pd.Series] = field(default_factory=list)
    moments: list[tuple[float, ...]] = field(default_factory=list)
    examples: list[pd.DataFrame] = field(default_factory=list)


@dataclass(frozen=True)
class Survey:
    """``pilot`` has a few complete rows, and among them every level of every factor."""

    pieces: list[Tally]
    pilot: pd.DataFrame
    group_sizes: pd.Series | None

    @classmethod
    def of(cls, rows: Rows, designs: Sequence[FormulaDesign]) -> "Survey":
        pieces, examples, sizes = [], [], None
        share = MOST_ROWS / sum(piece.n_rows for piece in rows.pieces)
        for tally in rows.each_piece(_tally, (designs, rows.groups, share)):
            examples += tally.examples
            counts = [*tally.group_sizes, *([] if sizes is None else [sizes])]
            sizes = pd.concat(counts).groupby(level=0).sum() if counts else None
            tally.examples, tally.group_sizes = [], []
            pieces.append(tally)
        pilot = pd.concat(examples) if examples else pd.DataFrame(columns=rows.columns)
        if len(pilot) > 2 * MOST_ROWS:
            pilot = _examples(pilot, designs, MOST_ROWS)
        return cls(pieces, pilot, sizes)

    @property
    def n_rows(self) -> int:
        return sum(piece.n_complete for piece in self.pieces)

    @property
    def gaps(self) -> dict[str, int]:
        return dict(sum((piece.gaps for piece in self.pieces), Counter()))

    @property
    def totals(self) -> Totals:
        lines = np.array([line for piece in self.pieces for line in piece.moments])
        weight, origin, mean, squares, low, high, logs = lines.T
        n, total = sum(piece.n_weighted for piece in self.pieces), float(weight.sum())
        means = origin - origin[0] + mean
        variance = (squares.sum() + weight @ np.square(means - weight @ means / total)) / total
        largest = float(max(-low.min(), high.max()))
        is_constant = high.max() - low.min() <= 4 * EPS * largest
        log_weights = float(logs.sum() - n * np.log(total / n))
        return Totals(n, total, np.nan if is_constant else float(variance), largest, log_weights)

    def sample(self, rows: Rows) -> pd.DataFrame:
        """Fetch the rows from which a table in memory would get its automatic grids."""
        starts = np.cumsum([0, *(piece.n_weighted for piece in self.pieces)])
        wanted = sampled_rows(int(starts[-1]))
        found = rows.each_piece(_fetch, wanted, starts)
        return pd.concat([frame for frames in found for frame in frames])


def _tally(
    shared: tuple[Sequence[FormulaDesign], str | None, float], chunks: Iterable[Chunk], _: None
) -> Tally:
    (designs, groups, share), tally = shared, Tally()
    for chunk in chunks:
        tally.n_complete += len(chunk)
        tally.gaps.update(chunk.gaps)
        if groups is not None:
            sizes = chunk.frame[groups].value_counts()
            tally.group_sizes.append(sizes.set_axis(np.asarray(sizes.index))[sizes.to_numpy() > 0])
        if not (counted := chunk.w > 0).any():
            continue
        y, w = chunk.y[counted], chunk.w[counted]
        tally.n_weighted += len(y)
        mean = w @ (y - y[0]) / w.sum()
        squares = w @ np.square(y - y[0] - mean)
        tally.moments.append((w.sum(), y[0], mean, squares, y.min(), y.max(), np.log(w).sum()))
        frame = chunk.frame if counted.all() else chunk.frame[counted]
        tally.examples.append(_examples(frame, designs, 1 + int(share * len(y))))
    return tally


def _examples(frame: pd.DataFrame, designs: Sequence[FormulaDesign], count: int) -> pd.DataFrame:
    """Return about ``count`` evenly spaced rows, and the first row of each level."""
    kept = np.zeros(len(frame), dtype=bool)
    kept[:: max(len(frame) // count, 1)] = True
    for name, values in (
        each for design in designs for each in design.factor_values(frame).items()
    ):
        is_first = ~pd.Series(values).duplicated().to_numpy()
        if is_first.sum() > MOST_LEVELS:
            raise LimitError(
                f"{name} has more than {MOST_LEVELS:,} levels, the limit for a streamed table. "
                "If it identifies rows or subjects, leave it out or pass it as groups."
            )
        kept |= is_first
    return frame[kept]


def _fetch(wanted: Indices, chunks: Iterable[Chunk], first: int) -> list[pd.DataFrame]:
    frames = []
    for chunk in chunks:
        counted = np.flatnonzero(chunk.w)
        own = wanted[(wanted >= first) & (wanted < first + len(counted))]
        frames.append(chunk.frame.iloc[counted[own - first]])
        first += len(counted)
    return frames
