"""A job with its reading options and device, as plain data that any process can open."""

import json
import math
import secrets
import threading
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from typing import Any

import pyarrow as pa

from gpuvar.batching import batch_workers, in_order, map_tables
from gpuvar.device import select_device
from gpuvar.errors import GpuvarError
from gpuvar.io import ReadOptions
from gpuvar.io.threads import run_now
from gpuvar.run.datasets.listing import list_files
from gpuvar.run.jobs import Job
from gpuvar.run.star_tables import index_large, open_tables

_building = threading.Lock()


@dataclass(frozen=True)
class Task:
    job: Job
    """Its paths are absolute."""
    read_options: ReadOptions
    device: str = "auto"
    threads: int | None = None
    points: float = math.inf
    """Roughly how many the input has, where that is known."""
    expected: dict[str, Any] | None = None
    """The `origin` that the run began with."""
    indexes: dict[str, str] = field(default_factory=dict)
    """The folders of the indexes of large star tables."""
    run: str = field(default_factory=lambda: secrets.token_hex(8))

    def __hash__(self) -> int:
        return hash(self.run)

    def origin(self) -> dict[str, Any]:
        """The program and the model that this process would use."""
        from importlib.metadata import version

        return {"gpuvar_version": version("gpuvar"), "model": self.job.model_identity()}

    def settings(self) -> dict[str, Any]:
        """What two runs must agree on to write one result."""
        files = {
            option: [[file.path, file.size, file.stamp] for file in list_files(paths)]
            for option, paths in self.job.files().items()
        }
        settings = {
            "command": self.job.command,
            **self.origin(),
            "options": self.job.options(),
            "reading": asdict(self.read_options),
            "files": files,
        }
        return json.loads(json.dumps(settings))

    @property
    def host_threads(self) -> int:
        return select_device("cpu", self.threads).threads

    def check(self) -> None:
        """Refuses bad options before anything is written. Star tables, which are slow, wait."""
        replace(self.job, stars=None).open()

    def with_indexes(self, folder: str) -> "Task":
        """Indexes the large star tables in a folder that workers can read, unless they are."""
        if not (tables := self.job.stars):
            return self
        self.check()
        return replace(self, indexes=index_large(tables, folder, self.host_threads))

    def runner(self) -> "Runner":
        """Built once in each process."""
        with _building:
            return _runner(self)


class Runner:
    """The job, its device, and the threads that all parts in this process share."""

    def __init__(self, task: Task) -> None:
        if task.expected is not None and task.expected != task.origin():
            raise GpuvarError("a worker has another version of gpuvar, or another model")
        tables = open_tables(task.job.stars, task.indexes) if task.job.stars else None
        self.rows, cost, pace = replace(task.job, stars=tables).open()
        self.device = pace(select_device(task.device, task.threads, cost * task.points), None)
        self.pool = (
            ThreadPoolExecutor(batch_workers(self.device)) if self.device.threads > 1 else None
        )
        """None where the caller's thread is the only one."""
        self._takes_features = task.job.takes_features
        pa.set_cpu_count(self.device.threads)

    def tables(self, batches: Iterable[Any], shared: bool = True) -> Iterator[pa.Table]:
        """The job's rows, in order. Unless `shared`, nothing else is using the device."""
        if not self._takes_features:
            return map_tables(self.rows, batches, self.device, self.pool if shared else None)
        alone, ahead = self.device.alone(), batch_workers(self.device) + 1
        submit = self.pool.submit if self.pool else run_now
        return in_order(lambda b: submit(alone.call, self.rows, b, alone), batches, ahead)


_runner = lru_cache(2)(Runner)


def run_batch(task: Task, batch: Any) -> tuple[pa.Table, str]:
    """The rows of a batch that was sent to a worker, and the device that made them."""
    runner = task.runner()
    return pa.concat_tables(runner.tables([batch])), runner.device.description
