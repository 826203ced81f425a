"""The commands that run a model over light curves."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import FromFeatures, MaxPeriod, MinPeriod, ModelName, Output, say
from gpuvar.cli.running import runs_job
from gpuvar.cli.stars import Deredden, Rules, Stars
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD

if TYPE_CHECKING:
    from gpuvar.io import Reader
    from gpuvar.run.jobs import Job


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
) -> "Job":
    """Give each star a type, probabilities, a period and an amplitude.

    Example: gpuvar classify curves.parquet -o catalogue.parquet
    """
    from gpuvar.run.jobs import Classify, parse_priors

    return Classify(
        stars=stars,
        deredden=deredden,
        model=model,
        rules=rules,
        priors=parse_priors(prior or []),
        min_period=min_period,
        max_period=max_period,
        from_features=bool(from_features),
    )


@runs_job
def features(
    stars: Stars = None,
    deredden: Deredden = False,
    model: ModelName = "general",
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
) -> "Job":
    """Compute the features from which a model classifies.

    Example: gpuvar features curves.parquet -o features.parquet
    """
    from gpuvar.run.jobs import Features

    return Features(
        stars=stars, deredden=deredden, model=model, min_period=min_period, max_period=max_period
    )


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
    from gpuvar.io.writing.results import write
    from gpuvar.matching.table import star_table

    write(star_table(reader, stars or [], table, cds, cds_url, say), output)


COMMANDS = (classify, features, crossmatch)
