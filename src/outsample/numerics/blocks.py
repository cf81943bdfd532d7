"""Work on tall arrays in blocks of rows that stay in cache, on as many threads as BLAS has."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from itertools import chain
from threading import current_thread
from typing import TypeVar

from outsample.numerics.blas import available_threads, one_thread

Item = TypeVar("Item")
Value = TypeVar("Value")

BLOCK_CELLS = 2**17
FEWEST_BLOCKS_FOR_THREADS = 4


def row_blocks(n_rows: int, width: int, fewest_rows: int = 512) -> list[slice]:
    """Cut ``n_rows`` rows of ``width`` numbers into blocks."""
    size = max(BLOCK_CELLS // max(width, 1), fewest_rows)
    return [slice(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


def in_threads(
    function: Callable[[Item], Value],
    items: Sequence[Item],
    *,
    worthwhile: bool = True,
    fewest: int = FEWEST_BLOCKS_FOR_THREADS,
) -> Iterator[Value]:
    """Map in order, with BLAS's threads moved from inside each product to across the items."""
    n_threads = _n_threads() if worthwhile and len(items) >= fewest else 1
    if n_threads == 1:
        yield from map(function, items)
        return
    with one_thread():
        yield from _pool(n_threads, os.getpid()).map(function, items)


def overlapped(steps: Iterable[Sequence[Callable[[], None]]], worthwhile: bool = True) -> None:
    """Run each step's tasks in threads while the next step is being prepared.

    BLAS's own threads spin for a while after each product, so alternating them with ours would
    waste a core.
    """
    n_threads = _n_threads() if worthwhile else 1
    if n_threads == 1:
        for task in chain.from_iterable(steps):
            task()
        return
    running: list[Future[None]] = []
    with one_thread():
        for tasks in chain(steps, [[]]):
            waiting, running = running, list(map(_pool(n_threads, os.getpid()).submit, tasks))
            for future in waiting:
                future.result()


def _n_threads() -> int:
    return 1 if current_thread().name.startswith(__name__) else available_threads()


@cache
def _pool(n_threads: int, process: int) -> ThreadPoolExecutor:
    """Starting threads costs a millisecond, so they are kept. A forked process needs its own."""
    return ThreadPoolExecutor(n_threads, thread_name_prefix=__name__)


def for_each(
    function: Callable[[Item], None],
    items: Sequence[Item],
    *,
    worthwhile: bool = True,
    fewest: int = FEWEST_BLOCKS_FOR_THREADS,
) -> None:
    """Run a function that fills its own part of an array for each item."""
    for _ in in_threads(function, items, worthwhile=worthwhile, fewest=fewest):
        pass
