"""The command that makes labelled stars."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gpuvar.cli.options import Seed, say
from gpuvar.errors import GpuvarError

TRUTH = ["source_id", "group", "period", "amplitude"]
"""The columns by which an earlier run's labels are known, and may be replaced."""


def simulate(
    n_stars: Annotated[int, Option("--count", "-n", metavar="N", help="How many stars.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The light curves.")],
    labels: Annotated[
        Path | None,
        Option(
            metavar="TABLE",
            help="Where the truth goes. [default: OUT with .labels before its suffix]",
        ),
    ] = None,
    points: Annotated[int, Option(metavar="N", help="Measurements a star.")] = 300,
    like: Annotated[
        list[str] | None,
        Option(metavar="INPUT", help="Borrow cadences and errors from these light curves."),
    ] = None,
    seed: Seed = 0,
) -> None:
    """Make labelled stars of every group, with a survey's cadence and noise.

    Example: gpuvar simulate -n 1000 -o made.parquet
    """
    from gpuvar import simulation
    from gpuvar.io.writing.replacing import protect_curves
    from gpuvar.io.writing.results import read_table, write

    if labels is None:
        labels = output.with_name(f"{output.stem}.labels{output.suffix}")
        if labels.exists() and not (
            output.exists() and read_table(str(labels)).column_names == TRUTH
        ):
            raise GpuvarError(f"{labels} exists: name the file for the truth with --labels")
    taken = [Path(path).resolve() for path in like or ()]
    if labels.resolve() in [*taken, output.resolve()] or output.resolve() in taken:
        raise GpuvarError("the curves and the labels each need a file of their own")
    curves, truth = simulation.simulate(n_stars, points, seed, like=like or None)
    protect_curves(labels)
    # Without an earlier run's labels beside them, even gpuvar's own curves may be real stars.
    write([curves.to_table()], str(output), replaces_curves=labels.exists())
    write([truth], str(labels))
    say(f"{n_stars:,} simulated stars in {output}, and their groups and periods in {labels}")


COMMANDS = (simulate,)
