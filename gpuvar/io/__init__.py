"""Survey formats in, result tables out."""

import logging
import warnings
from collections.abc import Mapping
from typing import Any

from gpuvar.curves import LightCurves
from gpuvar.io.gpu_tables import is_on_gpu, pack_table
from gpuvar.io.options import ReadOptions
from gpuvar.io.reader import Reader

__all__ = ["ReadOptions", "Reader", "read"]


def read(
    source: Any,
    *,
    band: str | None = None,
    columns: Mapping[str, str] | None = None,
    threads: int | None = None,
    **options: Any,
) -> LightCurves:
    """Read light curves into memory.

    `source` is a file, folder, archive or glob; a pandas, astropy, Arrow or cuDF table; or a list
    of those. `threads` defaults to every core, and the other keywords are those of `ReadOptions`.
    An unreadable file among readable ones is a warning, and notices go to the `gpuvar` logger.

    A plain long table on a GPU, as a cuDF frame or a dict of CuPy arrays, is packed there.
    """
    if isinstance(source, LightCurves):
        return source
    chosen = ReadOptions(band=band, columns=columns, **options)
    if is_on_gpu(source) and chosen == ReadOptions() and (packed := pack_table(source)):
        return packed
    reader = Reader(source, chosen, threads)
    curves = LightCurves.concatenate(list(reader))
    for failure in reader.failures:
        warnings.warn(failure, stacklevel=2)
    for notice in reader.notices:
        logging.getLogger("gpuvar").warning(notice)
    return curves
