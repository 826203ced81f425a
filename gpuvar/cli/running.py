"""Runs a job from a command's input to its output."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpuvar.cli.options import (
    say,
)
from gpuvar.cli.progress import progress_bar

if TYPE_CHECKING:
    import pyarrow as pa

    from gpuvar.batching import Job
    from gpuvar.device import Device
    from gpuvar.io import Reader


def write_catalogue(job: "Job", reader: "Reader", output: str | None, device: "Device") -> None:
    """Run a job over the input, write its rows, and sum up on standard error."""
    from gpuvar.batching import map_batches
    from gpuvar.io.results import write

    start = time.perf_counter()
    statuses: Counter[str] = Counter()

    def tables() -> Iterator["pa.Table"]:
        with progress_bar() as advance:
            for table in map_batches(job, reader, device):
                counts = table["status"].value_counts().to_pylist()
                statuses.update({count["values"]: count["counts"] for count in counts})
                advance(reader.fraction_done, f"{statuses.total():,} stars")
                yield table

    write(tables(), output)
    if statuses:
        stars, seconds = statuses.total(), time.perf_counter() - start
        counted = f"{stars:,} star{'s' * (stars > 1)}"
        outcome = ", ".join(f"{count:,} {status}" for status, count in statuses.most_common())
        say(f"{counted} in {seconds:.1f} s on {device.description}: {outcome}")
