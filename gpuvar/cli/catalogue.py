"""The commands that run a model over light curves."""

from typing import TYPE_CHECKING

from gpuvar.cli.inputs import reads_curves
from gpuvar.cli.options import (
    DeviceName,
    MaxPeriod,
    MinPeriod,
    ModelName,
    Output,
    Threads,
    open_device,
)
from gpuvar.cli.running import write_catalogue
from gpuvar.cli.stars import Deredden, Rules, Stars
from gpuvar.periods.limits import MAX_PERIOD, MIN_PERIOD, PeriodRange

if TYPE_CHECKING:
    from gpuvar.io import Reader


@reads_curves
def classify(
    reader: "Reader",
    output: Output = None,
    stars: Stars = None,
    deredden: Deredden = False,
    model: ModelName = "general",
    rules: Rules = None,
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Give each star a type, probabilities, a period and an amplitude.

    Example: gpuvar classify curves.parquet -o catalogue.parquet
    """
    from gpuvar.crossmatch import with_stars
    from gpuvar.recipes import open_model

    recipe = open_model(model, PeriodRange(min_period, max_period), rules)
    job = with_stars(recipe.classify, stars, deredden)
    write_catalogue(job, reader, output, open_device(device, threads))


@reads_curves
def features(
    reader: "Reader",
    output: Output = None,
    stars: Stars = None,
    deredden: Deredden = False,
    model: ModelName = "general",
    min_period: MinPeriod = MIN_PERIOD,
    max_period: MaxPeriod = MAX_PERIOD,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Compute the features from which a model classifies.

    Example: gpuvar features curves.parquet -o features.parquet
    """
    from gpuvar.crossmatch import with_stars
    from gpuvar.recipes import open_model

    recipe = open_model(model, PeriodRange(min_period, max_period))
    job = with_stars(recipe.features, stars, deredden)
    write_catalogue(job, reader, output, open_device(device, threads))


COMMANDS = (classify, features)
