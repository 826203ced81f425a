"""The commands that show results."""

import inspect
import warnings
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import (
    DeviceName,
    MaxPeriod,
    MinPeriod,
    ModelName,
    Seed,
    Threads,
    open_device,
    say,
)
from gpuvar.cli.stars import Deredden, Rules, Stars
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange

if TYPE_CHECKING:
    from gpuvar.io import Reader


@reads_curves
def plot(
    reader: "Reader",
    output: Annotated[
        str,
        Option(
            "--output",
            "-o",
            metavar="OUT",
            help="A .png, .svg or .pdf file. Several stars get a page each of a PDF; otherwise a "
            "file each, OUT-ID.png, and OUT is a sheet of their folds.",
        ),
    ],
    ids: Annotated[
        list[str] | None, Option("--id", metavar="ID", help="Plot this star. May be repeated.")
    ] = None,
    max_stars: Annotated[
        int, Option(min=1, metavar="N", help="Without --id, plot the first N stars.")
    ] = 24,
    result: Annotated[
        str | None,
        Option(
            "--result",
            metavar="RESULT",
            help="Show this output of classify or periods, in place of classifying again.",
        ),
    ] = None,
    period: Annotated[
        float | None, Option(metavar="DAYS", help="Fold at this period of your own.")
    ] = None,
    dpi: Annotated[int, Option(min=30, max=1200, metavar="N", help="Pixels an inch.")] = 200,
    stars: Stars = None,
    deredden: Deredden = False,
    model: ModelName = "general",
    rules: Rules = None,
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Draw each star's fold, probabilities, light curve and periodogram.

    Example: gpuvar plot curves.parquet --id 5 -o star.png
    """
    from gpuvar.plots import api
    from gpuvar.plots.selection import checked_output

    path, limits = checked_output(output, api.SUFFIXES), PeriodRange(min_period, max_period)
    chosen = open_device(device, threads)
    if ids:
        curves, more = api.named_stars(reader, ids), False
    else:
        curves, more = api.first_stars(reader, max_stars)
    options = {"stars": stars, "deredden": deredden, "model": model, "rules": rules}
    described = api.describe(curves, result, period, limits, device=chosen, **options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The figure shows a box for each.
        files = api.save(described, path, limits, dpi)
    if len(files) > 1:
        say(f"{len(files):,} stars in {files[0]} to {files[-1]}, and a sheet of folds in {output}")
    else:
        say(f"{len(curves):,} star{'s' * (len(curves) > 1)} in {output}")
    if more:
        say(f"These are the first {max_stars:,}: pick others with --id, or raise --max-stars")


@reads_curves
def report(
    reader: "Reader",
    result: Annotated[
        str, Argument(metavar="RESULT", help="A file or dataset from classify or periods.")
    ],
    output: Annotated[str, Option("--output", "-o", metavar="OUT.html", help="The page.")],
    labels: Annotated[
        str | None, Option(metavar="TABLE", help="Score the result against this catalogue.")
    ] = None,
    split: Annotated[
        str | None,
        Option(
            metavar="NAME|all", help="The stars to score. [default: test, if the labels have it]"
        ),
    ] = None,
    stars: Stars = None,
    seed: Seed = 0,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Write one offline page on which to browse a result, refold and relabel.

    Example: gpuvar report catalogue.parquet curves.parquet -o report.html
    """
    from gpuvar.report import write_report

    chosen = open_device(device, threads)
    notes = write_report(
        result, reader, output, labels=labels, split=split, stars=stars, seed=seed, device=chosen
    )
    say("\n".join([*notes, f"Open {output} in a browser"]))


# RESULT comes before the INPUT... that `reads_curves` puts first.
_parameters = sorted(
    inspect.signature(report).parameters.values(), key=lambda p: p.name != "result"
)
report.__signature__ = inspect.Signature(_parameters)  # type: ignore[attr-defined]

COMMANDS = (plot, report)
