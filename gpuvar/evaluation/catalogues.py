"""Other people's catalogues as labels: their column names, their types, and their stars' ids."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from gpuvar.columns import words
from gpuvar.curves.arrow import distinct
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.labels import LPV, Labels, listed_rows, rows_of, text_column
from gpuvar.matching.catalogue import ID_SPELLINGS, Catalogue, find_column, read_catalogues
from gpuvar.matching.join import SAME_STAR, same_star
from gpuvar.matching.photometry import star_column
from gpuvar.matching.quantities import GAIA_RADIUS, GIVEN
from gpuvar.taxonomy import GROUP_OF_TYPE

SPELLINGS = {
    "source_id": ID_SPELLINGS,
    "group": ("group",),
    "type": ("type|var(iable|iability)?type|vsxtype|mlclassification|class(name|ification)?",),
    "period": ("per(iod)?(d|days)?|p",),
}
SYNONYMS = {
    synonym: kind
    for kind, synonyms in {
        "M": "MIRA",
        "RVA": "RV RVB",
        "SR": "SRA SRB SRC SRS",
        "L": "LB LC",
        "DSCT": "DSCTC",
        "ROT": "ACV BY ELL FKCOM RS",
        "YSO": "CTTS INT INS UXOR",
    }.items()
    for synonym in synonyms.split()
}
"""VSX types that the paper counts as one of its own."""
VAGUE_TYPES = {
    "E": "ECL",
    "EC": "ECL",
    "ED": "ECL",
    "ESD": "ECL",
    "CEP": "CEPH",
    "CW": "CEPH",
    "ACEP": "CEPH",
    "SXPHE": "DSCT",
    "LSP": "SR/IRR",
    LPV: LPV,
}
"""Types that settle a group and no more."""


def plain_types(types: np.ndarray) -> np.ndarray:
    """Types without flags and suffixes, so that RRab/BL: is RRAB; "" for none."""

    def plain(kind: str) -> str:
        main = re.split(r"[/+(:]", kind.upper())[0].strip()
        second = kind.upper().partition("/")[2].rstrip(":")
        if "|" in kind or second in GROUP_OF_TYPE:  # Undecided, as EW/EB is.
            return kind.upper()
        return SYNONYMS.get(main) or (
            main if main in GROUP_OF_TYPE or main in VAGUE_TYPES else kind
        )

    kinds, codes = distinct(types)
    return np.array([plain(kind) for kind in kinds] or [""]).take(codes)


def _group(kind: str) -> str:
    """The group that all the type's alternatives share, or none."""
    groups = {
        (GROUP_OF_TYPE | VAGUE_TYPES).get(part, "") for part in re.split("[|/]", kind.rstrip(":"))
    }
    return groups.pop() if len(groups) == 1 else ""


def groups_of(types: np.ndarray) -> np.ndarray:
    """Of plain types; "" where one does not settle a group."""
    kinds, codes = distinct(types)
    return np.array([_group(kind) for kind in kinds] or [""]).take(codes)


@dataclass(frozen=True)
class Match:
    labels: Labels
    """An entry for every star."""
    rows: np.ndarray
    """Each star's row of the catalogue, or -1."""
    counts: dict[str, int]
    """The `stars`, those matched `by_id` and `by_position`, and ids that lie `elsewhere`."""


def match_labels(catalogue: pa.Table, stars: pa.Table, what: str | None = None) -> Match:
    """Each star takes the entry with its id, or else the nearest within 5 arcseconds.

    An entry that has a star by id is given to no neighbour. If `what` names the stars, labels that
    match none of them are refused.
    """
    catalogue, positions = renamed(catalogue), _positions(catalogue)
    has_ids, placed = "source_id" in catalogue.column_names, "ra" in positions.columns
    if not ((has_ids or placed) and {"group", "period"} & set(catalogue.column_names)):
        raise GpuvarError(
            "labels need the column source_id, or ra and dec, and group, type or period; "
            f"these have {', '.join(catalogue.column_names)}"
        )
    ra, dec = star_column(stars, "ra"), star_column(stars, "dec")
    rows = by_id = named = np.full(len(stars), -1)
    if has_ids:
        rows = by_id = named = listed_rows(catalogue["source_id"], stars["source_id"])
    if (stars_placed := bool(np.isfinite(ra + dec).any())) and placed:
        by_id = same_star(positions, named, ra, dec)
        nearest = positions.rows_by_position(np.where(by_id < 0, ra, np.nan), dec)
        near = (positions.separation(nearest, ra, dec) <= GAIA_RADIUS) & ~np.isin(nearest, by_id)
        rows = np.where(near, nearest, by_id)
    found = {"by_id": by_id >= 0, "by_position": rows != by_id, "elsewhere": named != by_id}
    counts = {"stars": len(stars)} | {how: int(mask.sum()) for how, mask in found.items()}
    if what and (rows < 0).all():
        cause = _why_unmatched(what, counts["elsewhere"], stars_placed, placed)
        raise GpuvarError(f"no star of the {what} is in the labels: {cause}")
    used = [name for name in catalogue.column_names if name in Labels.__annotations__]
    labels = Labels.from_table(rows_of(catalogue.select(used), rows))
    if "type" in used:
        labels = replace(labels, type=plain_types(labels.type))
    return Match(labels, rows, counts)


def _why_unmatched(what: str, elsewhere: int, stars_placed: bool, labels_placed: bool) -> str:
    if elsewhere:
        return (
            f"{elsewhere:,} ids are shared, but their positions are over {SAME_STAR / 60:g} "
            "arcminutes apart; if they are the same stars, drop the labels' ra and dec"
        )
    if not labels_placed:
        return "no id is shared, and the labels have no positions; give them ra and dec"
    if not stars_placed:
        return (
            f"no id is shared, and the {what} has no positions; "
            f"rerun {'classify ' * (what == 'result')}with --stars and a table of them"
        )
    return f"no id is shared, and no position is within {GAIA_RADIUS:g} arcseconds"


def _positions(catalogue: pa.Table) -> Catalogue:
    found = (find_column(GIVEN[name].spellings, catalogue.column_names) for name in ("ra", "dec"))
    columns = [column for column in found if column]
    read = read_catalogues(catalogue.select(columns), required=False) if len(columns) == 2 else []
    return read[0] if read else Catalogue({}, None, None)


def renamed(catalogue: pa.Table) -> pa.Table:
    """With gpuvar's names for its columns, and a group where it has none."""
    columns = catalogue.column_names
    found = {find_column(p, columns): name for name, p in SPELLINGS.items() if name not in columns}
    catalogue = catalogue.rename_columns([found.get(column, column) for column in columns])
    if "type" in catalogue.column_names and "group" not in catalogue.column_names:
        group = groups_of(plain_types(text_column(catalogue, "type")))
        catalogue = catalogue.append_column("group", words(group))
    return catalogue
