"""Runs a job from a command's input to its output, in this process or on workers."""

import functools
import inspect
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import DeviceName, Output, PartSize, Scheduler, Threads, Workers, say
from gpuvar.cli.progress import progress_bar
from gpuvar.errors import GpuvarError

if TYPE_CHECKING:
    import pyarrow as pa

    from gpuvar.io import Reader
    from gpuvar.run.jobs import Job
    from gpuvar.run.task import Task

JOINED = ("bp_rp", "j_k", "j_h", "w1_w2", "distance")
"""Columns that --stars fills."""


def runs_job(command: Callable[..., "Job"]) -> Callable[..., None]:
    """Makes a command of a function from options to a `Job`.

    The command gains inputs, an output, a device and workers.
    """
    own = inspect.signature(command).parameters

    def run(
        reader: "Reader",
        output: Output = None,
        device: DeviceName = "auto",
        threads: Threads = None,
        workers: Workers = None,
        scheduler: Scheduler = None,
        part_size: PartSize = None,
        **options: Any,
    ) -> None:
        from gpuvar.io.writing.results import is_dataset
        from gpuvar.run.engines import check_engine
        from gpuvar.run.task import Task

        check_engine(workers, scheduler)
        if not (reader.inputs or options.get("from_features")):
            raise GpuvarError("name the light curves as INPUT, or features with --from-features")
        task = Task(command(**options).portable(), reader.options, device, threads)
        if task.job.takes_features:
            _read_features(reader, options["from_features"], output)
        if output and (is_dataset(output) or _is_result(output)):
            _write_dataset(task, reader, output, workers, scheduler, part_size)
        else:
            _write_file(task, reader, output, workers, scheduler)

    first, output, *running, _ = inspect.signature(run).parameters.values()
    parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in (first, output, *own.values(), *running)]
    functools.update_wrapper(run, command)
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return reads_curves(run)


def _is_result(output: str) -> bool:
    """A result that is there already needs no slash after its name."""
    from gpuvar.io.writing.datasets import MANIFEST

    return Path(output, MANIFEST).expanduser().is_file()


def _read_features(reader: "Reader", features: str, output: str | None) -> None:
    from gpuvar.cli.inputs import refuse_overwrite
    from gpuvar.io import ReadOptions
    from gpuvar.run.stored_features import feature_files

    if reader.inputs or asdict(reader.options) != asdict(ReadOptions(columns={})):
        raise GpuvarError(
            "--from-features takes the place of INPUT and of the options that read it"
        )
    reader.inputs = feature_files(features)
    refuse_overwrite(reader.inputs, output)


def _write_dataset(
    task: "Task",
    reader: "Reader",
    output: str,
    workers: int | None,
    scheduler: str | None,
    points: int | None,
) -> None:
    from gpuvar.run.datasets.dataset import write_dataset

    start = time.perf_counter()
    try:
        with progress_bar() as advance:
            outcome = write_dataset(
                task,
                reader.inputs,
                output,
                reader.journal,
                workers=workers,
                scheduler=scheduler,
                points=points,
                advance=advance,
            )
    except KeyboardInterrupt:
        say("gpuvar: interrupted; the same command will go on from here")
        raise
    reader.fraction_done, parts = 1.0, outcome.manifest["parts"]
    devices = {part["device"] for part in parts.values()}
    _sum_up(outcome.manifest["counts"], time.perf_counter() - start, devices)
    if earlier := len(parts) - outcome.new_parts:
        say(f"{earlier:,} of {len(parts):,} parts were done already")


def _write_file(
    task: "Task", reader: "Reader", output: str | None, workers: int | None, scheduler: str | None
) -> None:
    from gpuvar.io.writing.results import write
    from gpuvar.run.stream import counting, stream_rows

    start, counts, devices = time.perf_counter(), Counter[str](), set[str]()
    matched = Counter[str]()

    def tables() -> Iterator["pa.Table"]:
        with progress_bar() as advance:
            for table in counting(stream_rows(task, reader, workers, scheduler, devices), counts):
                advance(reader.fraction_done, f"{counts.total():,} stars")
                joined = [name for name in JOINED if name in table.column_names]
                matched.update({name: len(table) - table[name].null_count for name in joined})
                yield table

    write(tables(), output, task.threads)
    if task.job.stars and counts and not matched.total():
        say(
            "gpuvar: --stars gave no star a colour or a distance: either it holds none for these "
            "stars, or none of its ids or positions match"
        )
    _sum_up(counts, time.perf_counter() - start, devices)


def _sum_up(counts: Mapping[str, int], seconds: float, devices: set[str]) -> None:
    if stars := sum(counts.values()):
        counted = f"{stars:,} star{'s' * (stars > 1)}"
        outcome = ", ".join(f"{n:,} {status}" for status, n in Counter(counts).most_common())
        say(f"{counted} in {seconds:.1f} s on {' and '.join(sorted(devices))}: {outcome}")
