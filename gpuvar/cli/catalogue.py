"""The commands that run a model over light curves."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import (
    FromFeatures,
    MaxPeriod,
    MinPeriod,
    ModelName,
    Output,
    say,
)
from gpuvar.cli.running import runs_job
from gpuvar.cli.stars import Deredden, Rules, Stars
from gpuvar.errors import GpuvarError
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange

if TYPE_CHECKING:
    from gpuvar.io import Reader
    from gpuvar.survey.task import Work


@runs_job
def classify(
    stars: Stars = None,
    deredden: Deredden = False,
    model: ModelName = "general",
    rules: Rules = None,
    prior: Annotated[
        list[str] | None,
        Option(
            metavar="CLASS=SHARE",
            help="A class's share of the input, as in NONVAR=0.98. May be repeated.",
        ),
    ] = None,
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    from_features: FromFeatures = None,
) -> "Work":
    """Give each star a type, probabilities, a period and an amplitude.

    Example: gpuvar classify curves.parquet -o catalogue.parquet
    """
    from gpuvar.crossmatch import with_stars
    from gpuvar.recipes import open_model
    from gpuvar.survey.task import Work

    recipe = open_model(model, PeriodRange(min_period, max_period), rules, _priors(prior or []))
    if not from_features:
        return Work(with_stars(recipe.classify, stars, deredden), cost=recipe.cost)
    if not hasattr(recipe, "reclassify"):
        raise GpuvarError(f"the model {model} cannot classify from features: give it light curves")
    if stars or deredden or (min_period, max_period) != (MIN_PERIOD, MAX_PERIOD):
        raise GpuvarError("the colours and the range of periods were settled by `gpuvar features`")
    if rules:
        raise GpuvarError("--rules needs light curves: features give groups, but no types")
    return Work(recipe.reclassify)


def _priors(choices: list[str]) -> dict[str, float]:
    try:
        return {name.strip(): float(share) for name, share in (c.rsplit("=", 1) for c in choices)}
    except ValueError:
        raise GpuvarError("--prior takes CLASS=SHARE, such as NONVAR=0.98") from None


@runs_job
def features(
    stars: Stars = None,
    deredden: Deredden = False,
    model: ModelName = "general",
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
) -> "Work":
    """Compute the features from which a model classifies.

    Example: gpuvar features curves.parquet -o features.parquet
    """
    from gpuvar.crossmatch import with_stars
    from gpuvar.recipes import open_model
    from gpuvar.survey.task import Work

    recipe = open_model(model, PeriodRange(min_period, max_period))
    return Work(with_stars(recipe.features, stars, deredden), cost=recipe.cost)


@reads_curves
def crossmatch(
    reader: "Reader",
    output: Output = None,
    stars: Stars = None,
    table: Annotated[
        bool, Option("--table", help="INPUT is a table of ids and positions, not light curves.")
    ] = False,
    cds: Annotated[
        bool,
        Option("--cds", help="Send the positions to CDS, for Gaia DR3, 2MASS and AllWISE."),
    ] = False,
    cds_url: Annotated[
        str | None, Option(metavar="URL", help="With --cds: another address of its service.")
    ] = None,
) -> None:
    """Write each star's colours, distance and Wesenheit magnitudes, as a table for --stars.

    Example: gpuvar crossmatch curves.parquet --stars gaia.vot --stars 2mass.csv -o stars.parquet
    """
    from gpuvar.crossmatch.table import star_table
    from gpuvar.io.results import write

    write(star_table(reader, stars or [], table, cds, cds_url, say), output)


COMMANDS = (classify, features, crossmatch)
