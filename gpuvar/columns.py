"""The columns of a result: each one's unit and meaning, and how a table is put together."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from gpuvar.curves import LightCurves

COLUMNS = {
    "status": ("", "ok, or why the star has no result"),
    "n_points": ("", "Usable measurements"),
    "group": ("", "The most probable class"),
    "probability": ("", "Calibrated probability of that class"),
    "period": ("d", "Period, orbital for binaries; null for a star that is not periodic"),
    "best_period": ("d", "The best candidate period, significant or not"),
    "period_err": ("d", "One-sigma error of best_period"),
    "false_alarm": ("", "Probability that white noise gives a peak as high as best_period's"),
    "amplitude": ("mag", "Range of the folded curve; without a period, the 5-95% range"),
    "mean_mag": ("mag", "Mean magnitude, weighted by inverse variance"),
    "epoch": ("d", "Time of deepest minimum for a binary, else of maximum light"),
    "band": ("", "The band of amplitude, mean_mag, epoch and the shape: that with most points"),
    "reduced_chi2": ("", "Chi-square about mean_mag, over the number of points less one"),
}


def names(choices: Sequence[str], codes: np.ndarray, valid: np.ndarray | None = None) -> pa.Array:
    """A text column from indices into `choices`, null where not `valid`."""
    return pa.array(choices, pa.string()).take(
        pa.array(codes, mask=None if valid is None else ~valid)
    )


def result_table(
    curves: LightCurves,
    columns: Mapping[str, np.ndarray | pa.Array],
    described: Mapping[str, tuple[str, str]] | None = None,
) -> pa.Table:
    """The id, then `columns` with NaN as null, then what the reader learned of each star.

    `described` gives the unit and meaning of columns that are not in COLUMNS.
    """
    known = COLUMNS | dict(described or {})
    fields, arrays = [], []
    for name, values in columns.items():
        arrays.append(pa.array(values, from_pandas=True))
        unit, description = known[name]
        metadata = {"description": description} | ({"unit": unit} if unit else {})
        fields.append(pa.field(name, arrays[-1].type, metadata=metadata))
    stars = curves.stars
    return pa.table(
        [stars.column(0), *arrays, *stars.columns[1:]],
        schema=pa.schema([stars.field(0), *fields, *list(stars.schema)[1:]]),
    )
