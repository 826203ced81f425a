"""One HTML file, which works offline, on which to browse a result, refold and relabel."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from gpuvar.curves.arrow import to_arrow
from gpuvar.device import Device, select_device
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.comparison import Comparison, compare
from gpuvar.evaluation.scoring import calibration, score
from gpuvar.evaluation.text import match_report
from gpuvar.io import Reader, read
from gpuvar.io.writing.replacing import replacing
from gpuvar.matching import StarTables
from gpuvar.plots.selection import as_table, checked_output, id_text, open_result
from gpuvar.report import curves as packing
from gpuvar.report import stars as listing
from gpuvar.report.document import document

MAX_BYTES = 19_000_000
MAX_STARS, MAX_CURVES, MAX_POINTS = 20_000, 3_000, 1_200_000
"""Stars in the table and the diagrams; those of them with light curves; and their points."""


def write_report(
    result: Any,
    curves: Any,
    output: str | os.PathLike[str],
    *,
    labels: Any = None,
    split: str | None = None,
    stars: Any = None,
    seed: int = 0,
    device: str | Device = "auto",
    threads: int | None = None,
) -> list[str]:
    """Writes the page, and returns its notes on what was sampled or not found.

    `result` and `labels` are tables or their paths, and `curves` is anything that `gpuvar.read`
    takes. `stars` adds colours and distances that the result lacks.
    """
    path, table = checked_output(output, (".html", ".htm")), open_result(result)
    if not len(table):
        raise GpuvarError("the result has no stars")
    if split is not None and labels is None:
        raise GpuvarError("a split picks stars from labels: give --labels too")
    star_tables, comparison = StarTables.open(stars), None
    if labels is not None:
        labels = as_table(labels)
        star_tables, comparison = star_tables.including(labels), compare(table, labels, split)

    random = np.random.default_rng(seed)
    order = listing.by_priority(table, comparison, random)[:MAX_STARS]
    batches = curves if isinstance(curves, Reader) else [read(curves).to_host()]
    wanted = id_text(table.select(["source_id"]).take(to_arrow(order[:MAX_CURVES])))
    gallery = packing.Gallery.gather(batches, wanted, random, select_device(device, threads))
    title = Path(result).name if isinstance(result, str | os.PathLike) else path.stem
    whole = {
        "title": title,
        "total": len(table),
        "counts": listing.counts(table),
        "classes": listing.classes(table, comparison),
        "scores": _scores(comparison) if comparison else None,
    }

    points = MAX_POINTS
    while True:  # More than once only where ids or other text are very long.
        rows, pictured = np.sort(order), gallery.first(len(order))
        notes = _notes(len(table), len(rows), min(len(order), MAX_CURVES), len(pictured.places))
        if comparison and comparison.match.counts["by_id"] < len(table):
            notes.append(match_report(comparison.match.counts))
        packed = pictured.packed(np.searchsorted(rows, order), points, random)
        if thinned := sum(packed["thinned"]):
            notes.append(f"Curves that show a random part of their points: {thinned:,}.")
        columns = listing.columns(table, rows, comparison, star_tables)
        page = document(whole | {"notes": notes, "stars": columns, "curves": packed})
        if len(page) <= MAX_BYTES:
            with replacing(path) as file:
                file.write(page)
            return notes
        if len(order) == 1:
            raise GpuvarError("the text in the result is too long for a page of 20 MB")
        order, points = order[: len(order) // 2], points * 3 // 4


def _scores(comparison: Comparison) -> dict[str, Any]:
    """Those of `gpuvar evaluate` that the page shows."""
    scores = score(comparison)
    shown = {name: scores.get(name) for name in ("split", "groups", "periods")}
    return shown | ({"calibration": calibration(comparison)} if shown["groups"] else {})


def _notes(total: int, listed: int, sought: int, found: int) -> list[str]:
    notes = []
    if listed < total:
        notes.append(
            f"The table and the diagrams show a sample of {listed:,} of the {total:,} stars, drawn "
            "evenly from the types, so rare ones are overrepresented. Counts and scores are of "
            "all; saved labels are of the sample alone."
        )
    if sought < listed:
        notes.append(f"The gallery has a sample of {sought:,} stars, drawn evenly from the types.")
    if found < sought:
        notes.append(f"Stars of the gallery with no points in the input: {sought - found:,}.")
    return notes
