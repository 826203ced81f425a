"""The columns of a result: each one's unit and meaning, and how a table is put together."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves, described, to_arrow
from gpuvar.curves.arrow import distinct
from gpuvar.device.declarations import enumeration

COLUMNS = {
    "status": ("", "ok, or why the star has no result"),
    "n_points": ("", "Usable measurements"),
    "group": ("", "The most probable class, unless `reason` names a rule that overruled it"),
    "probability": ("", "Calibrated probability of the most probable class"),
    "novelty": (
        "",
        "Probability of being unlike any class: an outburst, a quasar, a dipper",
    ),
    "period": ("d", "Period, orbital for binaries; null for a star that is not periodic"),
    "best_period": ("d", "The best candidate period, significant or not"),
    "period_err": ("d", "One-sigma error of best_period"),
    "false_alarm": ("", "Probability that white noise gives a peak as high as best_period's"),
    "amplitude": ("mag", "Range of the folded curve; without a period, the 5-95% range"),
    "mean_mag": ("mag", "Mean magnitude, weighted by inverse variance"),
    "epoch": ("d", "Time of deepest minimum for a binary, else of maximum light"),
    "baseline": ("d", "Time from the first measurement used to the last"),
    "band": ("", "The band of amplitude, mean_mag, epoch and the shape: that with most points"),
    "reduced_chi2": ("", "Chi-square about mean_mag, over the number of points less one"),
}


_field = lru_cache(1024)(described)


def names(choices: Sequence[str], codes: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """A text column from indices into `choices`, null where not `valid`."""
    return _with_null(tuple(choices)).take(
        to_arrow(codes if valid is None else np.where(valid, codes, np.int32(len(choices))))
    )


def words(text: np.ndarray) -> pa.Array:
    """A text column, null where empty."""
    return names(*distinct(text), text != "")


@lru_cache
def _with_null(choices: tuple[str, ...]) -> pa.Array:
    return pa.concat_arrays([to_arrow(choices), pa.nulls(1, pa.string())])


def result_table(
    curves: LightCurves,
    columns: Mapping[str, np.ndarray | pa.Array],
    others: Mapping[str, tuple[str, str]] | None = None,
) -> pa.Table:
    """The id, then `columns`, then what the reader learned of each star."""
    return with_columns(curves.stars, 1, columns, others)


def search_table(
    curves: LightCurves,
    stars: np.ndarray,
    columns: Mapping[str, np.ndarray | pa.Array],
    others: Mapping[str, tuple[str, str]] | None = None,
    status: np.ndarray | None = None,
) -> pa.Table:
    """`columns`, between those that follow from the `Star` records. `status` overrules theirs."""
    measured = stars["n_main"] > 0
    named = np.array([bool(name) for name in curves.band_names])[stars["band"]]
    first = {
        "status": names(enumeration("Status"), stars["status"] if status is None else status),
        "n_points": curves.n_points,
    }
    last = {
        "baseline": np.where(measured, stars["span"], np.nan),
        "band": names(curves.band_names, stars["band"], measured & named),
    }
    return result_table(curves, {**first, **columns, **last}, others)


def with_columns(
    table: pa.Table,
    place: int,
    columns: Mapping[str, np.ndarray | pa.Array],
    others: Mapping[str, tuple[str, str]] | None = None,
) -> pa.Table:
    """The table with `columns` inserted, NaN as null.

    `others` gives the unit and meaning of columns that are not in COLUMNS.
    """
    known = COLUMNS | dict(others or {})
    fields, arrays = list(table.schema), table.columns
    for at, (name, values) in enumerate(columns.items(), place):
        arrays.insert(at, to_arrow(values) if isinstance(values, np.ndarray) else values)
        unit, description = known[name]
        fields.insert(at, _field(name, arrays[at].type, description, unit))
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields))
