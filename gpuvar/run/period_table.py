"""The job behind `gpuvar periods`: one batch in, a row a star out, by any method.

Each step launches its kernels and returns a function that fetches its columns, so that the batch
comes back once, when all the work is under way.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from gpuvar.columns import search_table, with_columns
from gpuvar.curves import LightCurves
from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant
from gpuvar.matching.photometry import star_column
from gpuvar.models.general.recipe import DefaultSearch
from gpuvar.periods.aliases import CHANCE_WINDOW, STRONG_WINDOW, launch_aliases
from gpuvar.periods.centred import Centred
from gpuvar.periods.default.choice import ECLIPSE_SHAPE, SIGNIFICANT, Choice
from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.methods import asassn
from gpuvar.periods.methods.search import TESTED_ORDERS, Search
from gpuvar.periods.methods.statistics import LOMB_SCARGLE, SEARCHES, STRING, WINDOW
from gpuvar.periods.methods.sweeps import Peaks, power_at
from gpuvar.periods.series import Series

Columns = dict[str, tuple[np.ndarray, str, str]]
"""Values, unit and meaning, by name."""
Later = Callable[[], Columns]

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
        series, statistic = Series.prepare(curves, device, self.limits), SEARCHES.get(self.method)
        later: list[Later] = []
        if statistic or self.peaks or self.further:
            search = Search.of(series, Centred.of(series), statistic or LOMB_SCARGLE)
        if statistic or self.peaks:
            found = search.peaks(max(self.peaks, 1))

        if self.default:
            frequency, fetch_table = _by_default(self.default, curves, series)
        elif statistic:
            frequency = search.best(found)
            fetch_table = self._describe(curves, search, frequency)
        else:
            clipped = Search.of(series, Centred.of(series, clip=asassn.CLIP), to_nyquist=True)
            chosen = asassn.choose_frequency(clipped, _colour(curves.stars))
            frequency = chosen.frequency
            fetch_table = self._describe(curves, clipped, frequency)
            later.append(partial(_paper_columns, chosen, device))
        aliases = launch_aliases(series, frequency, 1 / self.limits.min_period)
        if self.peaks:
            later.append(_peak_columns(search, found, self.peaks))
        for rank in range(2, self.further + 2):
            left = search.fit(frequency, constant("MAX_ORDER")).residuals
            search = Search.of(series, Centred.of(series, mag=left))
            frequency = search.best(search.peaks())
            later.append(_further_columns(search, frequency, rank))

        table, rival = fetch_table(), device.records(aliases, "Alias")["rival"]
        alias = 1 / np.where((rival > 0) & (star_column(table, "period") > 0), rival, np.nan)
        extra = {"alias_period": (alias, "d", "An alias of period that fits about as well, if any")}
        for fetch in later:
            extra |= fetch()
        values = {name: column[0] for name, column in extra.items()}
        described = {name: column[1:] for name, column in extra.items()}
        return with_columns(table, table.column_names.index("band") + 1, values, described)

    def _describe(
        self, curves: LightCurves, search: Search, frequency: Array
    ) -> Callable[[], pa.Table]:
        """The default search's columns, from its fold at this frequency."""
        series, records, fit = search.series, search.series.device.records, search.fit(frequency)
        folded = series.launch("fold", main=series.main, peaks=fit.peaks)

        def fetch() -> pa.Table:
            choice = Choice(
                search.stars,
                records(fit.peaks, "Peak"),
                records(folded.extremes, "Extremes"),
                np.full(len(series), -np.inf),
                records(folded.shapes, "Shape")["faint_fraction"],
                self.limits,
            )
            orders = OWN_ORDERS.get(self.method, TESTED_ORDERS)
            chance = search.false_alarm(records(fit.fits, "Harmonics"), orders)
            eclipsing = choice.faint_fraction < ECLIPSE_SHAPE
            columns = choice.columns(chance, chance < SIGNIFICANT, eclipsing)
            return search_table(curves, choice.stars, columns)

        return fetch


def _by_default(
    default: DefaultSearch, curves: LightCurves, series: Series
) -> tuple[Array, Callable[[], pa.Table]]:
    """This alone waits, since it is the host that settles whether a period is two cycles."""
    table = default.periods_of(curves, series)
    return series.device.to_device(1 / star_column(table, "best_period")), lambda: table


def _colour(stars: pa.Table) -> np.ndarray:
    j_k, j, k = (star_column(stars, name) for name in ("j_k", "j_mag", "k_mag"))
    return np.where(np.isnan(j_k), j - k, j_k)


def _paper_columns(chosen: asassn.PaperPeriods, device: Device) -> Columns:
    in_phase, in_time = device.to_host(chosen.lengths).T
    slow = device.records(chosen.shortlists, "Shortlist")["slow"] > 0
    return {
        "string_phase": (in_phase, "", "String length T(phi|P) at best_period"),
        "string_time": (in_time, "", "String length T(t), in time order"),
        "slow": (slow, "", "Whether periods under 25 d were ruled out"),
    }


def _peak_columns(search: Search, found: Peaks, count: int) -> Later:
    """A peak is flagged if the window is strong at it, or at its sum or gap with a higher one."""
    batch, device, ranks = search.batch, search.batch.device, np.arange(count)
    sign, peak = np.sign(ranks - ranks[:, None]), found.frequency[:, :count]
    shifts = abs(peak[:, :, None] + device.to_device(sign) * peak[:, None])
    shifts = device.xp.ascontiguousarray(shifts).reshape(len(batch), count * count)
    window = power_at(batch, WINDOW, shifts)

    def fetch() -> Columns:
        level = np.clip(CHANCE_WINDOW / np.maximum(batch.stars["n"], 1), STRONG_WINDOW, 0.9)
        strong = device.to_host(window).reshape(-1, count, count) > level[:, None, None]
        flagged = np.tril(strong | strong.swapaxes(1, 2)).any(axis=2)
        period, power = 1 / device.to_host(found.frequency), device.to_host(found.height)
        power = -power if search.statistic is STRING else power
        columns: Columns = {}
        for i in ranks:
            name = f"peak{i + 1}"
            columns |= {
                f"{name}_period": (period[:, i], "d", f"Period of peak {i + 1}"),
                f"{name}_power": (power[:, i], "", "Its power, or string length"),
                f"{name}_alias": (flagged[:, i], "", "Whether the sampling could have made it"),
            }
        return columns

    return fetch


def _further_columns(search: Search, frequency: Array, rank: int) -> Later:
    device, on_device = search.batch.device, search.fit(frequency, max_order=1).fits

    def fetch() -> Columns:
        fits, period = device.records(on_device, "Harmonics"), 1 / device.to_host(frequency)
        size = 2 * np.hypot(fits["cosine"][:, 1], fits["sine"][:, 1]) * search.batch.stars["scale"]
        size = np.where((search.stars["in_magnitudes"] != 0) & (fits["order"] > 0), size, np.nan)
        return {
            f"period_{rank}": (period, "d", "Lomb-Scargle period, with earlier periods removed"),
            f"amplitude_{rank}": (size, "mag", "Range of its sinusoid"),
            f"false_alarm_{rank}": (search.false_alarm(fits, (1,)), "", "Its false-alarm chance"),
        }

    return fetch
