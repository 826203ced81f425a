"""The commands that search for periods."""

from typing import TYPE_CHECKING

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import (
    DeviceName,
    MaxPeriod,
    MinPeriod,
    Output,
    Threads,
    open_device,
)
from gpuvar.cli.running import write_catalogue
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange

if TYPE_CHECKING:
    from gpuvar.io import Reader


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
    from gpuvar.periods.api import period_job

    job = period_job("auto", PeriodRange(min_period, max_period))
    write_catalogue(job, reader, output, open_device(device, threads))


COMMANDS = (periods,)
