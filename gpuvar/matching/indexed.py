"""A star table that is larger than memory, as sorted files that every worker maps."""

import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io.containers import cells
from gpuvar.io.regrouping.sorting import sort_on_disk
from gpuvar.matching.catalogue import Catalogue, Excerpt
from gpuvar.matching.ids import id_keys
from gpuvar.matching.sky import zone_keys

LAYOUT = "layout.json"
IDS = pa.schema([("id", pa.string()), ("apart", pa.float64()), ("place", pa.int64())])
ZONES = pa.schema([("zone", pa.float64()), ("place", pa.int64())])


@dataclass(frozen=True)
class IndexedCatalogue(Catalogue):
    stored_zones: tuple[np.ndarray, np.ndarray]

    @cached_property
    def zones(self) -> tuple[np.ndarray, np.ndarray]:
        return self.stored_zones


def open_index(folder: Path) -> IndexedCatalogue:
    layout = json.loads((folder / LAYOUT).read_text())

    def mapped(name: str, dtype: str) -> np.ndarray:
        path = folder / name
        return np.memmap(path, dtype, "r") if path.stat().st_size else np.empty(0, dtype)

    return IndexedCatalogue(
        {name: mapped(f"{name}.column", "f8") for name in layout["columns"]},
        mapped("ids", f"S{layout['width']}"),
        mapped("id_rows", "i8"),
        (mapped("zones", "f8"), mapped("zone_rows", "i8")),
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
                keys, usable = id_keys(text := text.cast(pa.string()))
                width, place = max(width, keys.itemsize), np.arange(rows, rows + count)
                order = np.zeros(count) if apart is None else apart.astype(np.float64)
                table = pa.table([text, to_arrow(order), to_arrow(place)], schema=IDS)
                yield table.filter(to_arrow(usable))
            rows += count

    def zones() -> Iterator[pa.Table]:
        if "ra" not in names:
            return
        with (folder / "ra.column").open("rb") as ras, (folder / "dec.column").open("rb") as decs:
            rows = 0
            while len(ra := np.fromfile(ras, count=1 << 19)):
                dec = np.fromfile(decs, count=len(ra))
                placed = np.flatnonzero(np.isfinite(ra + dec))
                zone = zone_keys(ra[placed], dec[placed])
                yield pa.table([to_arrow(zone), to_arrow(placed + rows)], schema=ZONES)
                rows += len(ra)

    for key, tables, schema in (("id", ids(), IDS), ("zone", zones(), ZONES)):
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
