"""What a catalogue says of some stars, and when a period agrees with it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.errors import GpuvarError
from gpuvar.groups import LONG_PERIOD

LPV = "LPV"
SHORT_TOLERANCE, LONG_TOLERANCE, LONG_FROM_DAYS = 1e-3, 0.1, 50
DOUBLE_MODE_RATIOS = (0.735, 0.752)
"""The first overtone's period over the fundamental's, in double-mode RR Lyrae stars."""


def text_column(table: pa.Table, name: str) -> np.ndarray:
    """With "" for a null or a missing column."""
    if name not in table.column_names:
        return np.full(len(table), "")
    text = pc.utf8_trim_whitespace(table[name].cast(pa.string()).fill_null(""))
    coded = text.combine_chunks().dictionary_encode()
    return np.array(coded.dictionary.to_pylist(), str)[coded.indices.to_numpy()]


def number_column(table: pa.Table, name: str) -> np.ndarray:
    """With NaN for a null or a missing column."""
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    try:
        return table[name].cast(pa.float64()).fill_null(np.nan).to_numpy()
    except pa.ArrowInvalid as error:
        raise GpuvarError(f"the column {name} must hold numbers: {error}") from error


def listed_rows(listed: pa.ChunkedArray, source_id: pa.ChunkedArray) -> pa.ChunkedArray:
    """Each id's row among the labels' ids, or null."""
    known = listed.cast(pa.string()).combine_chunks()
    rows = pc.index_in(source_id.cast(pa.string()), known, skip_nulls=True)
    counts = pc.value_counts(known.drop_null())
    repeated = counts.filter(pc.greater(counts.field("counts"), 1))
    if repeated and rows.null_count < len(rows):
        raise GpuvarError(f"the labels list the star {repeated[0]['values']} more than once")
    return rows


@dataclass(frozen=True)
class Labels:
    """An entry a star, with "" or NaN where the catalogue is silent."""

    group: np.ndarray
    """LPV stands for either of the long-period groups."""
    label: np.ndarray
    """The catalogue's own name for the class."""
    type: np.ndarray
    split: np.ndarray
    period: np.ndarray
    amplitude: np.ndarray
    other: np.ndarray
    """Whether the group is OTHER: a variable outside the groups, which has no `group` here."""

    @classmethod
    def from_table(cls, table: pa.Table) -> Self:
        group, label = text_column(table, "group"), text_column(table, "label")
        period = number_column(table, "period")
        return cls(
            np.where((group == "") & (label == LPV), LPV, np.where(group == "OTHER", "", group)),
            np.where(label == "", group, label),
            text_column(table, "type"),
            text_column(table, "split"),
            np.where(period > 0, period, np.nan),
            number_column(table, "amplitude"),
            group == "OTHER",
        )

    @classmethod
    def matching(cls, table: pa.Table, source_id: pa.ChunkedArray) -> Self:
        """The catalogue's entries for these ids, in their order."""
        columns = set(table.column_names)
        if "source_id" not in columns or not columns & {"group", "period"}:
            raise GpuvarError(
                "labels need the column source_id, and group or period; "
                f"these have {', '.join(table.column_names)}"
            )
        return cls.from_table(table.take(listed_rows(table["source_id"], source_id)))

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    def __getitem__(self, stars: np.ndarray) -> Self:
        return type(self)(*(getattr(self, field.name)[stars] for field in fields(self)))

    def allowed(self, classes: Sequence[str]) -> np.ndarray:
        """(stars, classes): which answers are right."""
        either = (self.group == LPV)[:, None] & np.isin(classes, LONG_PERIOD)
        return either | (self.group[:, None] == np.asarray(classes))

    def is_period(self, period: np.ndarray) -> np.ndarray:
        """Whether each period, (stars) or (periods, stars), is the catalogue's."""
        tolerance = np.where(self.period > LONG_FROM_DAYS, LONG_TOLERANCE, SHORT_TOLERANCE)
        ratio = period / self.period
        lesser = np.minimum(ratio, 1 / ratio)
        other_mode = (lesser > DOUBLE_MODE_RATIOS[0]) & (lesser < DOUBLE_MODE_RATIOS[1])
        return (np.abs(ratio - 1) < tolerance) | (other_mode & (self.type == "RRD"))
