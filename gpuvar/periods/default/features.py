"""What the models know of a star. Names and meanings stand beside the kernels that compute them."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from gpuvar.device import Array
from gpuvar.device.declarations import descriptions
from gpuvar.periods.default.candidates import Candidates
from gpuvar.periods.series import Series


@cache
def feature_descriptions() -> dict[str, str]:
    """Every feature, in the order of `Measurements.features`."""
    scatter = descriptions("Scatter")
    return {
        **{f"peak_{name}": text for name, text in descriptions("Candidate").items()},
        **descriptions("Standing"),
        **descriptions("Shape"),
        **scatter,
        **{f"residual_{name}": f"of the residuals at P: {text}" for name, text in scatter.items()},
        **descriptions("Magnitudes"),
    }


def scale_free_count() -> int:
    """So many features, from the first, stay the same when magnitudes or errors are rescaled."""
    return len(feature_descriptions()) - len(descriptions("Magnitudes"))


@dataclass(frozen=True)
class Measurements:
    """On the device."""

    stars: Array
    """The batch's `Star` records, with a status of ok only where there is a measurement."""
    peaks: Array
    extremes: Array
    features: Array
    """(stars, features)"""


def measure(series: Series, candidates: Candidates, score: Array, rank: int = 0) -> Measurements:
    """Fold each star at its candidate of this rank, 0 being the best, and compute its features."""
    choice = series.launch(
        "choose",
        search=series.search,
        frequency=candidates.frequency,
        candidates=candidates.records,
        score=score,
        rank=rank,
    )
    series = replace(series, stars=choice.entrants)
    folded = series.launch("fold", main=series.main, peaks=choice.peaks)
    records = [
        choice.chosen,
        choice.standings,
        folded.shapes,
        series.launch("statistics", series=series.main).scatter,
        series.launch("statistics", series=folded.residuals).scatter,
        folded.magnitudes,
    ]
    features = series.device.xp.concatenate(records, axis=1).view(np.float32)
    return Measurements(series.stars, choice.peaks, folded.extremes, features)
