"""Which stars a run has, and which of them each chunk of input holds."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gpuvar.curves import to_arrow
from gpuvar.errors import GpuvarError
from gpuvar.io import cells
from gpuvar.io.extract import Roster
from gpuvar.io.rows import Rows


@dataclass
class Chunk:
    file: str
    roster: Roster
    load: Callable[[], tuple[Rows, NDArray[np.float64] | None]]
    """Gives the rows and the stars' positions, once, and in the order of the file's chunks."""
    position: NDArray[np.float64] | None = None
    """The same positions, if they are known before loading."""
    star_name: str = ""
    """For a roster without ids: the file's name for its star."""
    namesake: str = ""
    """Files with one `star_name` hold one star only if they have this in common too."""


def number_stars(
    chunks: Sequence[Chunk], join_radius: float | None
) -> tuple[pa.Array, list[NDArray[np.int32]]]:
    """The run's ids in order of first rows, and for each chunk its stars' places (-1: no id)."""
    coded = pc.dictionary_encode(_common_ids(chunks))
    ids, star = coded.dictionary, cells.to_numpy(coded.indices, -1)
    if join_radius is not None:
        ids, star = _join_by_position(chunks, ids, star, join_radius)
    return ids, np.split(star, np.cumsum([len(chunk.roster.counts) for chunk in chunks])[:-1])


def _common_ids(chunks: Sequence[Chunk]) -> pa.Array:
    """All rosters' ids in one type: their own if they share one, or else integers or text."""
    owners = Counter(name for name, _ in {(c.star_name, c.namesake) for c in chunks})
    arrays = [
        chunk.roster.ids
        if chunk.roster.ids is not None
        # Such as a/lc.csv and b/lc.csv, which only their paths tell apart.
        else to_arrow([chunk.star_name if owners[chunk.star_name] == 1 else _path(chunk)])
        for chunk in chunks
    ]
    typed = {a.type for a, c in zip(arrays, chunks, strict=True) if c.roster.typed or c.star_name}
    if len(typed) == 1 and len({array.type for array in arrays}) == 1:
        ids = pa.concat_arrays(arrays)
        return ids.cast(pa.string()) if ids.type in (pa.binary(), pa.large_binary()) else ids
    ids = pa.concat_arrays([array.cast(pa.string()) for array in arrays])
    return ids if any(map(cells.is_text, typed)) else cells.whole_numbers(ids)


def _path(chunk: Chunk) -> str:
    return PurePath(chunk.namesake).as_posix()


def _join_by_position(
    chunks: Sequence[Chunk], ids: pa.Array, star: NDArray[np.int32], radius: float
) -> tuple[pa.Array, NDArray[np.int32]]:
    """Friends of friends within `radius` arcseconds become one star, under the first one's id."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    unknown = [np.full((len(chunk.roster.counts), 2), np.nan) for chunk in chunks]
    given = [u if c.position is None else c.position for c, u in zip(chunks, unknown, strict=True)]
    ra, dec = np.radians(np.concatenate(given)).T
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
