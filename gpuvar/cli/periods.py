"""The commands that search for periods."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpuvar.cli.options import MaxPeriod, MinPeriod
from gpuvar.cli.running import runs_job
from gpuvar.cli.stars import Deredden, Stars
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD

if TYPE_CHECKING:
    from gpuvar.run.jobs import Job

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


@runs_job
def periods(
    method: Method = "auto",
    stars: Stars = None,
    deredden: Deredden = False,
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    peaks: PeakCount = 0,
    prewhiten: Prewhiten = 0,
) -> "Job":
    """Find each star's period.

    Example: gpuvar periods curves.csv --min-period 0.2 -o periods.csv
    """
    from gpuvar.run.jobs import Periods

    return Periods(
        stars=stars,
        deredden=deredden,
        method=method,
        peaks=peaks,
        prewhiten=prewhiten,
        min_period=min_period,
        max_period=max_period,
    )


COMMANDS = (periods,)
