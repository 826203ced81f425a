"""Stored features as the input of a job, in place of light curves."""

from collections.abc import Iterator, Sequence
from itertools import groupby

import numpy as np
import pyarrow as pa

from gpuvar.batching import joined
from gpuvar.io.containers.opening import open_table
from gpuvar.io.containers.raw_table import RawTable
from gpuvar.io.containers.sources import open_sources
from gpuvar.io.journal import Journal
from gpuvar.io.writing.datasets import finished_parts
from gpuvar.io.writing.results import read_table
from gpuvar.run.datasets.listing import InputFile
from gpuvar.run.datasets.pieces import Piece, Record, group_record
from gpuvar.run.datasets.store import Store
from gpuvar.run.task import Task

BATCH_STARS = 8192
POINTS_A_STAR = 100
"""A star's features take about the memory of so many measurements."""


def feature_files(given: str) -> list[str]:
    """The parts of a finished result dataset, or else the one file."""
    parts = finished_parts(given)
    return [given] if parts is None else parts


def feature_batches(
    path: str, name: str, journal: Journal, row_groups: Sequence[int] = ()
) -> Iterator[pa.Table]:
    """Parquet is streamed, and other formats are read whole."""
    with journal.reading(name):
        raw_table = _raw_table(path, journal)
        groups = (
            [raw_table.row_groups[n] for n in row_groups] if row_groups else raw_table.row_groups
        )
        blocks = (block for group in groups for block in group.blocks(raw_table.schema.names))
        tables = (block.decode(journal).cast(raw_table.schema) for block in blocks)
        for table in joined(tables if groups else [read_table(path)], BATCH_STARS):
            yield from (table.slice(at, BATCH_STARS) for at in range(0, len(table), BATCH_STARS))


def cut_features(task: Task, store: Store, points: int, files: Sequence[InputFile]) -> Record:
    """Each row is a whole star, so any cut will do."""
    journal, pieces = Journal(), []
    for file in files:
        with journal.reading(file.name):
            sizes = [group.points for group in _raw_table(file.path, journal).row_groups]
            window = np.cumsum([0, *sizes]) * POINTS_A_STAR // points
            runs = [list(run) for _, run in groupby(range(len(sizes)), window.__getitem__)]
            pieces += [Piece("", [(file, run)], stars=1) for run in runs or [[]]]
    return group_record(files, pieces, journal)


def _raw_table(path: str, journal: Journal) -> RawTable:
    return [open_table(source) for source in open_sources(path, journal)][-1]
