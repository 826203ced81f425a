"""Joins star tables to a batch: by id first, and then by nearest position."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from gpuvar.batching import BatchJob
from gpuvar.columns import names
from gpuvar.curves import LightCurves, described, to_arrow
from gpuvar.device import Device
from gpuvar.io.containers import cells
from gpuvar.matching import photometry
from gpuvar.matching.catalogue import Catalogue, read_catalogues
from gpuvar.matching.distances import CLOUDS, distances
from gpuvar.matching.photometry import first_known, star_column
from gpuvar.matching.quantities import DERIVED, GAIA_RADIUS, GIVEN, INFRARED_RADIUS

SAME_STAR = 120.0
"""Arcseconds. A row farther than this from the star has its id by chance."""
FIELDS = (
    *(described(n, pa.float64(), q.description, q.unit) for n, q in (GIVEN | DERIVED).items()),
    described("cloud", pa.string(), "The Magellanic Cloud that holds the star"),
)


def same_star(
    catalogue: Catalogue, rows: np.ndarray, ra: np.ndarray, dec: np.ndarray
) -> np.ndarray:
    """Rows that were found by id, with -1 for those that lie elsewhere on the sky."""
    return np.where(catalogue.separation(rows, ra, dec) > SAME_STAR, -1, rows)


@dataclass(frozen=True)
class StarTables:
    """For each quantity of each star, the first table that knows it is believed."""

    catalogues: tuple[Catalogue, ...] = ()
    deredden: bool = False

    @classmethod
    def open(cls, tables: Any, deredden: bool = False) -> Self:
        """A path or a table in memory, a list of those, or None."""
        if isinstance(tables, cls):
            return replace(tables, deredden=deredden or tables.deredden)
        if not isinstance(tables, list | tuple):
            tables = [] if tables is None else [tables]
        return cls(tuple(found for table in tables for found in read_catalogues(table)), deredden)

    def including(self, labels: pa.Table) -> Self:
        """These tables and, if it has colours or positions of its own, a table of labels."""
        return replace(self, catalogues=(*self.catalogues, *read_catalogues(labels, False)))

    def attach(self, curves: LightCurves) -> LightCurves:
        return replace(curves, stars=self.join(curves.stars))

    def join(self, stars: pa.Table) -> pa.Table:
        """A table with `source_id`, and perhaps `ra` and `dec`, with every quantity added."""
        known = self._look_up(stars)
        known |= photometry.colours(known) | distances(known)
        known |= photometry.absolute_magnitudes(known)
        if self.deredden:
            known |= photometry.dereddened(known)
        cloud = known["cloud"]
        added = {name: to_arrow(known[name]) for name in GIVEN | DERIVED}
        added["cloud"] = names(list(CLOUDS), np.nan_to_num(cloud).astype(int), np.isfinite(cloud))
        # A column that the table has already keeps its place.
        columns = dict(zip(stars.column_names, stars.columns, strict=True)) | added
        fields = {field.name: field for field in (*stars.schema, *FIELDS)}
        schema = pa.schema(fields.values(), stars.schema.metadata)
        return pa.Table.from_arrays(list(columns.values()), schema=schema)

    def _look_up(self, stars: pa.Table) -> dict[str, np.ndarray]:
        ra, dec = star_column(stars, "ra"), star_column(stars, "dec")
        by_id = []
        for catalogue in self.catalogues:
            rows = same_star(catalogue, catalogue.rows_by_id(stars["source_id"]), ra, dec)
            unplaced = np.isnan(ra + dec)
            ra = np.where(unplaced, catalogue.take("ra", rows), ra)
            dec = np.where(unplaced, catalogue.take("dec", rows), dec)
            by_id.append(rows)

        known = {"ra": ra, "dec": dec, "cloud": _named_clouds(stars["source_id"])}
        for catalogue, rows in zip(self.catalogues, by_id, strict=True):
            nearest = catalogue.rows_by_position(np.where(rows < 0, ra, np.nan), dec)
            apart = catalogue.separation(nearest, ra, dec)
            within = {
                r: np.where(apart <= r, nearest, rows) for r in (GAIA_RADIUS, INFRARED_RADIUS)
            }
            for name in catalogue.columns.keys() - {"ra", "dec"}:
                found = catalogue.take(
                    name, within[GIVEN[name].radius if name in GIVEN else GAIA_RADIUS]
                )
                known[name] = first_known(known[name], found) if name in known else found
        return dict.fromkeys(GIVEN, np.full(len(stars), np.nan)) | known


def _named_clouds(ids: pa.ChunkedArray) -> np.ndarray:
    """Indices into CLOUDS, or NaN. Section 4.2 goes by OGLE's names."""
    cloud = np.full(len(ids), np.nan)
    if not pa.types.is_integer(ids.type):
        text = ids.combine_chunks().cast(pa.string())
        for index, name in enumerate(CLOUDS):
            cloud[cells.matches(text, f"^OGLE[-_ ]?{name}")] = index
    return cloud


@dataclass(frozen=True)
class JobWithStars:
    job: BatchJob
    tables: StarTables

    def __call__(self, curves: LightCurves, device: Device) -> pa.Table:
        return self.job(self.tables.attach(curves), device)


def with_stars(job: BatchJob, tables: Any, deredden: bool = False) -> BatchJob:
    """The job, with the tables joined to each batch's `stars` first. They are read here, once."""
    opened = StarTables.open(tables, deredden)
    return JobWithStars(job, opened) if opened.catalogues else job
