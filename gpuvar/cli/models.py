"""The commands that train a model and score a result."""

import json
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import DeviceName, Seed, Threads, open_device, say
from gpuvar.cli.stars import Deredden, Stars
from gpuvar.errors import GpuvarError

if TYPE_CHECKING:
    from gpuvar.io import Reader


@reads_curves
def train(
    reader: "Reader",
    labels: Annotated[
        list[str],
        Option(metavar="TABLE", help="source_id and group. One table, or one for each INPUT."),
    ],
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The model's folder.")],
    recipe: Annotated[
        str, Option(metavar="general|asassn|lpv", help="The kind of model.")
    ] = "general",
    stars: Stars = None,
    deredden: Deredden = False,
    train_periods: Annotated[
        bool,
        Option(
            "--train-periods", help="general: fit the period search too, to the labels' periods."
        ),
    ] = False,
    draws: Annotated[
        int, Option(min=0, metavar="N", help="lpv: draws of the random search.")
    ] = 200,
    seed: Seed = 0,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Fit a model to labelled stars. Where the labels have a split, only `train` is used.

    Example: gpuvar train curves.parquet --labels catalogue.csv -o my-model
    """
    from gpuvar.crossmatch import StarTables
    from gpuvar.models.folder import check_destination
    from gpuvar.recipes import RECIPES
    from gpuvar.training import TrainingOptions
    from gpuvar.training.surveys import read_surveys

    if recipe not in RECIPES:
        raise GpuvarError(f"unknown recipe {recipe!r}: choose {', '.join(RECIPES)}")
    check_destination(Path(output))
    options = TrainingOptions(open_device(device, threads), seed, train_periods, draws, say)
    fit = import_module(f"gpuvar.training.{recipe}").fit
    fit(read_surveys(reader, labels, StarTables.open(stars, deredden)), Path(output), options)
    say(f"Trained on {options.device.description}. The model is in {output}")


def evaluate(
    result: Annotated[str, Argument(metavar="RESULT", help="A table from classify or periods.")],
    labels: Annotated[str, Option(metavar="TABLE", help="source_id, and group or period.")],
    split: Annotated[
        str | None,
        Option(
            metavar="NAME|all", help="The stars to score. [default: test, if the labels have it]"
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score a result against a catalogue: groups, confusion and period agreement.

    Example: gpuvar evaluate catalogue.parquet --labels truth.csv
    """
    from gpuvar.io.results import read_table
    from gpuvar.models import scoring

    scores = scoring.evaluate(read_table(result), read_table(labels), split)
    print(json.dumps(scores, indent=1) if as_json else _report(scores))


def _report(scores: dict[str, Any]) -> str:
    lines = [f"{scores['stars']:,} stars (split: {scores['split']})"]
    if groups := scores.get("groups"):
        by_group = groups["by_group"]
        lines += [
            f"\nGroup right: {_cell(groups['right'])} of {groups['stars']:,}; "
            f"macro F1 {groups['macro_f1']:.3f}",
            f"Probability above 0.9: {_cell(groups['confident'])}, "
            f"of which {_cell(groups['confident_right'])} are right\n",
            _grid(
                {k: {m: v for m, v in row.items() if m != "given"} for k, row in by_group.items()}
            ),
            "\nThe catalogue's group (rows) against the result's (columns)",
            _grid({group: row["given"] for group, row in by_group.items()}),
        ]
    if periods := scores.get("periods"):
        lines += [
            f"\nPeriod right: {_cell(periods['right'])} of {periods['stars']:,}; "
            f"{_cell(periods['within_factor_2'])} up to a factor of 2",
            f"Right, under 10 d and drifting by under 0.1 cycle: {_cell(periods['in_phase'])}\n",
            _grid(periods["by_label"]),
        ]
    return "\n".join(lines)


def _cell(value: float | None) -> str:
    return "-" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:.1%}"


def _grid(rows: dict[str, dict[str, Any]]) -> str:
    header = ["", *next(iter(rows.values()))]
    cells = [header, *([name, *map(_cell, row.values())] for name, row in rows.items())]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([name.ljust(widths[0]), *map(str.rjust, rest, widths[1:])])
        for name, *rest in cells
    )


COMMANDS = (train, evaluate)
