"""Ids as keys that NumPy can sort and search, so that 12, "12" and "Gaia DR3 12" are one."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io.containers import cells

GAIA_PREFIX = r"^(Gaia[ _]?)?E?DR[1-4][ _]"
WHOLE = r"^(0|-?[1-9]\d{0,18})$"
"""An integer as Arrow spells it."""


def plain_ids(column: pa.Array) -> pa.Array:
    """Signed integers in 64 bits, which are the quickest keys, and all else as text."""
    return column.cast(pa.int64()) if pa.types.is_signed_integer(column.type) else id_text(column)


def keys_like(keys: np.ndarray, column: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The column's ids as keys of the same type as these, and which of them can be."""
    if keys.dtype.kind == "S":
        return id_keys(id_text(column), keys.itemsize)
    if (ids := plain_ids(column)).type != pa.int64():
        # Digits of one length compare as their numbers do.
        fits = cells.to_numpy(
            pc.less_equal(pc.ascii_ltrim(ids, "-"), to_arrow([str(2**63 - 1)])[0])
        )
        whole = cells.matches(ids, WHOLE) & (fits | ~cells.matches(ids, r"\d{19}"))
        ids = cells.only(ids, whole).cast(pa.int64())
    return id_keys(ids)


def id_text(column: pa.Array) -> pa.Array:
    """Cells as text, so that 12 is "12" and "Gaia DR3 12"."""
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if pa.types.is_floating(column.type):
        values = cells.numbers(column).values
        if (np.abs(values) > 2 ** (np.finfo(values.dtype).nmant + 1)).any():
            raise GpuvarError("the ids were rounded to floating point: give integers or text")
        if (values == np.floor(values)).sum() == np.isfinite(values).sum():
            column = cells.only(column, np.isfinite(values)).cast(pa.int64())
    if pa.types.is_integer(column.type):
        return column.cast(pa.string())
    text = cells.unescape(pc.utf8_trim_whitespace(column.cast(pa.string())))
    return pc.replace_substring_regex(text, GAIA_PREFIX, "")


def longest(text: pa.Array) -> int:
    return int(cells.to_numpy(pc.binary_length(text)).max(initial=1))


def id_keys(ids: pa.Array, width: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Integers, or bytes of one width, and which of them are real ids."""
    if ids.type == pa.int64():
        return cells.to_numpy(ids), cells.to_numpy(ids.is_valid())
    length, width = cells.to_numpy(pc.binary_length(ids)), width or longest(ids)
    usable = (length > 0) & (length <= width)
    keys = np.zeros(len(ids), f"S{width}")
    keys[usable] = cells.fixed_width(ids.filter(to_arrow(usable)), width, " ")
    return keys, usable
