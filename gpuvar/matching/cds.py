"""Gaia, 2MASS and AllWISE from the CDS cross-match service. Nothing else in gpuvar fetches data."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from gpuvar.errors import GpuvarError, missing_extra
from gpuvar.io.containers.opening import from_memory
from gpuvar.io.journal import Journal, one_line
from gpuvar.matching.catalogue import Catalogue, read_catalogues
from gpuvar.matching.photometry import star_column
from gpuvar.matching.quantities import GAIA_RADIUS, INFRARED_RADIUS

CATALOGUES = {
    "Gaia DR3": ("vizier:I/355/gaiadr3", GAIA_RADIUS),
    "Gaia distances": ("vizier:I/352/gedr3dis", GAIA_RADIUS),
    "2MASS": ("vizier:II/246/out", INFRARED_RADIUS),
    "AllWISE": ("vizier:II/328/allwise", INFRARED_RADIUS),
}
UPLOAD_ROWS = 100_000
"""The service bans clients that send jobs in parallel, so the pieces go one after another."""


def fetch(stars: pa.Table, url: str | None, report: Callable[[str], None]) -> Iterator[Catalogue]:
    """Each catalogue's nearest entries to the stars. Only positions and row numbers are sent."""
    try:
        from astroquery.xmatch import XMatchClass
    except ImportError as error:
        raise missing_extra("astroquery", "cds") from error
    ra, dec = star_column(stars, "ra"), star_column(stars, "dec")
    placed = np.flatnonzero(np.isfinite(ra + dec))
    if not len(placed):
        raise GpuvarError("no star has a position to send to CDS: give ra and dec with --stars")
    service = XMatchClass()
    service.URL = url or service.URL
    # astroquery would otherwise keep the list of tables for a week, even an error page.
    with tempfile.TemporaryDirectory() as service.cache_location:
        for name, (table, radius) in CATALOGUES.items():
            report(f"Asking {service.URL} for {name} at {len(placed):,} positions")
            for start in range(0, len(placed), UPLOAD_ROWS):
                rows = placed[start : start + UPLOAD_ROWS]
                upload = {"upload_row": rows, "upload_ra": ra[rows] % 360, "upload_dec": dec[rows]}
                try:
                    answer = _query(service, upload, table, radius)
                    ids = stars["source_id"].take(answer["upload_row"])
                except Exception as error:  # A server's answer can fail in almost any way.
                    raise GpuvarError(f"CDS did not give {name}: {one_line(error)}") from error
                # Gaia has a source_id of its own, and the first of that name is taken.
                answer = answer.add_column(0, "source_id", ids)
                yield from read_catalogues(answer)


def _query(service: Any, upload: dict[str, np.ndarray], table: str, radius: float) -> pa.Table:
    from astropy.table import Table
    from astropy.units import arcsec

    with warnings.catch_warnings(action="ignore"):
        answer = service.query(
            Table(upload),
            table,
            radius * arcsec,
            colRA1="upload_ra",
            colDec1="upload_dec",
            cache=False,
            selection="best",
        )
    raw_table = from_memory(answer)
    return pa.concat_tables(raw_table.read(raw_table.schema.names, Journal()))
