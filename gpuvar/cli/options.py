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
        help="A .parquet, .csv, .ecsv, .fits or .vot file. Without it, standard output.",
    ),
]
DeviceName = Annotated[
    str, Option("--device", metavar="auto|cpu|cuda", help="auto takes a GPU when one works.")
]
Threads = Annotated[int | None, Option(metavar="N", help="CPU threads. [default: every core]")]
ModelName = Annotated[
    str,
    Option("--model", metavar="general|DIR", help="A shipped model, or a trained one's folder."),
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
