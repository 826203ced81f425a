"""Spreads the steps of reading or writing over threads, and gives their results in order.

A step should be a few calls of Arrow or NumPy on large arrays, which do not hold the GIL.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, NamedTuple, TypeVar

import pyarrow as pa

from gpuvar.batching import in_order

T = TypeVar("T")
MAX_THREADS = 8
"""Each holds a chunk or two in memory, and so many read CSV at twice a GPU's planned pace."""
SMALL_POINTS = 20_000
"""A step on fewer is mostly Python, which more threads only slow down."""


class Step(NamedTuple, Generic[T]):
    points: float
    """Roughly how many measurements it works on."""
    work: Callable[[], T]


def run_now(work: Callable[..., T], *arguments: Any) -> Future[T]:
    """What an executor's `submit` does, in this thread."""
    future: Future[T] = Future()
    future.set_result(work(*arguments))
    return future


class Threads:
    """By default as many as Arrow may use. With one, the caller's own thread does everything."""

    def __init__(self, count: int | None = None) -> None:
        self.count = min(pa.cpu_count() if count is None else count, MAX_THREADS)
        self._pool = ThreadPoolExecutor(self.count) if self.count > 1 else None

    def map(self, steps: Iterable[Step[T]]) -> Iterator[T]:
        """Each step's result. A step for each thread is under way while one is being used."""
        if self._pool is None:
            return (step.work() for step in steps)
        return in_order(self.start, steps, self.count)

    def start(self, step: Step[T]) -> Future[T]:
        if self._pool is None or step.points < SMALL_POINTS:
            return run_now(step.work)
        return self._pool.submit(step.work)

    def close(self) -> None:
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
