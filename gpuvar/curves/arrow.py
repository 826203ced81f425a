"""Between NumPy and Arrow. Arrow's own conversions import pandas, which outlasts most inputs."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray


def described(name: str, kind: pa.DataType, description: str, unit: str = "") -> pa.Field:
    """A column that carries its description and unit into every output format."""
    notes = {"description": description, "unit": unit}
    return pa.field(name, kind, metadata={key: text for key, text in notes.items() if text})


def to_arrow(values: NDArray[Any] | Sequence[str]) -> pa.Array:
    """Numbers (NaN becomes null), booleans or names as an Arrow array."""
    if not isinstance(values, np.ndarray):
        text = [value.encode() for value in values]
        ends = np.cumsum([0, *map(len, text)], dtype=np.int32)
        return pa.StringArray.from_buffers(
            len(text), pa.py_buffer(ends), pa.py_buffer(b"".join(text))
        )
    data = np.packbits(values, bitorder="little") if values.dtype == bool else values
    valid = None
    if values.dtype.kind == "f" and (missing := np.isnan(values)).any():
        valid = pa.py_buffer(np.packbits(~missing, bitorder="little"))
    buffers = [valid, pa.py_buffer(np.ascontiguousarray(data))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def to_numpy(cells: pa.Array, missing: Any = 0) -> NDArray[Any]:
    if pa.types.is_boolean(cells.type):
        return to_numpy(cells.cast(pa.uint8()), missing).view(bool)
    name = str(cells.type)
    dtype = np.dtype({"halffloat": "f2", "float": "f4"}.get(name, name))
    if not len(cells):
        return np.empty(0, dtype)
    values = np.frombuffer(cells.buffers()[1], dtype, len(cells), cells.offset * dtype.itemsize)
    return np.where(to_numpy(cells.is_null()), missing, values) if cells.null_count else values


def distinct(text: np.ndarray) -> tuple[list[str], np.ndarray]:
    """The sorted words and each entry's place among them. `np.unique` would sort every entry."""
    buffers = [None, pa.py_buffer(np.ascontiguousarray(text).view(np.uint8))]
    coded = pa.Array.from_buffers(pa.binary(text.itemsize), len(text), buffers).dictionary_encode()
    words = np.frombuffer(b"".join(coded.dictionary.to_pylist()), text.dtype)
    return np.sort(words).tolist(), words.argsort().argsort().take(to_numpy(coded.indices))


def concatenated(parts: Sequence[NDArray[Any]], dtype: Any = None) -> NDArray[Any]:
    """In Arrow's memory, which is used again. NumPy's is returned to the system under the GIL."""
    dtype = np.dtype(dtype or parts[0].dtype)
    memory = pa.allocate_buffer(sum(map(len, parts)) * dtype.itemsize)
    return np.concatenate(parts, out=np.frombuffer(memory, dtype))


def take_runs(
    values: NDArray[Any], edges: NDArray[np.int64], runs: NDArray[np.int64]
) -> NDArray[Any]:
    """`values[edges[n] : edges[n + 1]]` for each `n` of `runs`. Arrow copies each run whole."""
    buffers = [edges * values.itemsize, np.ascontiguousarray(values)]
    blobs = pa.Array.from_buffers(
        pa.large_binary(), len(edges) - 1, [None, *map(pa.py_buffer, buffers)]
    )
    return np.frombuffer(blobs.take(to_arrow(runs)).buffers()[2], values.dtype)
