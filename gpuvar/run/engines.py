"""Where a run's tasks are done: in threads of this process, or on a Dask cluster."""

import logging
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from importlib.util import find_spec
from typing import Any, TypeVar

from gpuvar.batching import in_order
from gpuvar.device import select_device
from gpuvar.errors import GpuvarError, missing_extra
from gpuvar.io.journal import one_line
from gpuvar.io.threads import MAX_THREADS, run_now
from gpuvar.run.task import Task

T = TypeVar("T")
QUEUED = 2048
"""Tasks handed out ahead of the oldest unfinished one."""
DASK_SETTINGS = {
    # Light curves that are sent to workers, for a single output file, are meant to be large.
    "distributed.admin.large-graph-warning-threshold": "1 GB",
    # A task waits for a free thread, so that no worker is left with a queue at the end.
    "distributed.scheduler.worker-saturation": 1.0,
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
}


@dataclass(frozen=True)
class Engine:
    task: Task
    submit: Callable[..., Any]
    """Takes a function of the task and more arguments, and those arguments. Returns a future."""
    lanes: Callable[[], int]
    """How many tasks can run at once."""
    queued: int = QUEUED

    def map(
        self, function: Callable[..., T], items: Iterable[Any], *fixed: Any, ahead: int = 0
    ) -> Iterator[T]:
        """`function(task, *fixed, item)` for each item, in order. `ahead` is for large items."""
        ahead = ahead or self.queued
        return in_order(lambda item: self.submit(function, self.task, *fixed, item), items, ahead)


@contextmanager
def open_engine(task: Task, workers: int | None, scheduler: str | None) -> Iterator[Engine]:
    if workers is None and scheduler is None:
        runner = task.runner()
        lanes = _lanes(runner.device.threads)
        if runner.pool is None:
            yield Engine(task, run_now, lambda: 1, queued=0)
            return
        pool = ThreadPoolExecutor(lanes)
        try:
            yield Engine(task, pool.submit, lambda: lanes)
        finally:  # Without its batches, a part that is under way ends at once.
            runner.pool.shutdown(wait=False, cancel_futures=True)
            pool.shutdown(wait=False, cancel_futures=True)
        return
    import dask
    from distributed import Client, KilledWorker

    with ExitStack() as stack:
        stack.enter_context(dask.config.set(DASK_SETTINGS))
        if workers is not None:
            task, cluster = _local_cluster(task, workers, stack)
            client = Client(cluster, set_as_default=False)
        else:
            where = "scheduler_file" if str(scheduler).endswith(".json") else "address"
            try:
                client = Client(set_as_default=False, **{where: scheduler})
            except (OSError, ValueError) as error:
                raise GpuvarError(f"cannot reach the scheduler: {one_line(error)}") from None
        stack.callback(client.close)

        def submit(function: Callable[..., Any], *arguments: Any) -> Any:
            return client.submit(_on_worker, function, *arguments, pure=False)

        try:
            yield Engine(task, submit, lambda: sum(client.nthreads().values()))
        except KilledWorker:
            raise GpuvarError(
                "one task killed worker after worker, perhaps for lack of memory; "
                "what is finished is kept"
            ) from None
        except CancelledError:
            raise GpuvarError("the Dask scheduler was lost; what is finished is kept") from None


def check_engine(workers: int | None, scheduler: str | None) -> None:
    if workers is not None and scheduler is not None:
        raise GpuvarError("--workers starts a cluster and --scheduler joins one: give only one")
    if workers is not None and workers < 1:
        raise GpuvarError(f"workers must be 1 or more, not {workers}")
    if (workers or scheduler) and not find_spec("distributed"):
        raise missing_extra("Dask", "dask")
    if workers and not find_spec("cryptography"):
        raise GpuvarError(
            "--workers needs the cryptography package: run `pip install '.[dask]'` in gpuvar's "
            "folder"
        )


def _lanes(threads: int) -> int:
    """Parts under way in one process. While one reads or writes, another keeps the device busy."""
    return min(2 + threads // 3, threads, MAX_THREADS)


def _local_cluster(task: Task, workers: int, stack: ExitStack) -> tuple[Task, Any]:
    from distributed import LocalCluster

    device = select_device(task.device)
    kind, name = LocalCluster, "cpu"
    if device.name != "cpu":
        if not find_spec("dask_cuda"):
            raise GpuvarError(
                "--workers needs dask-cuda for GPUs: run `pip install '.[rapids]'` in gpuvar's "
                "folder, or pass --device cpu"
            )
        if workers > (cards := device.xp.cuda.runtime.getDeviceCount()):
            raise GpuvarError(f"each worker takes a GPU, and this machine has {cards}")
        from dask_cuda import LocalCUDACluster

        kind, name = LocalCUDACluster, "cuda"
    threads = task.threads or max(device.threads // workers, 1)
    cluster = kind(
        n_workers=workers,
        threads_per_worker=_lanes(threads),
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        security=True,  # Other users of this machine can reach its loopback too.
        memory_limit=0,  # Workers hold no results that Dask could spill.
        local_directory=stack.enter_context(tempfile.TemporaryDirectory(prefix="gpuvar-")),
        preload=[__name__],
        silence_logs=logging.CRITICAL,
    )
    return replace(task, device=name, threads=threads), stack.enter_context(cluster)


def dask_setup(_worker: Any) -> None:
    """Dask calls this in each local worker. Ctrl-C is for the run, which then closes them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _on_worker(function: Callable[..., T], task: Task, *arguments: Any) -> T:
    from distributed import get_worker

    if task.threads is None:
        task = replace(task, threads=get_worker().state.nthreads)
    return function(task, *arguments)
