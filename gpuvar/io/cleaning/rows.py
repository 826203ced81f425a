"""Measurements from any format in one form."""

import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpuvar.curves.arrow import concatenated

KEPT = ""
UPPER_LIMIT = "upper limit"
NO_VALUE = "no finite time or brightness"
PLACEHOLDER = "placeholder value"
MIXED_DATES = "MJD and JD within one star"
UNCALIBRATED = "flux without a zero point beside magnitudes"


class Scale(IntEnum):
    """Where a time was measured: JD at the telescope, HJD at the Sun, BJD at the barycentre."""

    AS_GIVEN = 0
    JD = 1
    HJD = 2
    BJD = 3


class Kind(IntEnum):
    """What a row's `value` is."""

    MAGNITUDE = 0
    MICROJANSKY = 1
    FLUX = 2
    DIFFERENCE_FLUX = 3


def repeated(value: NDArray[Any], count: int) -> NDArray[Any]:
    """An array of one value, as a column that takes no memory."""
    return np.ndarray(count, value.dtype, value.tobytes(), strides=(0,))


def is_repeated(column: NDArray[Any]) -> bool:
    return len(column) > 1 and not column.strides[0]


class Rows(NamedTuple):
    star: NDArray[np.int32]
    time: NDArray[np.float64]
    value: NDArray[np.floating]
    error: NDArray[np.floating]
    band: NDArray[np.uint16]
    camera: NDArray[np.int32]
    reason: NDArray[np.uint8]
    """Why the row is to be dropped; 0 keeps it. Bands, cameras and reasons are `Codes`."""
    kind: NDArray[np.uint8]
    scale: NDArray[np.uint8]

    def select(self, which: Any) -> "Rows":
        """A column that is one value broadcast stays so, until the rows are joined."""
        star = self.star[which]
        rest = (repeated(c[:1], len(star)) if is_repeated(c) else c[which] for c in self[1:])
        return Rows._make([star, *rest])

    @staticmethod
    def join(pieces: Sequence["Rows"]) -> "Rows":
        """The pieces in new arrays, with values and errors in double precision."""
        if not pieces:
            types = ("i4", "f8", "f8", "f8", "u2", "i4", "u1", "u1", "u1")
            return Rows._make(np.zeros(0, dtype) for dtype in types)
        return Rows._make(
            concatenated(parts, np.float64 if parts[0].dtype.kind == "f" else None)
            for parts in zip(*pieces, strict=True)
        )


class Vocabulary:
    """Numbers names in the order they come, from 0 for the empty name."""

    def __init__(self) -> None:
        self._codes = {"": 0}
        self._lock = threading.Lock()

    def code(self, name: str) -> int:
        with self._lock:
            return self._codes.setdefault(name, len(self._codes))

    def codes(self, names: Iterable[str]) -> list[int]:
        return [self.code(name) for name in names]

    @property
    def names(self) -> list[str]:
        return list(self._codes)


@dataclass(frozen=True)
class Codes:
    """The names that the rows of one run refer to."""

    band: Vocabulary = field(default_factory=Vocabulary)
    camera: Vocabulary = field(default_factory=Vocabulary)
    reason: Vocabulary = field(default_factory=Vocabulary)
