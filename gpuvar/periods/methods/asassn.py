"""The period search of Jayasinghe et al. (2019), section 3.2.

Its choices, and their thresholds, are in `kernels/asassn/paper_period.cu`.
"""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from gpuvar.device import Array
from gpuvar.device.declarations import constant
from gpuvar.periods.methods import statistics
from gpuvar.periods.methods.search import Search
from gpuvar.periods.methods.sweeps import Grids, Statistic, grid_peaks_on, power_at, zoom

CLIP = 0.01
BOXES = statistics.boxes(bins=200, durations=(0.1, 0.3), growth=1)
ALL_SEARCHES = Statistic("paper_searches")
SERIES = statistics.harmonics(5, statistics.LOMB_SCARGLE.oversampling)
REFINED_PEAKS = 2
REFINED_SHARE = 0.01
"""Of the highest frequency: no grid that refines a period is wider."""


@dataclass(frozen=True)
class SlowRegion:
    """Where a star may not have a short period. The paper only draws this, in its figure 3.

    The limits are from `bench/period_accuracy.py --slow-region`.
    """

    red: float = 0.8
    """J-Ks beyond which the limit is `string_if_red`. A bluer star is never in the region."""
    string_if_red: float = 0.85
    string_without_colour: float = 0.45

    def limit(self, j_k: np.ndarray) -> np.ndarray:
        """The T(t) below which a star of this colour is slow."""
        with_colour = np.where(j_k > self.red, self.string_if_red, 0.0)
        return np.where(np.isnan(j_k), self.string_without_colour, with_colour)


SLOW_REGION = SlowRegion()


@dataclass(frozen=True)
class PaperPeriods:
    """On the device, and of the clipped curves. NaN for a star that is not `ok`."""

    frequency: Array
    lengths: Array
    """(stars, 2): T(phi|P) and T(t)."""
    shortlists: Array
    """The `Shortlist` structs."""


def choose_frequency(search: Search, j_k: np.ndarray) -> PaperPeriods:
    """For a search begun with CLIP. `j_k` is J-Ks, with NaN where unknown."""
    batch, device, smoother = search.batch, search.batch.device, statistics.SUPERSMOOTHER
    colour, slow_string = device.to_device(j_k), device.to_device(SLOW_REGION.limit(j_k))
    found = nominate(search)
    nominees = vars(found) | {
        "strings": power_at(batch, statistics.STRING, found.nominees),
        "scores": power_at(batch, smoother, found.nominees),
    }
    short = batch.launch(
        "shortlist_nominees",
        searched=search.records,
        oversampling=smoother.oversampling,
        j_k=colour,
        slow_string=slow_string,
        **nominees,
    )
    grids = Grids(short.grids, int(REFINED_SHARE * search.grids.longest))
    grid_peaks = grid_peaks_on(batch, smoother, grids)
    refined = zoom(batch, smoother, grids, grid_peaks, 1, most=REFINED_PEAKS)
    chosen = device.launch(
        "choose_by_string",
        len(batch),
        shortlists=short.shortlists,
        refined=refined.frequency,
        refined_scores=refined.height,
        refined_strings=power_at(batch, statistics.STRING, refined.frequency),
        **nominees,
    )
    return PaperPeriods(chosen.frequency, chosen.lengths, short.shortlists)


def nominate(search: Search) -> SimpleNamespace:
    """The three searches' frequencies as `nominees`, and the window's periods as `aliases`."""
    batch, grids, window_peaks = search.batch, search.grids, constant("WINDOW_PEAKS")
    grid_peaks = grid_peaks_on(batch, ALL_SEARCHES, grids)
    sinusoids, series, boxes = (
        zoom(batch, statistic, grids, grid_peaks, constant("PEAKS_A_SEARCH"), channel=channel)
        for channel, statistic in enumerate((statistics.LOMB_SCARGLE, SERIES, BOXES))
    )
    window = zoom(
        batch, statistics.WINDOW, grids, grid_peaks, window_peaks, most=window_peaks, channel=3
    )
    return batch.device.launch(
        "nominate",
        len(batch),
        searched=search.records,
        stars=batch.records,
        sinusoids=sinusoids.frequency,
        series=series.frequency,
        boxes=boxes.frequency,
        box_power=boxes.height,
        window=window.frequency,
        window_power=window.height,
    )
