"""The commands about this machine: how fast it is, and whether it works."""

import time
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from gpuvar.cli.options import DeviceName, Threads, open_device
from gpuvar.errors import GpuvarError


def bench(
    n_stars: Annotated[
        int | None,
        Option("--count", "-n", metavar="N", help="Stars. [default: 4,000; on a GPU 100,000]"),
    ] = None,
    points: Annotated[int, Option(metavar="N", help="Measurements a star.")] = 300,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Time `classify` on simulated stars in memory, stage by stage.

    Example: gpuvar bench --threads 1
    """
    from gpuvar.api import classify
    from gpuvar.diagnostics.timing import stage_seconds
    from gpuvar.simulation import simulate

    chosen = open_device(device, threads)
    if n_stars is None:
        n_stars = 4_000 if chosen.name == "cpu" else 100_000
    curves, _ = simulate(n_stars, points)
    classify(curves.take([0]), device=chosen)  # Loads the model and compiles the kernels.
    seconds = stage_seconds(curves, chosen)
    start = time.perf_counter()
    classify(curves, device=chosen)
    seconds["classify"] = time.perf_counter() - start
    print(f"{n_stars:,} simulated stars of {points:,} points on {chosen.description}")
    print(f"{'stage':<10}{'us a curve':>12}{'curves a second':>18}")
    for stage, spent in seconds.items():
        print(f"{stage:<10}{spent / n_stars * 1e6:>12.1f}{n_stars / spent:>18,.0f}")


def doctor(
    device: Annotated[
        str,
        Option(
            "--device",
            metavar="auto|cpu|cuda",
            help="auto checks a GPU too if one works; cuda fails unless one does.",
        ),
    ] = "auto",
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Also save the report, for a bug report."),
    ] = None,
    threads: Threads = None,
) -> None:
    """Say what is installed, check every model and method, and time the kernels.

    Example: gpuvar doctor -o doctor.txt
    """
    from gpuvar.diagnostics.doctor import HEADING, examine_machine

    if output and output.exists() and output.stat().st_size:
        with output.open("rb") as old:
            if old.read(len(HEADING)) != HEADING.encode():
                raise GpuvarError(f"{output} is not an earlier report: choose another name")
    with ExitStack() as stack:
        files = (
            [None, stack.enter_context(output.open("w", encoding="utf-8"))] if output else [None]
        )

        def say(line: str) -> None:
            for file in files:  # Flushed, so that a crash leaves all that came before it.
                print(line, file=file, flush=True)

        if not examine_machine(device, threads, say):
            raise Exit(1)


COMMANDS = (bench, doctor)
