"""The columns of a result: each one's unit and meaning, and how a table is put together."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import LightCurves, described, to_arrow

COLUMNS = {
    "status": ("", "ok, or why the star has no result"),
    "n_points": ("", "Usable measurements"),
    "group": ("", "The most probable class, unless `reason` names a rule that overruled it"),
    "probability": ("", "Calibrated probability of the most probable class"),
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


def names(choices: Sequence[str], codes: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """A text column from indices into `choices`, null where not `valid`."""
    text = to_arrow(choices).take(to_arrow(codes))
    return (
        text if valid is None else pc.if_else(to_arrow(valid), text, pa.nulls(len(text), text.type))
    )


def result_table(
    curves: LightCurves,
    columns: Mapping[str, np.ndarray | pa.Array],
    others: Mapping[str, tuple[str, str]] | None = None,
) -> pa.Table:
    """The id, then `columns` with NaN as null, then what the reader learned of each star.

    `others` gives the unit and meaning of columns that are not in COLUMNS.
    """
    known = COLUMNS | dict(others or {})
    fields, arrays = [], []
    for name, values in columns.items():
        arrays.append(to_arrow(values) if isinstance(values, np.ndarray) else values)
        unit, description = known[name]
        fields.append(described(name, arrays[-1].type, description, unit))
    stars = curves.stars
    return pa.table(
        [stars.column(0), *arrays, *stars.columns[1:]],
        schema=pa.schema([stars.field(0), *fields, *list(stars.schema)[1:]]),
    )
