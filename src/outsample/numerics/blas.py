"""The threads of the BLAS libraries that NumPy and SciPy load."""

import os
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = Lock()
_holders: Counter[Any] = Counter()
_usual_threads: dict[Any, int] = {}


@cache
def _libraries(only_scipys: bool = False) -> list[Any]:
    import scipy.linalg  # its BLAS must be loaded to be found

    folder = os.path.realpath(scipy.__path__[0])
    if only_scipys:
        return [each for each in _libraries() if each.filepath.startswith(folder)]
    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


def available_threads() -> int:
    """Return BLAS's thread count, and so obey every limit set on it, such as a joblib worker's."""
    return min((library.num_threads for library in _libraries()), default=1)


@contextmanager
def one_thread(only_scipys: bool = False) -> Iterator[None]:
    """Hold BLAS to one thread, until the last of any overlapping holders lets go.

    SciPy's wheels bring a BLAS of their own. Each library's threads spin for a while after a
    call, so a solver that alternates the two, as L-BFGS does, can lose nine tenths of its time.
    ``only_scipys`` ends that contest, and leaves NumPy its threads.
    """
    libraries = _libraries(only_scipys)
    with _lock:
        for library in libraries:
            if not _holders[library]:
                _usual_threads[library] = library.num_threads
                library.set_num_threads(1)
            _holders[library] += 1
    try:
        yield
    finally:
        with _lock:
            for library in libraries:
                _holders[library] -= 1
                if not _holders[library]:
                    library.set_num_threads(_usual_threads[library])


def one_thread_unless_large(order: int) -> AbstractContextManager[None]:
    """Hold SciPy to one thread for a factorisation that would use threads, and is too short to."""
    return one_thread(only_scipys=True) if 32 <= order <= 1500 else nullcontext()
