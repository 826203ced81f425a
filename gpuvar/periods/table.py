"""The job behind `gpuvar periods`: one batch in, a row a star out, by any method."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from gpuvar.columns import search_table, with_columns
from gpuvar.crossmatch.photometry import star_column
from gpuvar.curves import LightCurves
from gpuvar.device import Device
from gpuvar.models.labels import number_column
from gpuvar.periods import asassn
from gpuvar.periods.aliases import find_aliases, flag_peaks, lowest_alias
from gpuvar.periods.centred import upload
from gpuvar.periods.choice import ECLIPSE_SHAPE, SIGNIFICANT, Choice
from gpuvar.periods.fits import prewhiten
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods import LOMB_SCARGLE, SEARCHES, STRING
from gpuvar.periods.search import TESTED_ORDERS, Search
from gpuvar.periods.sweeps import Peaks
from gpuvar.pipeline import DefaultSearch
from gpuvar.series import Series

Columns = dict[str, tuple[np.ndarray, str, str]]
"""Values, unit and meaning, by name."""

OWN_ORDERS = {"gls": (1,), "mhaov": (5,)}
"""The methods whose peak has a false-alarm probability of its own."""


@dataclass(frozen=True)
class PeriodJob:
    method: str
    limits: PeriodRange
    default: DefaultSearch | None
    """For `auto`."""
    peaks: int
    further: int
    """How many periods to add by prewhitening."""

    def __call__(self, curves: LightCurves, device: Device) -> pa.Table:
        extra: Columns = {}
        found = None
        if self.default:
            table = self.default.periods(curves, device)
            series = Series.prepare(curves, device, self.limits)
        else:
            clip = asassn.CLIP if self.method == "asassn" else 0
            search = Search.begin(curves, device, self.limits, clip, SEARCHES.get(self.method))
            if self.method == "asassn":
                frequency, extra = _by_the_paper(curves, search)
            else:
                found = search.peaks(SEARCHES[self.method])
                frequency = self._settle(search, found.frequency[:, 0])
            table, series = self._describe(curves, search, frequency), search.series

        period = number_column(table, "period")
        rival = find_aliases(series, 1 / period, 1 / self.limits.min_period)["rival"]
        alias = 1 / np.where(rival > 0, rival, np.nan)
        extra = {
            "alias_period": (alias, "d", "An alias of period that fits about as well, if any"),
            **extra,
        }
        if self.peaks:
            search = Search.begin(curves, device, self.limits)
            extra |= self._peak_columns(search, found or search.peaks(LOMB_SCARGLE))
        extra |= self._further_columns(curves, device, number_column(table, "best_period"))
        return _with_columns(table, extra)

    def _settle(self, search: Search, frequency: np.ndarray) -> np.ndarray:
        lattice = find_aliases(search.series, frequency, 1 / self.limits.min_period)["lattice"]
        return lowest_alias(frequency, lattice, search.stars["min_frequency"])

    def _describe(self, curves: LightCurves, search: Search, frequency: np.ndarray) -> pa.Table:
        """The default search's columns, from its fold at this frequency."""
        series, device, fits = search.series, search.series.device, search.fit(frequency)
        at = np.nan_to_num(frequency, nan=1)
        peaks = upload(device, "Peak", len(series), frequency=at, error=fits["error"])
        folded = series.launch("fold", main=series.main, peaks=peaks)
        choice = Choice(
            search.stars,
            device.records(peaks, "Peak"),
            device.records(folded.extremes, "Extremes"),
            np.full(len(series), -np.inf),
            device.records(folded.shapes, "Shape")["faint_fraction"],
            self.limits,
        )
        chance = search.false_alarm(fits, OWN_ORDERS.get(self.method, TESTED_ORDERS))
        eclipsing = choice.faint_fraction < ECLIPSE_SHAPE
        return search_table(
            curves, choice.stars, choice.columns(chance, chance < SIGNIFICANT, eclipsing)
        )

    def _peak_columns(self, search: Search, found: Peaks) -> Columns:
        found = found[:, : self.peaks]
        flagged = flag_peaks(search.batch, found.frequency)
        power = -found.height if SEARCHES.get(self.method) is STRING else found.height
        columns: Columns = {}
        for i in range(self.peaks):
            name = f"peak{i + 1}"
            columns |= {
                f"{name}_period": (1 / found.frequency[:, i], "d", f"Period of peak {i + 1}"),
                f"{name}_power": (power[:, i], "", "Its power, or string length"),
                f"{name}_alias": (flagged[:, i], "", "Whether the sampling could have made it"),
            }
        return columns

    def _further_columns(self, curves: LightCurves, device: Device, period: np.ndarray) -> Columns:
        columns: Columns = {}
        for i in range(2, self.further + 2):
            curves = prewhiten(curves, period, device)
            search = Search.begin(curves, device, self.limits)
            frequency = self._settle(search, search.peaks(LOMB_SCARGLE).frequency[:, 0])
            period, fits = 1 / frequency, search.fit(frequency, max_order=1)
            size = 2 * np.hypot(fits["cosine"][:, 1], fits["sine"][:, 1])
            measured = curves.in_magnitudes & (fits["order"] > 0)
            size = np.where(measured, size * search.batch.stars["scale"], np.nan)
            columns |= {
                f"period_{i}": (period, "d", "Lomb-Scargle period, with earlier periods removed"),
                f"amplitude_{i}": (size, "mag", "Range of its sinusoid"),
                f"false_alarm_{i}": (search.false_alarm(fits, (1,)), "", "Its false-alarm chance"),
            }
        return columns


def _by_the_paper(curves: LightCurves, search: Search) -> tuple[np.ndarray, Columns]:
    j_k, j, k = (star_column(curves.stars, name) for name in ("j_k", "j_mag", "k_mag"))
    frequency, found = asassn.choose_frequency(search, np.where(np.isnan(j_k), j - k, j_k))
    return frequency, {
        "string_phase": (found["string_phase"], "", "String length T(phi|P) at best_period"),
        "string_time": (found["string_time"], "", "String length T(t), in time order"),
        "slow": (found["slow"], "", "Whether periods under 25 d were ruled out"),
    }


def _with_columns(table: pa.Table, extra: Columns) -> pa.Table:
    """The table with these columns after its own, and before the reader's."""
    values = {name: column[0] for name, column in extra.items()}
    described = {name: column[1:] for name, column in extra.items()}
    return with_columns(table, table.column_names.index("band") + 1, values, described)
