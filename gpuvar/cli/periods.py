"""The commands that search for periods."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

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
from gpuvar.cli.stars import Deredden, Stars
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange

if TYPE_CHECKING:
    from gpuvar.io import Reader

Method = Annotated[
    str,
    Option(
        metavar="NAME",
        help="auto, which gives a binary's orbital period; the highest peak of gls, mhaov, bls, "
        "string-length or supersmoother; or asassn, the recipe of Jayasinghe et al. (2019).",
    ),
]
PeakCount = Annotated[
    int, Option(metavar="N", help="List so many of the periodogram's peaks, with aliases flagged.")
]
Prewhiten = Annotated[
    int, Option(metavar="N", help="Add so many further periods, each with the earlier removed.")
]


@reads_curves
def periods(
    reader: "Reader",
    output: Output = None,
    method: Method = "auto",
    stars: Stars = None,
    deredden: Deredden = False,
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    peaks: PeakCount = 0,
    prewhiten: Prewhiten = 0,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Find each star's period.

    Example: gpuvar periods curves.csv --min-period 0.2 -o periods.csv
    """
    from gpuvar.crossmatch import with_stars
    from gpuvar.periods.api import paced, period_job

    job = period_job(method, PeriodRange(min_period, max_period), peaks, prewhiten)
    job = with_stars(job, stars, deredden)
    write_catalogue(job, reader, output, paced(open_device(device, threads), method))


COMMANDS = (periods,)
