"""Options that several commands share, and what they turn into."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from gpuvar.device import Device

Output = Annotated[
    str | None,
    Option(
        "--output",
        "-o",
        metavar="OUT",
        help="A .parquet, .csv, .ecsv, .fits or .vot file. Without it, standard output. For "
        "classify, periods and features, FOLDER/ is a Parquet dataset that a rerun resumes.",
    ),
]
DeviceName = Annotated[
    str,
    Option("--device", metavar="auto|cpu|cuda", help="auto takes a GPU for a large job."),
]
Threads = Annotated[int | None, Option(metavar="N", help="CPU threads. [default: every core]")]
Workers = Annotated[
    int | None,
    Option(metavar="N", help="Start a local Dask cluster, with a worker a GPU if there are GPUs."),
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Join a Dask cluster, by address or by its scheduler's .json."),
]
PartSize = Annotated[
    int | None,
    Option(
        min=1,
        metavar="POINTS",
        help="Measurements in each part of a new dataset. [default: 250,000 to 16 million]",
    ),
]
FromFeatures = Annotated[
    str | None,
    Option(
        metavar="FEATURES",
        help="In place of INPUT: a file or dataset from `gpuvar features`. Nothing is searched.",
    ),
]
ModelName = Annotated[
    str,
    Option(
        "--model",
        metavar="general|asassn|lpv|DIR",
        help="A shipped model, or a trained one's folder.",
    ),
]
MinPeriod = Annotated[float, Option(metavar="DAYS", help="The shortest period to search.")]
MaxPeriod = Annotated[float, Option(metavar="DAYS", help="The longest period to search.")]
Seed = Annotated[int, Option(min=0, metavar="N", help="Seed of the random numbers.")]


def say(message: str) -> None:
    print(message, file=sys.stderr)


def open_device(name: str, threads: int | None) -> "Device":
    """Select the device, and hold Arrow to the same number of threads."""
    import pyarrow

    from gpuvar.device import select_device

    device = select_device(name, threads)
    pyarrow.set_cpu_count(device.threads)
    return device
