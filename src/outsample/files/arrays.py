"""Read named arrays from MATLAB and NumPy files. Nothing in them is unpickled."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from outsample.errors import InputError, listing
from outsample.files.sheet import Sheet
from outsample.files.writing import replacing


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return the arrays by name. A struct's fields go by ``struct.field``."""
    if path.suffix.lower() == ".npz":
        with np.load(path) as archive:
            return dict(archive)
    from pymatreader import read_mat

    with warnings.catch_warnings(action="ignore"):
        return dict(_flattened(read_mat(path), ""))


def opened_arrays(path: Path) -> tuple[AbstractContextManager[Any], dict[str, Any]]:
    """Like `read_arrays`, but an HDF5 file's stay on disk until the context is left."""
    import h5py

    if not h5py.is_hdf5(path):
        if path.suffix.lower() not in (".mat", ".npz"):
            raise InputError("it is not a .mat, .npz or HDF5 file.")
        return nullcontext(), read_arrays(path)
    file, arrays = h5py.File(path), {}

    def note(name: str, item: Any) -> None:
        if isinstance(item, h5py.Dataset) and not name.startswith("#"):
            arrays[name.replace("/", ".")] = (
                Transposed(item) if "MATLAB_class" in item.attrs else item
            )

    file.visititems(note)
    return file, arrays


class Transposed:
    """A dataset that MATLAB wrote, which stores an array's axes in reverse."""

    def __init__(self, dataset: Any) -> None:
        self.dataset, self.dtype = dataset, dataset.dtype
        self.shape, self.ndim = dataset.shape[::-1], dataset.ndim

    def __getitem__(self, index: slice | tuple[slice, ...]) -> np.ndarray:
        given = index if isinstance(index, tuple) else (index,)
        return np.asarray(self.dataset[(*given, *[slice(None)] * (self.ndim - len(given)))[::-1]].T)


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    from scipy.io import savemat

    is_matlab = path.suffix.lower() == ".mat"
    if is_matlab and max(array.nbytes for array in arrays.values()) >= 2**31:
        raise InputError(f"An array exceeds the 2 GB that {path} can hold. Write .npz instead.")
    with replacing(path) as draft, draft.open("wb") as stream:
        if is_matlab:  # as objects, texts become a cell array and not a padded matrix
            cells = {k: a.astype(object) if a.dtype.kind == "U" else a for k, a in arrays.items()}
            savemat(stream, cells, oned_as="column")
        else:
            np.savez(stream, **cast(Any, arrays))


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
