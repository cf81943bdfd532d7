"""Run tasks on joblib's workers, which may be a Dask cluster, or here if there is only one."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed

from outsample.progress import tracked

Value = TypeVar("Value")


class Shared:
    """What every task needs.

    joblib's Dask backend sends an argument to the cluster once, instead of with every task, if it
    is the same object each time and says that it is large.
    """

    def __init__(self, value: Any) -> None:
        self.value = value

    def __sizeof__(self) -> int:
        return 1_000_000


def in_workers(
    function: Callable[..., Value],
    shared: Any,
    tasks: Iterable[tuple[Any, ...]],
    total: int,
    n_jobs: int | None,
) -> Iterator[Value]:
    """Yield ``function(shared, *task)`` for each task, in order. Tasks are made as needed."""
    if not total or effective_n_jobs(n_jobs) == 1:
        return tracked((function(shared, *task) for task in tasks), total)
    once = Shared(shared)
    calls = (delayed(_call)(function, once, task) for task in tasks)
    return tracked(Parallel(n_jobs, return_as="generator")(calls), total)


def _call(function: Callable[..., Value], shared: Shared, task: tuple[Any, ...]) -> Value:
    return function(shared.value, *task)
