"""A progress bar for long work, shown only where a person is watching."""

import sys
import threading
import time
from collections.abc import Iterable, Iterator
from itertools import chain
from multiprocessing import parent_process
from typing import TypeVar

Item = TypeVar("Item")

SECONDS_BEFORE_SHOWING = 1.0

_outermost = threading.Lock()


def tracked(items: Iterable[Item], total: int) -> Iterator[Item]:
    """Yield the items. Work nested within them, such as an inner search, gets no bar."""
    if total < 2 or not _is_watched() or not _outermost.acquire(blocking=False):
        yield from items
        return
    try:
        start, rest = time.monotonic(), iter(items)
        for done, item in enumerate(rest):
            if time.monotonic() - start > SECONDS_BEFORE_SHOWING and done + 1 < total:
                yield from _with_bar(chain([item], rest), done, total)
            else:
                yield item
    finally:
        _outermost.release()


def _is_watched() -> bool:
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    return parent_process() is None and (is_terminal or "ipywidgets" in sys.modules)


def _with_bar(items: Iterable[Item], done: int, total: int) -> Iterable[Item]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, "Fitting", total, completed=done, console=console, transient=True)
