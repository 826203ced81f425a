"""A rerun does what is missing, and never mixes, overwrites or loses anything."""

import errno
import fcntl
import json
import shutil
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from survey.dumps import long_table, manifest, parts, rows, run, save

from gpuvar.errors import GpuvarError
from gpuvar.inference.folder import SHIPPED
from gpuvar.io.containers import parquet
from gpuvar.io.writing.results import read_table
from gpuvar.run import engines
from gpuvar.run.datasets import cutting, dataset, store
from gpuvar.run.datasets.store import Store

pytestmark = pytest.mark.slow

TABLE = long_table(90)
FIRST = "dump -o out/ --part-size 300"


@pytest.fixture(autouse=True)
def _dump(_in_empty_folder, monkeypatch):
    """Three files in order of ids, with a star across each cut."""
    monkeypatch.setattr(parquet, "REREAD_POINTS", 500)
    for number, name in enumerate("abc"):
        save(TABLE.slice(700 * number, 700 if number < 2 else None), f"dump/{name}.parquet", 150)


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_manifest_says_what_was_done():
    run(FIRST)
    found = manifest("out")
    assert (found["format_version"], found["state"], found["stars"]) == (1, "complete", 90)
    statuses = rows("out")["status"].to_pylist()
    assert found["counts"] == {status: statuses.count(status) for status in set(statuses)}
    assert found["settings"]["options"]["method"] == "gls"
    assert [entry["name"] for entry in found["inputs"]] == [f"dump/{n}.parquet" for n in "abc"]
    assert found["runs"][0]["seconds"]["compute"] > 0
    assert {path.name for path in Path("out").iterdir()} - set(parts("out")) == {
        "_manifest.json",
        store.LOCK,
    }


def test_only_missing_parts_are_made_again():
    run(FIRST)
    before, expected, untouched = parts("out"), rows("out"), snapshot("out")
    assert run("dump -o out --threads 2").status == 0
    assert snapshot("out") == untouched
    lost = {min(before), max(before)}
    assert "shared" in max(before)
    for name in lost:
        Path("out", name).unlink()
    with pytest.raises(GpuvarError, match="unfinished"):
        read_table("out")
    assert run(f"{Path('dump').resolve()} -o out/ --part-size 999").status == 0
    assert {name for name, time in parts("out").items() if before[name] != time} == lost
    assert rows("out").equals(expected)


@pytest.mark.parametrize("left", [0, 100])
def test_a_truncated_part_is_made_again(left):
    run(FIRST)
    before, expected = parts("out"), rows("out")
    damaged = Path("out", min(before))
    damaged.write_bytes(damaged.read_bytes()[:left])
    assert run(FIRST).status == 0
    assert {name for name, time in parts("out").items() if before[name] != time} == {damaged.name}
    assert rows("out").equals(expected)


def test_workers_without_cryptography_name_the_cure(monkeypatch):
    monkeypatch.setattr(engines, "find_spec", lambda name: name != "cryptography")
    with pytest.raises(GpuvarError, match=r"cryptography.*pip install '\.\[dask\]'"):
        engines.check_engine(2, None)


@pytest.mark.parametrize("removals", [0, 12, 40])
@pytest.mark.parametrize("part_lost", [False, True])
def test_a_run_that_dies_while_tidying_up(removals, part_lost, monkeypatch):
    remove, left = Store.remove, iter(range(removals))

    def dying(self, name):
        if name.startswith(store.WORK) and "/tmp" not in name and next(left, None) is None:
            raise KeyboardInterrupt
        remove(self, name)

    with monkeypatch.context() as patch:
        patch.setattr(Store, "remove", dying)
        assert run(FIRST).status == 130
    expected = rows("out")
    if part_lost:
        Path("out", max(parts("out"))).unlink()
    assert run(FIRST).status == 0 and not Path("out", store.WORK).exists()
    assert rows("out").equals(expected) and len(expected) == 90


@pytest.mark.parametrize(
    ("change", "arguments", "cause"),
    [
        (None, "--max-period 20", "--max-period 1000.0, not 20.0"),
        (None, "--band g", "--band None, not g"),
        (lambda: save(TABLE[:600], "dump/a.parquet"), "", "a.parquet, which has changed"),
        (lambda: Path("dump/b.parquet").unlink(), "", "b.parquet, which is not among"),
        (lambda: save(TABLE, "dump/d.parquet"), "", "made without"),
        (lambda: Path("s.csv").write_text("source_id,bp_rp\n1,0.75\n"), "", "files of --stars"),
        (lambda: save(TABLE, "out/mine.parquet"), "", "mine.parquet, which is no part"),
    ],
)
def test_a_changed_run_is_refused(change, arguments, cause):
    Path("s.csv").write_text("source_id,bp_rp\n1,0.5\n")
    run(f"{FIRST} --stars s.csv")
    Path("out", min(parts("out"))).unlink()
    if change:
        change()
    before = snapshot("out")
    ended = run(f"{FIRST} --stars s.csv {arguments}")
    assert ended.status == 1 and cause in ended.said
    assert snapshot("out") == before


def test_another_model_command_or_version_is_refused(monkeypatch):
    shutil.copytree(SHIPPED["general"], "model")
    options = "dump -o out/ --min-period 1 --threads 1"
    assert run(options, "classify").status == 0
    assert run(f"{options} --model model", "classify").status == 0
    Path("model/manifest.json").write_text(Path("model/manifest.json").read_text() + " ")
    assert "another model" in run(f"{options} --model model", "classify").said
    assert "`gpuvar classify`" in run(options, "features").said
    monkeypatch.setattr("importlib.metadata.version", lambda _: "99")
    assert "this is 99" in run(options, "classify").said
    Path("out/_manifest.json").write_text(json.dumps(manifest("out") | {"format_version": 2}))
    assert "upgrade gpuvar" in run(options, "classify").said


@pytest.mark.parametrize("name", ["notes.txt", "_manifest.json", "part-0.parquet"])
def test_a_folder_that_is_not_ours_is_left_alone(name):
    Path("out").mkdir()
    Path("out", name).write_text("[1]")
    assert run(FIRST).status == 1
    assert snapshot("out") == {Path("out", name): b"[1]"}


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ("--column time=when", "no column 'when'"),
        ("--band z", "the input has g, r"),
        ("--method guess", "unknown method"),
        ("absent", "absent: no such file"),
        ("-", "a pipe"),
        ("--workers 0", "workers must be"),
        ("--workers 2 --scheduler cluster.json", "only one"),
        ("nosuch://host/dump", "cannot open nosuch://"),
        ("memory://me:secret@here/dump", "password"),
    ],
)
def test_a_mistake_does_not_bar_the_right_command(mistake, cause):
    ended = run(f"{FIRST} {mistake}")
    assert ended.status == 1 and cause in ended.said and "secret" not in ended.said
    assert run(FIRST).status == 0 and len(rows("out")) == 90


def cut_short(path):
    path.write_bytes(path.read_bytes()[:-20])


def spoil_a_page(path):
    page = pq.read_metadata(path).row_group(2).column(1).dictionary_page_offset
    with path.open("r+b") as file:
        file.seek(page)
        file.write(b"\xff" * 64)


@pytest.mark.parametrize("damage", [cut_short, spoil_a_page])
def test_a_corrupt_file_is_named_and_can_be_mended(damage):
    run("dump -o one.parquet")
    path = Path("dump/b.parquet")
    sound = path.read_bytes()
    damage(path)
    for _ in range(2):
        ended = run(FIRST)
        assert ended.status == 1 and ended.said.count("dump/b.parquet: ") == 1
        assert "the rest are done" in ended.said and manifest("out")["state"] == "partial"
    found, expected = rows("out").to_pylist(), rows("one.parquet").to_pylist()
    assert 55 < len(found) < 90 and len({row["source_id"] for row in found}) == len(found)
    # Only a star that goes on in a file that cannot be opened may be short of points.
    assert sum(row not in expected for row in found) <= 2 * (damage is cut_short)
    before = parts("out")
    path.write_bytes(sound)
    assert run(FIRST).status == 0
    assert rows("out").to_pylist() == expected
    assert before.items() & parts("out").items()


def test_a_corrupt_file_can_be_removed():
    cut_short(Path("dump/b.parquet"))
    run(FIRST)
    before = parts("out")
    Path("dump/b.parquet").unlink()
    assert run(FIRST).status == 0 and manifest("out")["state"] == "complete"
    assert parts("out") == before


def test_a_passing_outage_costs_no_finished_part(monkeypatch):
    def outage(*_):
        raise ConnectionError("the file server is away")

    run(FIRST)
    Path("out", min(parts("out"))).unlink()
    before = parts("out")
    with monkeypatch.context() as patch:
        patch.setattr(cutting, "open_table", outage)
        for _ in range(2):
            assert "could be read before" in run(FIRST).said and parts("out") == before
    assert run(FIRST).status == 0 and len(rows("out")) == 90


def test_a_file_that_changes_in_mid_run_stops_it(monkeypatch):
    find = dataset.find_shared
    monkeypatch.setattr(
        dataset, "find_shared", lambda *a: Path("dump/c.parquet").touch() or find(*a)
    )
    assert "c.parquet changed while" in run(FIRST).said


def no_locks(*_):
    raise OSError(errno.ENOSYS, "no locks on this file system")


@pytest.mark.parametrize("kind", ["lock", "lease", "object store"])
def test_two_runs_cannot_write_one_result(kind, tmp_path, monkeypatch):
    if kind == "lease":
        monkeypatch.setattr(fcntl, "flock", no_locks)
    root = f"memory://{tmp_path.name}" if kind == "object store" else str(tmp_path / "out")
    with Store(root, "first").held():
        assert "another run is writing" in run(f"dump -o {root}/").said
    assert run(f"dump -o {root}/").status == 0


def test_a_run_whose_lease_was_taken_can_write_no_more(tmp_path, monkeypatch):
    first, second = (Store(f"memory://{tmp_path.name}", name) for name in ("first", "second"))
    with first.held():
        later = store.time.time() + store.LEASE_SECONDS + 1
        monkeypatch.setattr(store.time, "time", lambda: later)
        with second.held():
            with pytest.raises(GpuvarError, match="taken it over"):
                first.write_json("late", 1)
            assert "late" not in second.names()
