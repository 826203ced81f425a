"""Other people's catalogues as labels: their column names, their types, and their stars' ids."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpuvar.asassn.verdict import GROUP_OF_TYPE
from gpuvar.crossmatch.catalogue import find_column, read_catalogues
from gpuvar.crossmatch.photometry import star_column
from gpuvar.crossmatch.quantities import GAIA_RADIUS
from gpuvar.curves import to_arrow
from gpuvar.io.names import PATTERNS
from gpuvar.models.labels import text_column

SPELLINGS = {
    "source_id": PATTERNS["source_id"],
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
}
"""Types that settle a group and no more."""


def plain_types(table: pa.Table) -> np.ndarray:
    """The `type` column without flags and suffixes, so that RRab/BL: is RRAB; "" for none."""

    def plain(kind: str) -> str:
        main = re.split(r"[/+(:]", kind.upper())[0].strip()
        second = kind.upper().partition("/")[2].rstrip(":")
        if "|" in kind or second in GROUP_OF_TYPE:  # Undecided, as EW/EB is.
            return kind.upper()
        return SYNONYMS.get(main) or (
            main if main in GROUP_OF_TYPE or main in VAGUE_TYPES else kind
        )

    kinds, codes = np.unique(text_column(table, "type"), return_inverse=True)
    return np.array([plain(kind) for kind in kinds.tolist()] or [""])[codes]


def _group(kind: str) -> str:
    """The group that all the type's alternatives share, or none."""
    groups = {
        (GROUP_OF_TYPE | VAGUE_TYPES).get(part, "") for part in re.split("[|/]", kind.rstrip(":"))
    }
    return groups.pop() if len(groups) == 1 else ""


def as_labels(catalogue: pa.Table, stars: pa.Table) -> pa.Table:
    """The catalogue with gpuvar's names for its columns and types, and a group where it has none.

    If it shares no id with `stars`, each of those takes the nearest entry within 5 arcseconds.
    """
    columns = catalogue.column_names
    found = {find_column(p, columns): name for name, p in SPELLINGS.items() if name not in columns}
    catalogue = catalogue.rename_columns([found.get(column, column) for column in columns])
    if "type" in catalogue.column_names:
        kinds = plain_types(catalogue)
        catalogue = catalogue.drop_columns("type").append_column("type", to_arrow(kinds.tolist()))
        if "group" not in catalogue.column_names:
            groups = {kind: _group(kind) for kind in set(kinds.tolist())}
            catalogue = catalogue.append_column(
                "group", to_arrow([groups[k] for k in kinds.tolist()])
            )
    if "source_id" in catalogue.column_names:
        ours, theirs = (table["source_id"].cast(pa.string()) for table in (stars, catalogue))
        if pc.any(pc.is_in(ours, theirs.combine_chunks())).as_py():
            return catalogue
    ra, dec = star_column(stars, "ra"), star_column(stars, "dec")
    for positions in read_catalogues(catalogue, required=False):
        rows = positions.rows_by_position(ra, dec)
        near = positions.separation(rows, ra, dec) <= GAIA_RADIUS
        if near.any():
            matched = catalogue.select([n for n in catalogue.column_names if n != "source_id"])
            return matched.take(rows[near]).append_column(
                "source_id", stars["source_id"].filter(near)
            )
    return catalogue
