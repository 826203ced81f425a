"""What a catalogue says of some stars, and when a period agrees with it."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves.arrow import distinct, to_arrow, to_numpy
from gpuvar.errors import GpuvarError
from gpuvar.io.containers import cells
from gpuvar.taxonomy import LONG_PERIOD

LPV = "LPV"
SHORT_TOLERANCE, LONG_TOLERANCE, LONG_FROM_DAYS = 1e-3, 0.1, 50
DOUBLE_MODE_RATIOS = (0.735, 0.752)
"""The first overtone's period over the fundamental's, in double-mode RR Lyrae stars."""


def text_column(table: pa.Table, name: str) -> np.ndarray:
    """With "" for a null or a missing column."""
    if name not in table.column_names:
        return np.full(len(table), "")
    coded = table[name].cast(pa.string()).combine_chunks().dictionary_encode()
    words = [*pc.utf8_trim_whitespace(coded.dictionary).to_pylist(), ""]
    return np.array(words).take(to_numpy(coded.indices, -1))


def among(text: np.ndarray, wanted: Sequence[str]) -> np.ndarray:
    """`np.isin`, in one pass over the text."""
    words, codes = distinct(text)
    return np.isin(words, wanted).take(codes)


def number_column(table: pa.Table, name: str) -> np.ndarray:
    """With NaN for a null or a missing column."""
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    try:
        return to_numpy(table[name].cast(pa.float64()).combine_chunks(), np.nan)
    except pa.ArrowInvalid as error:
        raise GpuvarError(f"the column {name} must hold numbers: {error}") from error


def listed_rows(listed: pa.ChunkedArray, source_id: pa.ChunkedArray) -> np.ndarray:
    """Each id's row among the labels' ids, or -1. Ids of different types are compared as text."""
    if not (listed.type == source_id.type and pa.types.is_integer(listed.type)):
        listed, source_id = listed.cast(pa.string()), source_id.cast(pa.string())
    # Codes go by first use, so those of the labels' ids count up unless one is repeated.
    both = pa.chunked_array([*listed.chunks, *source_id.chunks], listed.type).combine_chunks()
    own, sought = np.split(to_numpy(both.dictionary_encode().indices, -1), [len(listed)])
    named, count = np.flatnonzero(own >= 0), own.max(initial=-1) + 1
    found = (sought >= 0) & (sought < count)
    if count < len(named) and found.any():
        repeated = listed[int(named[np.argmax(own[named] != np.arange(len(named)))])]
        raise GpuvarError(f"the labels list the star {repeated} more than once")
    return np.append(named, -1).take(np.where(found, sought, -1))


def rows_of(table: pa.Table, rows: np.ndarray) -> pa.Table:
    """These rows, with nulls for -1."""
    return table.take(cells.only(to_arrow(rows), rows >= 0))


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
        period, other = number_column(table, "period"), group == "OTHER"
        return cls(
            np.where((group == "") & (label == LPV), LPV, np.where(other, "", group)),
            np.where(label == "", group, label),
            text_column(table, "type"),
            text_column(table, "split"),
            np.where(period > 0, period, np.nan),
            number_column(table, "amplitude"),
            other,
        )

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
        right, double = np.abs(ratio - 1) < tolerance, np.flatnonzero(self.type == "RRD")
        lesser = np.minimum(ratio[..., double], 1 / ratio[..., double])
        right[..., double] |= (lesser > DOUBLE_MODE_RATIOS[0]) & (lesser < DOUBLE_MODE_RATIOS[1])
        return right
