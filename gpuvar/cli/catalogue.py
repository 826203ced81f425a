"""The commands that turn light curves into a table with a row a star."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import (
    DeviceName,
    MaxPeriod,
    MinPeriod,
    ModelName,
    Output,
    Threads,
    open_device,
    say,
)
from gpuvar.cli.progress import progress_bar
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange

if TYPE_CHECKING:
    import pyarrow as pa

    from gpuvar.device import Device
    from gpuvar.io import Reader
    from gpuvar.pipeline import DefaultSearch, Job


@reads_curves
def classify(
    reader: "Reader",
    output: Output = None,
    model: ModelName = "general",
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Give each star a group, probabilities, a period and an amplitude.

    Example: gpuvar classify curves.parquet -o catalogue.parquet
    """
    search = _search(model, min_period, max_period)
    write_catalogue(search.classify, reader, output, open_device(device, threads))


@reads_curves
def periods(
    reader: "Reader",
    output: Output = None,
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Find each star's period.

    Example: gpuvar periods curves.csv --min-period 0.2 -o periods.csv
    """
    search = _search("general", min_period, max_period)
    write_catalogue(search.periods, reader, output, open_device(device, threads))


@reads_curves
def features(
    reader: "Reader",
    output: Output = None,
    model: ModelName = "general",
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Compute the features from which a model classifies.

    Example: gpuvar features curves.parquet -o features.parquet
    """
    search = _search(model, min_period, max_period)
    write_catalogue(search.features, reader, output, open_device(device, threads))


def _search(model: str, min_period: float, max_period: float) -> "DefaultSearch":
    from gpuvar.models.general import load_model
    from gpuvar.pipeline import DefaultSearch

    return DefaultSearch(load_model(model), PeriodRange(min_period, max_period))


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
