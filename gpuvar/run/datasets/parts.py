"""The last stage: runs the job on one piece, and writes its rows as one part of the result."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

import pyarrow as pa

from gpuvar.curves import LightCurves
from gpuvar.io.cleaning.prepare import Preparation
from gpuvar.io.cleaning.rows import Codes
from gpuvar.io.journal import Journal
from gpuvar.io.regrouping.batches import packed
from gpuvar.io.regrouping.census import take_census
from gpuvar.io.regrouping.spool import Spool
from gpuvar.io.threads import Threads
from gpuvar.io.writing.results import write_as
from gpuvar.run.datasets.loose_rows import only_stars
from gpuvar.run.datasets.pieces import Piece, Record, piece_chunks, reading_record, type_from_text
from gpuvar.run.datasets.sharing import with_fates
from gpuvar.run.datasets.store import WORK, Store
from gpuvar.run.stored_features import feature_batches
from gpuvar.run.stream import counting
from gpuvar.run.task import Task


def make_part(task: Task, store: Store, id_type: str, part: tuple[str, str, Piece]) -> Record:
    """`part` is its name, its file's name and its piece. It is done once its record is stored."""
    name, file_name, piece = part
    start, runner, journal, codes = time.perf_counter(), task.runner(), Journal(), Codes()
    counts: Counter[str] = Counter()
    if task.job.takes_features:
        (source,), ((_, row_groups),) = piece.files, piece.row_groups
        batches = feature_batches(source.path, source.name, journal, row_groups)
    else:
        batches = _curves(task, store, piece, type_from_text(id_type), codes, journal)
    tables = filter(len, counting(runner.tables(batches), counts))

    def checked() -> Iterator[pa.Table]:
        yield from tables
        for file in piece.files:
            file.check_unchanged()

    rows, size = checked(), 0
    if (first := next(rows, None)) is None:
        store.remove(file_name)
    else:
        with store.writing(file_name) as file:
            write_as(".parquet", chain([first], rows), file, 1)
        system, path = store.locate(file_name)
        size = system.size(path)
    record = {
        "stars": counts.total(),
        "bytes": size,
        "counts": dict(counts),
        "seconds": round(time.perf_counter() - start, 3),
        "device": runner.device.description,
        "bands": sorted(filter(None, codes.band.names)),
        **reading_record(journal, piece.files),
    }
    store.write_json(f"{WORK}/{name}.done", record)
    return record


def _curves(
    task: Task, store: Store, piece: Piece, id_type: pa.DataType, codes: Codes, journal: Journal
) -> Iterator[LightCurves]:
    """The stars that lie in this piece alone."""
    found = [c for _, c in piece_chunks(task, store, piece, codes, journal)]
    chunks = [
        only_stars(chunk, ids.cast(id_type), ~shared)
        for chunk, (ids, shared) in zip(found, with_fates(store, piece, found), strict=True)
    ]
    if not chunks:
        return
    prepare, census = Preparation(task.read_options, codes), take_census(chunks, None, Journal())
    with closing(Spool()) as spool:  # Other threads have parts of their own.
        yield from (
            curves for curves, _ in packed(chunks, census, prepare, spool, Threads(1), journal)
        )
