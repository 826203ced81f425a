"""A job as plain data, from which any process builds the job itself."""

import inspect
import json
import math
import secrets
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import lru_cache
from importlib import import_module
from typing import Any, NamedTuple

import pyarrow as pa

from gpuvar.batching import batch_workers, in_order, map_tables
from gpuvar.device import Device, select_device
from gpuvar.errors import GpuvarError
from gpuvar.io import ReadOptions
from gpuvar.io.threads import run_now
from gpuvar.models import folder as models
from gpuvar.survey.listing import list_files
from gpuvar.survey.star_tables import index_large, open_tables

ARROW_THREADS = 4
"""So many host threads decode Parquet faster than a GPU should classify it."""
_building = threading.Lock()


class Work(NamedTuple):
    """What a command makes of its options."""

    job: Callable[[Any, Device], pa.Table]
    """Takes LightCurves, or else a table of features."""
    pace: Callable[[Device], Device] = lambda device: device
    cost: float = 1
    """Of a point, against the default search."""


@dataclass(frozen=True)
class Task:
    command: str
    """`module:function`. Called with `options`, the function returns `Work`."""
    options: dict[str, Any]
    """Everything that may change a row. Paths are absolute."""
    reading: dict[str, Any] = field(default_factory=dict)
    file_options: tuple[str, ...] = ()
    """The options that name files."""
    device: str = "auto"
    threads: int | None = None
    points: float = math.inf
    """Roughly how many the input has, where that is known."""
    expected: dict[str, Any] | None = None
    """The `origin` that the run began with."""
    indexes: dict[str, str] = field(default_factory=dict)
    """The folders of the indexes of large star tables."""
    run: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def read_options(self) -> ReadOptions:
        return ReadOptions(**self.reading)

    @property
    def takes_features(self) -> bool:
        return bool(self.options.get("from_features"))

    def origin(self) -> dict[str, Any]:
        """The program and the model that this process would use."""
        from importlib.metadata import version

        model = None
        if "model" in self.options:
            folder = models.locate(self.options["model"])
            model = {
                "recipe": models.read_manifest(folder)["recipe"],
                "sha256": models.fingerprint(folder),
            }
        return {"gpuvar_version": version("gpuvar"), "model": model}

    def settings(self) -> dict[str, Any]:
        """What two runs must agree on to write one result."""
        files = {}
        for name in self.file_options:
            if given := self.options[name]:
                found = list_files([given] if isinstance(given, str) else given)
                files[name] = [[file.path, file.size, file.stamp] for file in found]
        settings = {
            "command": self.command.partition(":")[2],
            **self.origin(),
            "options": self.options,
            "reading": self.reading,
            "files": files,
        }
        return json.loads(json.dumps(settings))

    @property
    def host_threads(self) -> int:
        return select_device("cpu", self.threads).threads

    def check(self) -> None:
        """Refuses bad options before anything is written. Star tables, which are slow, wait."""
        self.work(stars=None)

    def work(self, stars: Any) -> Work:
        module, _, name = self.command.partition(":")
        options = self.options | ({"stars": stars} if "stars" in self.options else {})
        return inspect.unwrap(getattr(import_module(module), name))(**options)

    def with_indexes(self, folder: str) -> "Task":
        """Indexes the large star tables in a folder that workers can read, unless they are."""
        if not (tables := self.options.get("stars")):
            return self
        self.check()
        return replace(self, indexes=index_large(tables, folder, self.host_threads))

    def runner(self) -> "Runner":
        """Built once in each process."""
        with _building:
            return _runner(json.dumps(asdict(self)))


class Runner:
    """The job, its device, and the threads that all parts in this process share."""

    def __init__(self, task: Task) -> None:
        if task.expected is not None and task.expected != task.origin():
            raise GpuvarError("a worker has another version of gpuvar, or another model")
        tables = task.options.get("stars")
        self.job, pace, cost = task.work(open_tables(tables, task.indexes) if tables else None)
        self.device = pace(select_device(task.device, task.threads, cost * task.points))
        self.pool = (
            ThreadPoolExecutor(batch_workers(self.device)) if self.device.threads > 1 else None
        )
        """None where the caller's thread is the only one."""
        self._takes_features = task.takes_features
        pa.set_cpu_count(self.device.threads)

    @property
    def decodes_on_gpu(self) -> bool:
        """cuDF allocates without a pool, which stalls kernels: it helps only few threads."""
        return self.device.name != "cpu" and self.device.threads < ARROW_THREADS

    def tables(self, batches: Iterable[Any], shared: bool = True) -> Iterator[pa.Table]:
        """The job's rows, in order. Unless `shared`, nothing else is using the device."""
        if not self._takes_features:
            return map_tables(self.job, batches, self.device, self.pool if shared else None)
        alone, ahead = self.device.alone(), batch_workers(self.device) + 1
        submit = self.pool.submit if self.pool else run_now
        return in_order(lambda b: submit(alone.call, self.job, b, alone), batches, ahead)


@lru_cache(2)
def _runner(description: str) -> Runner:
    return Runner(Task(**json.loads(description)))


def run_batch(task: Task, batch: Any) -> tuple[pa.Table, str]:
    """The rows of a batch that was sent to a worker, and the device that made them."""
    runner = task.runner()
    return pa.concat_tables(runner.tables([batch])), runner.device.description
