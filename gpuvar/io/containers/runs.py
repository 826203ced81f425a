"""A column of ids or labels as runs of equal cells, so that each value is looked at once."""

from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import to_arrow, to_numpy
from gpuvar.errors import GpuvarError

SAMPLE_ROWS, SHORTEST_RUN = 1024, 4


class Runs(NamedTuple):
    values: pa.Array
    """In order of first use."""
    code: NDArray[np.int32]
    """Each run's place in `values`."""
    lengths: NDArray[np.int32] | None
    """None where each row is a run of its own."""

    def codes(self) -> NDArray[np.int32]:
        """Each row's place in `values`."""
        if self.lengths is None:
            return self.code
        if not self.lengths.any():
            return self.code[:0]
        ends, codes = self.lengths.cumsum(), to_arrow(self.code)
        kind = pa.run_end_encoded(pa.from_numpy_dtype(ends.dtype), codes.type)
        # Arrow's `from_arrays` would import pandas.
        runs = pa.RunEndEncodedArray.from_buffers(
            kind, int(ends[-1]), [None], children=[to_arrow(ends), codes]
        )
        return to_numpy(pc.run_end_decode(runs))  # np.repeat would hold the GIL.

    def spread(self, each_value: NDArray[Any]) -> NDArray[Any]:
        """Something that is known of each value, for each row."""
        each_run = each_value.take(self.code)
        if self.lengths is None:
            return each_run
        if len(each_run) == 1:
            return np.broadcast_to(each_run, self.lengths[0])
        return np.repeat(each_run, self.lengths)

    def counts(self) -> NDArray[Any]:
        """Each value's rows."""
        return np.bincount(self.code, self.lengths, len(self.values))

    def labels(self) -> list[str]:
        return [(name or "").strip() for name in self.values.cast(pa.string()).to_pylist()]

    def filled_down(self, is_blank: NDArray[np.bool_]) -> "Runs | None":
        """Each blank row with the value above it, if values are written only where they change.

        `is_blank` is of the values. Rows above the first that is written stay blank.
        """
        code = self.codes()
        written = ~is_blank[code]
        if (written[1:] & (code[1:] == code[:-1])).any() or 2 * written.sum() > len(code):
            return None
        above = np.maximum.accumulate(np.where(written, np.arange(len(code)), 0))
        return Runs(self.values, code[above], None)


def encode(cells: pa.Array) -> Runs:
    is_coded = pa.types.is_dictionary(cells.type)
    if pa.types.is_nested(cells.type):
        raise GpuvarError("a column of lists stands where single ids or names are expected")
    keys, lengths = cells.indices if is_coded else cells, None
    if pa.types.is_null(keys.type) or pa.types.is_string_view(keys.type):
        keys = keys.cast(pa.string())
    if len(keys) <= SAMPLE_ROWS or _has_long_runs(keys[:SAMPLE_ROWS]):
        runs = pc.run_end_encode(keys)
        keys, lengths = runs.values, to_numpy(runs.run_ends).copy()
        lengths[1:] -= lengths[:-1].copy()
    elif is_coded and len(cells.dictionary) <= 256:
        keys = keys.cast(pa.uint8(), safe=False)  # Arrow looks bytes up without hashing them.
    coded = pc.dictionary_encode(keys, null_encoding="encode")
    values = cells.dictionary.take(coded.dictionary) if is_coded else coded.dictionary
    return Runs(values, to_numpy(coded.indices), lengths)


def _has_long_runs(keys: pa.Array) -> bool:
    return SHORTEST_RUN * len(pc.run_end_encode(keys).values) <= len(keys)
