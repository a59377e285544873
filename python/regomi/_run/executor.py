"""Sends blocks of work to the caller's `concurrent.futures.Executor`."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")

# An executor does not tell its size, and each task in flight holds a copy of its columns.
MAX_IN_FLIGHT = 32


def run_blocks(
    executor: Executor,
    function: Callable[..., Result],
    tasks: Iterable[tuple[Key, tuple[Any, ...]]],
) -> Iterator[tuple[Key, Result]]:
    """Runs `function(*args)` for each `(key, args)`, and yields `(key, result)` as tasks finish.

    `tasks` is read only as fast as results come back. A task's error is raised here, and whatever
    ends the iteration early cancels the tasks that still wait. Retries are the executor's job.
    """
    if not callable(getattr(executor, "submit", None)):
        raise TypeError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    waiting = iter(tasks)
    in_flight: dict[Future[Result], Key] = {}
    # Unlike `concurrent.futures.wait`, a callback also fires when the executor cancels a task.
    finished: SimpleQueue[Future[Result]] = SimpleQueue()
    try:
        while True:
            for key, args in islice(waiting, MAX_IN_FLIGHT - len(in_flight)):
                future = executor.submit(_task, os.urandom(16), function, *args)
                in_flight[future] = key
                future.add_done_callback(finished.put)
            if not in_flight:
                return
            future = finished.get()
            yield in_flight.pop(future), future.result()
    finally:
        for future in in_flight:
            future.cancel()


def _task(_name: bytes, function: Callable[..., Result], *args: Any) -> Result:
    """A name of its own keeps a task apart: Dask merges equal tasks, and cancels them as one."""
    return function(*args)
