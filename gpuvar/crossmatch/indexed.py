"""A star table that is larger than memory, as sorted files that every worker maps."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpuvar.crossmatch.catalogue import Catalogue, Excerpt, id_keys
from gpuvar.crossmatch.quantities import INFRARED_RADIUS
from gpuvar.crossmatch.sky import chord, unit_vectors
from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io import cells
from gpuvar.io.sorting import sort_on_disk

LAYOUT = "layout.json"
REACH = chord(INFRARED_RADIUS)
"""Space is cut into cubes of twice this side, so a star's matches lie in at most eight."""
IDS = pa.schema([("id", pa.string()), ("apart", pa.float64()), ("place", pa.int64())])
CUBES = pa.schema([("cube", pa.int64()), ("place", pa.int64())])


@dataclass(frozen=True)
class IndexedCatalogue(Catalogue):
    cubes: np.ndarray
    """Sorted."""
    cube_rows: np.ndarray

    def rows_by_position(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        known = np.isfinite(ra + dec)
        corners = np.array(list(product((-REACH, REACH), repeat=3)))
        wanted = np.unique(_cubes(unit_vectors(ra[known], dec[known])[:, None] + corners))
        start, stop = (np.searchsorted(self.cubes, wanted, side) for side in ("left", "right"))
        counts = stop - start
        places = np.arange(counts.sum()) + np.repeat(start - np.cumsum(counts) + counts, counts)
        near = np.sort(self.cube_rows[places])
        columns = {name: self.take(name, near) for name in ("ra", "dec")}
        return np.append(near, -1)[Catalogue(columns, None, None).rows_by_position(ra, dec)]


def _cubes(vectors: np.ndarray) -> np.ndarray:
    steps = np.floor((vectors + 2) / (2 * REACH)).astype(np.int64)
    return steps[..., 0] << 40 | steps[..., 1] << 20 | steps[..., 2]


def open_index(folder: Path) -> IndexedCatalogue:
    layout = json.loads((folder / LAYOUT).read_text())

    def mapped(name: str, dtype: str) -> np.ndarray:
        path = folder / name
        return np.memmap(path, dtype, "r") if path.stat().st_size else np.empty(0, dtype)

    return IndexedCatalogue(
        {name: mapped(f"{name}.column", "f8") for name in layout["columns"]},
        mapped("ids", f"S{layout['width']}"),
        mapped("id_rows", "i8"),
        mapped("cubes", "i8"),
        mapped("cube_rows", "i8"),
    )


def write_index(excerpts: Iterable[Excerpt], folder: Path, most_rows: int, threads: int) -> None:
    """`folder` is empty. The excerpts are the rows of one table, in order."""
    names: list[str] = []
    width = 1

    def ids() -> Iterator[pa.Table]:
        """Stores the columns on the way."""
        nonlocal width
        rows = 0
        for number, (columns, text, apart) in enumerate(excerpts):
            if number and set(columns) != set(names):
                raise GpuvarError("the files of one star table must have the same columns")
            names[:] = columns
            for name, values in columns.items():
                with (folder / f"{name}.column").open("ab") as file:
                    file.write(values.astype(np.float64).tobytes())
            count = len(columns[names[0]])
            if text is not None:
                keys, usable = id_keys(text)
                width, place = max(width, keys.itemsize), np.arange(rows, rows + count)
                order = np.zeros(count) if apart is None else apart.astype(np.float64)
                table = pa.table([text, to_arrow(order), to_arrow(place)], schema=IDS)
                yield table.filter(to_arrow(usable))
            rows += count

    def cubes() -> Iterator[pa.Table]:
        if "ra" not in names:
            return
        with (folder / "ra.column").open("rb") as ras, (folder / "dec.column").open("rb") as decs:
            rows = 0
            while len(ra := np.fromfile(ras, count=1 << 19)):
                dec = np.fromfile(decs, count=len(ra))
                placed = np.flatnonzero(np.isfinite(ra + dec))
                cube = _cubes(unit_vectors(ra[placed], dec[placed]))
                yield pa.table([to_arrow(cube), to_arrow(placed + rows)], schema=CUBES)
                rows += len(ra)

    for key, tables, schema in (("id", ids(), IDS), ("cube", cubes(), CUBES)):
        with ExitStack() as stack:
            keys, rows = (
                stack.enter_context((folder / f"{key}{n}").open("wb")) for n in ("s", "_rows")
            )
            for table in sort_on_disk(
                tables, schema, schema.names, most_rows, str(folder / "sort"), threads
            ):
                column = table[key].combine_chunks()
                values = id_keys(column, width)[0] if key == "id" else cells.to_numpy(column)
                keys.write(values.tobytes())
                rows.write(cells.to_numpy(table["place"].combine_chunks()).tobytes())
    (folder / LAYOUT).write_text(json.dumps({"columns": names, "width": width}))
