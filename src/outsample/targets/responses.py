"""Read the targets a block of columns at a time, and describe each."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from outsample.data import Data, Features, text_columns
from outsample.errors import InputError, counted, listing
from outsample.inputs import read_column, read_features
from outsample.numerics.arrays import EPS, Floats, Indices
from outsample.numerics.blocks import in_threads
from outsample.numerics.maps import TARGETS_PER_BLOCK


@dataclass(frozen=True)
class Responses:
    """``source`` is anything that can be sliced, such as an HDF5 dataset."""

    source: Any
    names: pd.Index

    def __len__(self) -> int:
        return len(self.names)

    def read(self, columns: slice, rows: Indices) -> Floats:
        block = np.asarray(self.source[:, columns])
        return block if len(rows) == len(block) else block[rows]


def read_responses(Y: Any, X: Features) -> tuple[Responses, Features]:
    """Return the targets, and X without them if they name its columns."""
    if isinstance(Y, str) or (isinstance(Y, list) and Y and all(isinstance(y, str) for y in Y)):
        Y = pd.concat([read_column("Y", name, X) for name in np.atleast_1d(Y).tolist()], axis=1)
        X = X.drop(columns=Y.columns)
    names = None
    if not hasattr(Y, "dtype") or Y.ndim < 2 or np.ma.isMaskedArray(Y) or hasattr(Y, "toarray"):
        Y = read_features(Y.toarray() if hasattr(Y, "toarray") else Y)
        if text := text_columns(Y):
            raise InputError(f"Y must be numbers, but {listing(map(repr, text))} is not.")
        if isinstance(Y, pd.DataFrame):
            names, Y = Y.columns, Y.to_numpy(np.result_type(np.float32, *Y.dtypes))
    if Y.ndim != 2 or Y.dtype.kind not in "biuf" or Y.shape[0] != X.shape[0] or not Y.shape[1]:
        hint = " Transpose it." * (X.shape[0] in Y.shape[1:])
        raise InputError(
            f"Y must be numbers with a column per target, and {counted(X.shape[0], 'row')} as in "
            f"X; got the shape {Y.shape} of {Y.dtype}.{hint}"
        )
    return Responses(Y, pd.Index(range(Y.shape[1]) if names is None else names, name="target")), X


def variances(Y: Floats, rows: Indices, weights: Floats) -> Floats:
    """Return each target's variance over these rows: 0 if constant, NaN if any value is missing."""
    rows = rows[weights[rows] > 0]
    shares = weights[rows] / weights[rows].sum()

    def of_block(first: int) -> Floats:
        block = Y[:, first : first + TARGETS_PER_BLOCK]
        with np.errstate(all="ignore"):
            centred, origin = block[rows].astype(np.float64, copy=False), block[rows[0]] * 1.0
            centred -= origin
            centred -= shares @ centred
            variance = shares @ np.square(centred, out=centred)
            variance[variance <= (4 * EPS * origin) ** 2] = 0
        return np.where(np.isfinite(block).all(axis=0), variance, np.nan)

    return np.concatenate(list(in_threads(of_block, range(0, Y.shape[1], TARGETS_PER_BLOCK))))


@dataclass(frozen=True)
class Repeats:
    """Repeated measurements: rows of Y that share a ``label``, or ``stacks`` of their own."""

    labels: Indices | None = None
    stacks: Any = None

    def ceilings(self, Y: Floats, first: int) -> Floats:
        """Return the R² of a model that knew the signal, for the targets from ``first`` on."""
        starts = range(0, Y.shape[1], TARGETS_PER_BLOCK)
        return np.concatenate(
            [self._ceilings(Y[:, at : at + TARGETS_PER_BLOCK], first + at) for at in starts]
        )

    def _ceilings(self, Y: Floats, first: int) -> Floats:
        n_averaged = np.ones(Y.shape[1])
        values: Floats
        if self.labels is not None:
            values, labels = np.asarray(Y, dtype=np.float64), self.labels
        else:
            stacks = self._read(slice(first, first + Y.shape[1]))
            values = stacks.reshape(-1, Y.shape[1])
            labels = np.tile(np.arange(stacks.shape[1]), len(stacks))
            if stacks.shape[1] == len(Y):
                misses = np.abs(stacks.mean(axis=0) - Y).max(axis=0)
                n_averaged[misses <= 1e-4 * values.std(axis=0)] = len(stacks)
        with np.errstate(all="ignore"):
            means = pd.DataFrame(values, copy=False).groupby(labels).mean(skipna=False).to_numpy()
            noise = np.square(values - means[labels]).sum(axis=0) / (len(values) - len(means))
            signal = np.maximum(values.var(axis=0, ddof=1) - noise, 0)
            return np.asarray(signal / (signal + noise / n_averaged))

    def _read(self, columns: slice) -> Floats:
        if isinstance(self.stacks, list | tuple):
            return np.array([np.asarray(each)[:, columns] for each in self.stacks], np.float64)
        return np.asarray(self.stacks[:, :, columns], np.float64)


def read_repeats(repeats: Any, X: Features, data: Data, n_targets: int) -> Repeats:
    if isinstance(repeats, list | tuple) and len(repeats) and np.ndim(repeats[0]) == 2:
        shapes = {np.shape(each) for each in repeats}
        shape = (len(repeats), *shapes.pop()) if len(shapes) == 1 else ()
    elif len(shape := np.shape(repeats)) < 2 or shape[1:] == (1,):
        labels = pd.factorize(read_column("repeats", repeats, X).iloc[data.rows])[0]
        # A row without a label repeats nothing.
        labels[labels < 0] = labels.max() + 1 + np.arange((labels < 0).sum())
        if labels.max() + 1 == len(labels):
            raise InputError("repeats gives no label twice. Give repeated rows the same label.")
        return Repeats(labels=labels)
    if len(shape) != 3 or shape[0] < 2 or shape[2] != n_targets:
        raise InputError(
            f"repeats must be one label per row, or 2 or more measurements of the same shape "
            f"(repeats, rows, {n_targets:,} targets); got {shape or 'unequal shapes'}."
        )
    return Repeats(stacks=repeats)
