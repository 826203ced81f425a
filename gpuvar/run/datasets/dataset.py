"""Leads a run through its stages, doing only what earlier runs left undone.

Each stage stores what it makes under a name that is a digest of what it was made from. A name
that is there is therefore finished and current, and a part that no longer has a name is stale.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import groupby
from typing import Any

from gpuvar.errors import GpuvarError
from gpuvar.io.cleaning.prepare import no_such_band
from gpuvar.io.containers.urls import absolute
from gpuvar.io.journal import NO_ROOM, Journal
from gpuvar.io.regrouping.census import common_id_type
from gpuvar.io.writing.datasets import (
    COMPLETE,
    MANIFEST,
    PARTIAL,
    RUNNING,
    Manifest,
    part_file,
    read_manifest,
)
from gpuvar.run.datasets import manifest as manifests
from gpuvar.run.datasets.cutting import cut_group, group_name
from gpuvar.run.datasets.listing import InputFile, list_files, part_points
from gpuvar.run.datasets.parts import make_part
from gpuvar.run.datasets.pieces import Piece, Record, type_from_text, type_to_text
from gpuvar.run.datasets.sharing import find_shared
from gpuvar.run.datasets.shuffle import count_slices, gather, gathered_name, scatter, scattered_name
from gpuvar.run.datasets.store import WORK, Store, digest
from gpuvar.run.engines import Engine, open_engine
from gpuvar.run.stored_features import cut_features
from gpuvar.run.task import Task

Advance = Callable[[float, str], None]
FEWEST_BYTES_A_POINT = 8


@dataclass(frozen=True)
class Outcome:
    manifest: Manifest
    new_parts: int


def write_dataset(
    task: Task,
    inputs: Sequence[str],
    output: str,
    journal: Journal,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    points: int | None = None,
    advance: Advance = lambda _fraction, _words: None,
) -> Outcome:
    """Begins or resumes the result `output`. Notices and failures go to `journal`."""
    store, settings = Store(absolute(output), task.run), task.settings()
    if not (files := list_files(inputs, outside=store.root)):
        raise GpuvarError(f"the output {output} holds the inputs; write it elsewhere")
    # First without the lock, so that a folder that is not ours, or is finished, is left untouched.
    manifest = _opened(store, settings, files, points)
    if manifest["state"] == COMPLETE and WORK not in store.names():
        journal.absorb(manifest["reading"])
        return Outcome(manifest, 0)
    task.check()
    task = replace(task, points=sum(file.size for file in files) / FEWEST_BYTES_A_POINT)
    origin = {name: settings[name] for name in task.origin()}
    try:
        with store.held(), store.scratch() as scratch:
            run = _Run(store, _opened(store, settings, files, points), journal, advance)
            if run.manifest["state"] == COMPLETE:  # Its last run was killed while tidying up.
                journal.absorb(run.manifest["reading"])
            else:
                with run.recording():
                    with run.stage("star tables", "Indexing the star tables"):
                        folder = store.locate(WORK)[1] if store.is_local else scratch
                        task = replace(task.with_indexes(folder), expected=origin)
                    with open_engine(task, workers, scheduler) as engine:
                        run.go(engine)
            if run.manifest["state"] == COMPLETE:
                store.clear_work()
                store.remove(WORK)
    except OSError as error:
        if error.errno not in NO_ROOM:
            raise
        raise GpuvarError(
            f"no room to write {output} ({error.strerror}); make room and run the command again"
        ) from None
    return Outcome(run.manifest, run.new_parts)


def _opened(
    store: Store, settings: dict[str, Any], files: Sequence[InputFile], points: int | None
) -> Manifest:
    """The manifest that this run goes on from."""
    stored = read_manifest(store.root)
    present = manifests.own_parts(store, stored)
    if stored is not None:
        try:
            stored["inputs"] = manifests.resumed_inputs(stored, settings, files)
        except GpuvarError as change:
            if present:
                raise GpuvarError(
                    f"{store.root} {change}: write to another folder, or delete that one"
                ) from None
        else:
            if manifests.has_lost_parts(store, stored):
                stored["state"] = RUNNING
            if present or points in (None, stored["part_points"]):
                return stored
    return manifests.new_manifest(settings, files, points or part_points(files))


class _Run:
    def __init__(
        self, store: Store, manifest: Manifest, journal: Journal, advance: Advance
    ) -> None:
        self.store, self.manifest, self.journal, self.advance = store, manifest, journal, advance
        self.seconds: dict[str, float] = {}
        self.unreadable: set[str] = set()
        self.new_parts, self._words = 0, ""

    @contextmanager
    def recording(self) -> Iterator[None]:
        """The manifest says how far the run came, however it ends."""
        stored = read_manifest(self.store.root)
        if stored is None or stored["id"] != self.manifest["id"]:
            self.store.clear_work()
        started = datetime.now(UTC).isoformat(timespec="seconds")
        self.manifest["runs"].append({"started": started, "seconds": self.seconds})
        self.manifest["state"] = RUNNING
        self._save()
        try:
            yield
        except BaseException:
            with suppress(OSError, GpuvarError):
                self._save()
            raise
        self._save()

    def go(self, engine: Engine) -> None:
        task, manifest = engine.task, self.manifest
        pieces, id_type = self._cut(engine)
        if not task.job.takes_features:
            pieces = self._shuffle(engine, pieces)
        parts = {f"{_place(piece)}-{digest(piece.name, id_type)}": piece for piece in pieces}
        self._compute(engine, parts, id_type)
        if not any(part["stars"] for part in manifest["parts"].values()):
            failures = self.journal.failures
            raise GpuvarError(failures.pop() if failures else "there is no input to read")
        manifest["state"] = PARTIAL if self.journal.failures else COMPLETE
        manifest["unreadable"] = []

    def _cut(self, engine: Engine) -> tuple[list[Piece], str]:
        files = (InputFile(**entry) for entry in self.manifest["inputs"])
        groups = [list(group) for _, group in groupby(files, lambda file: file.group)]
        points = self.manifest["part_points"]
        with self.stage("read", "Listing the stars"):
            named = {f"{group_name(group)}.json": group for group in groups}
            if engine.task.job.takes_features:
                records = list(self._records(engine, cut_features, named, points))
            else:
                records = list(self._records(engine, cut_group, named, points, len(groups)))
        newly = self.unreadable - set(self.manifest["unreadable"])
        if newly and manifests.own_parts(self.store, self.manifest):
            self.unreadable.clear()  # Going on would take their finished parts for stale.
            raise GpuvarError(f"{min(newly)} could be read before, and now cannot: restore it")
        self._save()
        kinds = {tuple(kind) for record in records for kind in record["id_types"]}
        id_type = common_id_type(
            {(type_from_text(kind), typed) for kind, typed, _ in kinds},
            lambda: all(whole for _, _, whole in kinds),
        )
        pieces = [Piece(**piece) for record in records for piece in record["pieces"]]
        return pieces, type_to_text(id_type)

    def _shuffle(self, engine: Engine, pieces: list[Piece]) -> list[Piece]:
        """Pieces that share no star."""
        store, threads = self.store, engine.task.host_threads
        with self.stage("shuffle", "Gathering stars that lie apart"):
            pieces = find_shared(store, pieces, engine.task.read_options.join_radius, threads)
            sharing = [piece for piece in pieces if piece.shared]
            whole = [piece for piece in pieces if piece.stars > piece.shared]
            if not sharing:
                return whole
            points = self.manifest["part_points"]
            slices = count_slices(sharing, points)
            named = {scattered_name(piece, slices): piece for piece in sharing}
            scattered = list(self._records(engine, scatter, named, slices))
            rows = sum(record["rows"] for record in scattered)
            mark = digest(list(named), [record["reading"].get("failures") for record in scattered])
            store.write_json(f"{WORK}/{mark}", list(named))
            numbers = {gathered_name(mark, number): number for number in range(slices)}
            records = self._records(engine, gather, numbers, mark, slices, points, rows)
            return whole + [Piece(**piece) for record in records for piece in record["pieces"]]

    def _compute(self, engine: Engine, parts: dict[str, Piece], id_type: str) -> None:
        store, manifest = self.store, self.manifest
        files = {name: part_file(manifest, name) for name in parts}
        present = manifests.own_parts(store, manifest)
        for stale in present - set(files.values()):  # A mended file has changed these stars.
            store.remove(stale)
        known, stored, done = manifest["parts"], store.names(WORK), {}
        sizes = store.sizes()
        for name in parts:
            record = known.get(name)
            if f"{name}.done" in stored:
                record = store.read_json(f"{WORK}/{name}.done")
            if _is_final(record) and manifests.is_whole(record, sizes.get(files[name])):
                done[name] = self._noted(record)
        manifest["parts"] = done
        todo = [(name, files[name], piece) for name, piece in parts.items() if name not in done]
        stars = sum(part["stars"] for part in done.values())
        with self.stage("compute", f"{stars:,} stars"):
            records = engine.map(make_part, todo, store, id_type)
            for (name, _, _), record in zip(todo, records, strict=True):
                done[name], self.new_parts = self._noted(record), self.new_parts + 1
                stars += record["stars"]
                self.advance(len(done) / len(parts), f"{stars:,} stars")
        manifest["parts"] = dict(sorted(done.items()))
        bands = {band for part in done.values() for band in part["bands"]}
        if (band := engine.task.read_options.band) and band not in bands and stars:
            for name in files.values():  # They hold no result, and would bar the right band.
                store.remove(name)
            raise GpuvarError(no_such_band(band, bands))

    def _records(
        self, engine: Engine, function: Callable[..., Record], items: dict[str, Any], *fixed: Any
    ) -> Iterable[Record]:
        """Each item's record: that stored under its name in the work folder, or a new one."""
        stored = self.store.names(WORK)
        known = {name: self.store.read_json(f"{WORK}/{name}") for name in items if name in stored}
        todo = [item for name, item in items.items() if not _is_final(known.get(name))]
        new = engine.map(function, todo, self.store, *fixed)
        for number, name in enumerate(items, 1):
            yield self._noted(known[name] if _is_final(known.get(name)) else next(new))
            self.advance(number / len(items), self._words)

    def _noted(self, record: Record) -> Record:
        self.journal.absorb(record["reading"])
        self.unreadable.update(record["unreadable"])
        return record

    @contextmanager
    def stage(self, name: str, words: str) -> Iterator[None]:
        start, self._words = time.perf_counter(), words
        self.advance(0, words)
        try:
            yield
        finally:
            self.seconds[name] = round(time.perf_counter() - start, 3)

    def _save(self) -> None:
        manifest, counts = self.manifest, Counter[str]()
        for part in manifest["parts"].values():
            counts.update(part["counts"])
        manifest["stars"], manifest["counts"] = counts.total(), dict(counts.most_common())
        manifest["reading"] = self.journal.to_json()
        manifest["unreadable"] = sorted({*manifest["unreadable"], *self.unreadable})
        manifest["runs"][-1]["new_parts"] = self.new_parts
        self.store.write_json(MANIFEST, manifest, indent=1)


def _is_final(record: Any) -> bool:
    """What failed is tried again: the cause may have been a network or a permission."""
    return record is not None and not record["reading"].get("failures")


def _place(piece: Piece) -> str:
    return "-".join(piece.name.split("-")[:2])
