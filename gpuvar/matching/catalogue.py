"""One star table, read as an archive wrote it, and searched by id or by position."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io.containers import cells, names
from gpuvar.io.containers.opening import from_memory, open_table
from gpuvar.io.containers.raw_table import RawTable, plain
from gpuvar.io.containers.sources import open_sources
from gpuvar.io.journal import Journal
from gpuvar.matching import quantities
from gpuvar.matching.distances import CLOUDS
from gpuvar.matching.ids import id_keys, id_text, keys_like, longest, plain_ids
from gpuvar.matching.quantities import GIVEN, INFRARED_RADIUS
from gpuvar.matching.sky import neighbours, separation, zone_keys

ID_SPELLINGS = ("sourceid01", *names.PATTERNS["source_id"], "myid", "ptskey")
MAX_ID_BYTES = 256


class Excerpt(NamedTuple):
    """Consecutive rows of a star table."""

    columns: dict[str, np.ndarray]
    ids: pa.Array | None
    """64-bit integers, or text."""
    apart: np.ndarray | None
    """How far each row is from the position that an archive matched it to."""


@dataclass(frozen=True)
class Catalogue:
    columns: dict[str, np.ndarray]
    """By their names in GIVEN, with NaN for missing. `cloud` holds an index into CLOUDS."""
    ids: np.ndarray | None
    """Sorted integers or bytes. Of the rows that share an id, the nearest match is first."""
    id_rows: np.ndarray | None

    def rows_by_id(self, source_id: pa.ChunkedArray) -> np.ndarray:
        """Each id's row, or -1."""
        if self.ids is None or self.id_rows is None or not len(self.ids):
            return np.full(len(source_id), -1)
        wanted, usable = keys_like(self.ids, source_id.combine_chunks())
        order, at = np.argsort(wanted), np.empty(len(wanted), int)
        at[order] = np.minimum(np.searchsorted(self.ids, wanted[order]), len(self.ids) - 1)
        return np.where(usable & (self.ids[at] == wanted), self.id_rows[at], -1)

    def rows_by_position(self, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        """The nearest row within the widest matching radius, or -1. Of equals, the first."""
        known = np.flatnonzero(np.isfinite(ra + dec))
        if not len(known) or "ra" not in self.columns:
            return np.full(len(ra), -1)
        (keys, zone_rows), none = self.zones, np.iinfo(np.int64).max
        rows, least = np.full(len(ra), none), np.full(len(ra), INFRARED_RADIUS)
        for star, place in neighbours(keys, ra[known], dec[known]):
            star, row = known[star], zone_rows[place]
            apart = separation(
                ra[star], dec[star], self.columns["ra"][row], self.columns["dec"][row]
            )
            rows[star[apart < least[star]]] = none
            np.minimum.at(least, star, apart)
            is_nearest = apart == least[star]
            np.minimum.at(rows, star[is_nearest], row[is_nearest])
        return np.where(rows == none, -1, rows)

    def take(self, name: str, rows: np.ndarray) -> np.ndarray:
        if not len(self.columns.get(name, ())):
            return np.full(len(rows), np.nan)
        return np.where(rows >= 0, self.columns[name].take(rows), np.nan)

    def separation(self, rows: np.ndarray, ra: np.ndarray, dec: np.ndarray) -> np.ndarray:
        """Arcseconds, or NaN."""
        apart, found = np.full(len(rows), np.nan), np.flatnonzero((rows >= 0) & np.isfinite(ra))
        if len(found) and "ra" in self.columns:
            theirs = (self.columns[axis][rows[found]] for axis in ("ra", "dec"))
            apart[found] = separation(ra[found], dec[found], *theirs)
        return apart

    @cached_property
    def zones(self) -> tuple[np.ndarray, np.ndarray]:
        """The sorted `zone_keys` of the rows that have a position, and those rows."""
        keys = zone_keys(self.columns["ra"], self.columns["dec"])
        placed = np.flatnonzero(np.isfinite(keys))
        rows = placed[np.argsort(keys[placed])]
        return keys[rows], rows


def read_catalogues(source: Any, required: bool = True) -> list[Catalogue]:
    """A table in memory, or those in a file. Unless `required`, a useless one is passed over."""
    if not isinstance(source, str | os.PathLike):
        return list(_catalogue(from_memory(source), required, Journal()))
    return list(_from_file(os.fspath(source), _catalogue, required))


def read_excerpts(path: str) -> Iterator[Excerpt]:
    """A file that need not fit in memory."""
    return _from_file(path, _excerpts, True)


def _from_file(
    path: str, read: Callable[[RawTable, bool, Journal], Iterator[Any]], required: bool
) -> Iterator[Any]:
    journal = Journal()
    with journal.reading(path):
        for part in open_sources(path, journal):
            yield from read(open_table(part), required, journal)
    if problems := journal.failures or journal.notices:
        raise GpuvarError(problems[0].replace(": skipped", ": there are"))


def find_column(spellings: Iterable[str], columns: Sequence[str]) -> str | None:
    # VizieR's gmag is a Sloan magnitude, its Gmag is Gaia's, and E(BP-RP) is one name.
    spelt = {c: _spelling(c) for c in columns if c != "gmag"}
    return next((c for p in spellings for c in spelt if re.fullmatch(p, spelt[c])), None)


@lru_cache(4096)
def _spelling(column: str) -> str:
    return plain(re.sub(r"^E\((.*?)\)", r"E\1", column))


def _catalogue(raw_table: RawTable, required: bool, journal: Journal) -> Iterator[Catalogue]:
    if not (excerpts := list(_excerpts(raw_table, required, journal))):
        return
    values, texts, offsets = zip(*excerpts, strict=True)
    columns = {name: np.concatenate([chunk[name] for chunk in values]) for name in values[0]}
    if texts[0] is None:
        yield Catalogue(columns, None, None)
        return
    ids, usable = id_keys(pa.concat_arrays(texts))
    rows = np.flatnonzero(usable)
    rows = rows[np.argsort(ids[rows])]
    if (ids[rows[1:]] == ids[rows[:-1]]).any():
        apart = np.zeros(len(ids)) if offsets[0] is None else np.concatenate(offsets)
        rows = rows[np.lexsort((rows, apart[rows], ids[rows]))]
    yield Catalogue(columns, ids[rows], rows)


def _excerpts(raw_table: RawTable, required: bool, journal: Journal) -> Iterator[Excerpt]:
    available = raw_table.schema.names
    found = {name: c for name, q in GIVEN.items() if (c := find_column(q.spellings, available))}
    if not {"ra", "dec"} <= set(found):
        found = {name: c for name, c in found.items() if name not in ("ra", "dec")}
    key, cloud = find_column(ID_SPELLINGS, available), find_column(quantities.CLOUD, available)
    if not (found or cloud) or not (key or "ra" in found):
        if required:
            raise GpuvarError(
                "a star table needs source_id, or ra and dec, and one of ra, parallax, distance, "
                f"bp_rp, j_mag and the like; this has {', '.join(available[:12])}"
            )
        return
    errors = {
        n: c for n in found if GIVEN[n].error and (c := find_column([GIVEN[n].error], available))
    }
    qualities = [c for c in available if re.fullmatch(quantities.QUALITY, plain(c))]
    offset = find_column(quantities.SEPARATION, available)
    wanted = filter(None, [*found.values(), *errors.values(), *qualities, key, cloud, offset])
    selected = list(dict.fromkeys(wanted))
    for table in raw_table.read(selected, journal):
        columns, rest = _piece(table, raw_table, found, errors, qualities)
        if cloud:
            text = pc.utf8_upper(id_text(rest[cloud].combine_chunks()))
            index = pc.index_in(text, to_arrow(list(CLOUDS)))
            columns["cloud"] = cells.to_numpy(index.cast(pa.float64()), np.nan)
        ids = plain_ids(rest[key].combine_chunks()) if key else None
        if ids is not None and ids.type != pa.int64() and (size := longest(ids)) > MAX_ID_BYTES:
            raise GpuvarError(f"an id in {key} has {size:,} bytes, and the limit is {MAX_ID_BYTES}")
        apart = cells.numbers(rest[offset].combine_chunks()).values if offset else None
        yield Excerpt(columns, ids, apart)


def _piece(
    table: pa.Table,
    raw_table: RawTable,
    found: dict[str, str],
    errors: dict[str, str],
    qualities: list[str],
) -> tuple[dict[str, np.ndarray], pa.Table]:
    """A chunk's quantities without upper limits, and its other columns."""
    values = {
        name: _numbers(name, column, raw_table.unit(column), table[column].combine_chunks())
        for name, column in found.items()
    }
    for name, column in errors.items():
        values[name][np.isnan(cells.numbers(table[column].combine_chunks()).values)] = np.nan
    for column in qualities:
        flags = id_text(table[column].combine_chunks())
        for length, bands in quantities.QUALITY_LETTERS.items():
            for place, name in enumerate(bands):
                if name in values:
                    pattern = f"^.{{{place}}}[UX].{{{length - place - 1}}}$"
                    values[name][cells.matches(flags, pattern)] = np.nan
    return values, table.drop_columns(list({*found.values(), *errors.values(), *qualities}))


def _numbers(name: str, header: str, unit: str, column: pa.Array) -> np.ndarray:
    values, is_limit, unreadable = cells.numbers(column)
    values = values.astype(np.float64)
    unit = "kpc" if header.endswith("kpc") else unit
    if unreadable is not None and len(unreadable):
        if name not in ("ra", "dec"):
            raise GpuvarError(f"the column {header} must hold numbers, not '{unreadable[0]}'")
        values = _sexagesimal(header, column) * (15 if name == "ra" else 1)
    elif unit and GIVEN[name].unit not in ("mag", unit):
        from astropy.units import Unit, UnitsError

        try:
            values *= Unit(unit).to(GIVEN[name].unit)
        except UnitsError:  # Such as a `distance` in arcseconds, from the upload's position.
            values[:] = np.nan
        except ValueError:  # A spelling such as "degrees" or "Angle[mas]" is the usual unit.
            pass
    low, high = GIVEN[name].limits
    usable = (values >= low) & (values <= high)
    return np.where(usable if is_limit is None else usable & ~is_limit, values, np.nan)


def _sexagesimal(name: str, column: pa.Array) -> np.ndarray:
    text = id_text(column)
    pattern = r"^(?P<sign>[+-]?)(?P<a>\d+)[ :hd]+(?P<b>\d+)[ :m]+(?P<c>\d+\.?\d*)s?$"
    parts = pc.extract_regex(text, pattern)
    wrong = cells.to_numpy(parts.is_null()) & ~cells.matches(text, cells.MISSING)
    if len(examples := text.filter(to_arrow(wrong)).drop_null()):
        raise GpuvarError(
            f"the column {name} must be all degrees or all sexagesimal: {examples[0]}"
        )
    sign, *sixtieths = parts.flatten()
    size = sum(cells.numbers(part).values / 60**place for place, part in enumerate(sixtieths))
    return np.where(cells.matches(sign, "-"), -1, 1) * size
