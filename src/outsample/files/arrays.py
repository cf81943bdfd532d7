"""Read named arrays from MATLAB and NumPy files. Nothing in them is unpickled."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from outsample.errors import InputError, listing
from outsample.files.sheet import Sheet


def read_arrays(path: Path, names: list[str] | None = None) -> dict[str, np.ndarray]:
    """Return the arrays, or only those named. A struct's fields go by ``struct.field``."""
    if path.suffix.lower() == ".npz":
        with np.load(path) as archive:
            return {name: archive[name] for name in archive if names is None or name in names}
    from pymatreader import read_mat

    with warnings.catch_warnings(action="ignore"):
        wanted = None if names is None else [name.partition(".")[0] for name in names]
        return dict(_flattened(read_mat(path, wanted), ""))


def _flattened(variables: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif not name.startswith("__"):
            is_cells = isinstance(value, list)
            yield prefix + name, pd.Series(value).to_numpy() if is_cells else np.asarray(value)


def table_of(arrays: Mapping[str, np.ndarray]) -> Sheet:
    """Put side by side the arrays with the commonest number of rows. Matrix X gives X1, X2, ..."""
    shaped = {name: np.squeeze(array) for name, array in arrays.items()}
    sizes: Counter[int] = Counter()
    for array in (array for array in shaped.values() if array.ndim in (1, 2)):
        sizes[len(array)] += array.size
    if not sizes:
        raise InputError(
            "it holds no vectors or matrices. Save a MATLAB table with writetable, or as "
            'table2struct(T, "ToScalar", true).'
        )
    n = sizes.most_common(1)[0][0]
    kept = {name: a for name, a in shaped.items() if a.ndim in (1, 2) and len(a) == n}
    short = [name.rpartition(".")[2] for name in kept]
    parts = []
    for name, array in zip(
        short if len(set(short)) == len(kept) else kept, kept.values(), strict=True
    ):
        names = [name] if array.ndim == 1 else [f"{name}{j + 1}" for j in range(array.shape[1])]
        parts.append(pd.DataFrame(array, columns=array.dtype.names or names))
    sheet = Sheet(pd.concat(parts, axis=1).set_axis(pd.RangeIndex(1, n + 1, name="row")))
    if others := [repr(name) for name in shaped if name not in kept]:
        sheet.notes.append(f"Not read, for not having {n:,} rows: {listing(others)}.")
    return sheet
