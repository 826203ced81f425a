"""The screen and the refinement: from a series to a few dozen described frequencies a star."""

from dataclasses import dataclass

import numpy as np

from gpuvar.device import Array
from gpuvar.device.declarations import constant, descriptions
from gpuvar.inference.boosted import BoostedTrees
from gpuvar.periods.series import Series


@dataclass(frozen=True)
class Candidates:
    frequency: Array
    """(stars, candidates), in cycles a day."""
    records: Array
    """The `Candidate` structs of `kernels/search/candidates.cuh`."""

    @property
    def features(self) -> Array:
        """(stars, candidates, features)"""
        return self.records.view(np.float32)


def screen(series: Series) -> Array:
    """Each star's most promising frequencies, to a fraction of a peak's width."""
    grid = min(constant("OVERSAMPLING") * series.widest_grid, constant("MAX_FREQUENCIES"))
    tile_rows = int(np.clip(4 * series.longest, constant("SHORT_ROWS"), constant("MAX_ROWS")))
    sizes = {"grid": int(grid) + 3, "tile_rows": tile_rows}
    return series.launch(
        "screen", sizes, search=series.search, min_period=series.limits.min_period
    ).frequency


def refine(series: Series, coarse: Array) -> Candidates:
    out = series.launch("refine", search=series.search, coarse=coarse)
    return Candidates(out.frequency, out.candidates)


def rank(series: Series, candidates: Candidates, ranker: BoostedTrees) -> Array:
    """A score for each candidate: (stars, candidates)."""
    names = list(descriptions("Candidate"))
    scores = ranker.by_kernel(candidates.features.reshape(-1, len(names)), names, series.device)
    return scores.reshape(candidates.frequency.shape)
