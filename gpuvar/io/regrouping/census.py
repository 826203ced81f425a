"""Which stars a run has, and which of them each chunk of input holds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io.cleaning.group_statistics import number_pairs
from gpuvar.io.cleaning.rows import Rows
from gpuvar.io.containers import cells
from gpuvar.io.journal import Journal
from gpuvar.io.regrouping.rosters import Roster

MANY_STARS = 20
Load = Callable[[Journal], tuple[Rows, NDArray[np.float64] | None]]
"""Gives a chunk's rows, and its stars' positions."""


@dataclass(frozen=True)
class Chunk:
    file: str
    raw_table: int
    """The same for the chunks of one file or table."""
    star_name: str
    """The file's name for its star, for a roster without ids."""
    star_path: str
    """Files with one `star_name` hold one star only if they have this in common too."""
    roster: Roster
    fetch: Callable[[], Load]
    """Is called once, in the order of the file's chunks. What it gives may run in any thread."""
    position: NDArray[np.float64] | None = None
    """The same positions, if they are known before loading."""

    def positions(self) -> NDArray[np.float64]:
        unknown = np.full((len(self.roster.counts), 2), np.nan)
        return unknown if self.position is None else self.position


class Census(NamedTuple):
    ids: pa.Array
    """In the order of first rows."""
    sizes: NDArray[Any]
    """Each star's rows. For a file of lists that has yet to be read, an estimate."""
    places: list[NDArray[np.int32]]
    """For each chunk, the places of its stars in `ids`, or -1 for rows without an id."""


def take_census(chunks: Sequence[Chunk], join_radius: float | None, journal: Journal) -> Census:
    coded = pc.dictionary_encode(_common_ids(chunks))
    ids, star = coded.dictionary, cells.to_numpy(coded.indices, -1)
    if join_radius is not None:
        positions = np.concatenate([chunk.positions() for chunk in chunks])
        ids, star = join_by_position(positions, ids, star, join_radius)
    lengths, named = [len(chunk.roster.counts) for chunk in chunks], star >= 0
    counts = np.concatenate([chunk.roster.counts for chunk in chunks])
    sizes = np.bincount(star[named], counts[named], len(ids))
    if len(ids) > MANY_STARS and sizes.max() == 1:
        journal.note("each row has an id of its own; ignore them with --column source_id=")
    if chunks[0].raw_table != chunks[-1].raw_table:
        raw_table = np.repeat([chunk.raw_table for chunk in chunks], lengths)
        if shared := (np.bincount(number_pairs(star[named], raw_table[named])[1]) > 1).sum():
            journal.note(f"stars put together from rows in several files: {shared:,}")
    return Census(ids, sizes, np.split(star, np.cumsum(lengths)[:-1]))


def _common_ids(chunks: Sequence[Chunk]) -> pa.Array:
    """All rosters' ids in one type: their own if they share one, or else integers or text."""
    unnamed = {(c.star_name, c.star_path) for c in chunks if c.roster.ids is None}
    owners = Counter(name for name, _ in unnamed)
    arrays = [
        chunk.roster.ids
        if chunk.roster.ids is not None
        # Such as a/lc.csv and b/lc.csv, which only their paths tell apart.
        else to_arrow(
            [
                chunk.star_name
                if owners[chunk.star_name] == 1
                else chunk.star_path or chunk.star_name
            ]
        )
        for chunk in chunks
    ]
    kinds = {
        (array.type, chunk.roster.typed or chunk.roster.ids is None)
        for array, chunk in zip(arrays, chunks, strict=True)
    }
    text = cache(lambda: pa.concat_arrays([array.cast(pa.string()) for array in arrays]))
    common = common_id_type(kinds, lambda: cells.whole_numbers(text()).type == pa.int64())
    return pa.concat_arrays(arrays) if kinds == {(common, True)} else text().cast(common)


def common_id_type(
    kinds: set[tuple[pa.DataType, bool]], all_whole: Callable[[], bool]
) -> pa.DataType:
    """`kinds` has each type of id, and whether its file declared it or merely held text."""
    declared = {kind for kind, typed in kinds if typed}
    if len(declared) == 1 and len({kind for kind, _ in kinds}) == 1:
        return declared.pop()
    return pa.string() if any(map(cells.is_text, declared)) or not all_whole() else pa.int64()


def join_by_position(
    positions: NDArray[np.float64], ids: pa.Array, star: NDArray[np.int32], radius: float
) -> tuple[pa.Array, NDArray[np.int32]]:
    """Friends of friends within `radius` arcseconds become one star, under the first one's id."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    ra, dec = np.radians(positions).T
    placed = np.isfinite(ra) & (star >= 0)
    if not placed.any():
        raise GpuvarError("--join-radius needs positions; name them with --column ra= and dec=")
    points = np.column_stack([np.cos(dec) * np.cos(ra), np.cos(dec) * np.sin(ra), np.sin(dec)])
    pairs = KDTree(points[placed]).query_pairs(np.radians(radius / 3600), output_type="ndarray")
    links = coo_array((np.ones(len(pairs)), tuple(star[placed][pairs.T])), (len(ids), len(ids)))
    _, label = connected_components(links, directed=False)
    first = np.unique(label, return_index=True)[1]
    leaders, joined = np.unique(first[label], return_inverse=True)
    return ids.take(to_arrow(leaders)), np.where(star >= 0, joined[star], -1).astype(np.int32)
