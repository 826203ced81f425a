"""The commands that train a model and score a result."""

import json
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import DeviceName, Seed, Threads, open_device, say
from gpuvar.cli.stars import Deredden, Rules, Stars
from gpuvar.errors import GpuvarError

if TYPE_CHECKING:
    from gpuvar.io import Reader


@reads_curves
def train(
    reader: "Reader",
    labels: Annotated[
        list[str],
        Option(
            metavar="TABLE", help="source_id, and group or type. One table, or one for each INPUT."
        ),
    ],
    output: Annotated[str, Option("--output", "-o", metavar="DIR", help="The model's folder.")],
    recipe: Annotated[
        str, Option(metavar="general|asassn|lpv", help="The kind of model.")
    ] = "general",
    learner: Annotated[
        str | None,
        Option(
            metavar="network|xgboost|forest",
            help="general: the classifier. A forest is cuML's on a GPU. [default: network]",
        ),
    ] = None,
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
    trees: Annotated[
        int | None,
        Option(
            min=1,
            max=10_000,
            metavar="N",
            help="Trees in a forest, or rounds of --learner xgboost. [default: 200; asassn: 800]",
        ),
    ] = None,
    per_group: Annotated[
        int | None,
        Option(min=1, metavar="N", help="asassn: use at most N stars of each group of each table."),
    ] = None,
    refine: Annotated[
        bool,
        Option(
            "--refine", help="asassn: classify with V1, refine, drop the uncertain, and retrain."
        ),
    ] = False,
    augment: Annotated[
        bool,
        Option("--augment", help="asassn: add made stars, and draw the colours that are missing."),
    ] = False,
    rules: Rules = None,
    seed: Seed = 0,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Fit a model to labelled stars. Where the labels have a split, only `train` is used.

    Example: gpuvar train curves.parquet --labels catalogue.csv -o my-model
    """
    from gpuvar.inference.folder import check_destination
    from gpuvar.matching import StarTables
    from gpuvar.models.recipes import RECIPES
    from gpuvar.training import LEARNERS, TrainingOptions
    from gpuvar.training.surveys import read_surveys

    if recipe not in RECIPES:
        raise GpuvarError(f"unknown recipe {recipe!r}: choose {', '.join(RECIPES)}")
    if learner not in (None, *LEARNERS[recipe]):
        raise GpuvarError(
            f"the recipe {recipe} has no learner {learner!r}: choose {', '.join(LEARNERS[recipe])}"
        )
    if seed >= 2**32:  # The limit of scikit-learn and cuML.
        raise GpuvarError(f"the seed must be below {2**32:,}")
    check_destination(Path(output))
    options = TrainingOptions(
        open_device(device, threads),
        seed,
        train_periods,
        draws,
        say,
        trees,
        per_group,
        refine,
        augment,
        rules,
        learner or LEARNERS[recipe][0],
    )
    fit = import_module(f"gpuvar.training.{recipe}.fitting").fit
    fit(read_surveys(reader, labels, StarTables.open(stars, deredden)), Path(output), options)
    say(f"Trained on {options.device.description}. The model is in {output}")


def evaluate(
    result: Annotated[str, Argument(metavar="RESULT", help="A table from classify or periods.")],
    labels: Annotated[
        str,
        Option(
            metavar="TABLE", help="A catalogue: ids or positions, and types, groups or periods."
        ),
    ],
    split: Annotated[
        str | None,
        Option(
            metavar="NAME|all", help="The stars to score. [default: test, if the labels have it]"
        ),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the scores as JSON.")] = False,
) -> None:
    """Score a result against a catalogue: groups, types, confusion and period agreement.

    Example: gpuvar evaluate catalogue.parquet --labels truth.csv
    """
    from gpuvar.evaluation import scoring
    from gpuvar.evaluation.text import report
    from gpuvar.io.writing.results import read_table

    scores = scoring.evaluate(read_table(result), read_table(labels), split)
    print(json.dumps(scores, indent=1) if as_json else report(scores))


COMMANDS = (train, evaluate)
