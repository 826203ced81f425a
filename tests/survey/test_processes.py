"""Real processes and a real local cluster: killed, interrupted, and out of disk."""

import ipaddress
import os
import random
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from survey.dumps import CHEAP, GPUVAR, long_table, manifest, parts, rows, run, save

pytestmark = pytest.mark.slow

STARS = 4000


@pytest.fixture(scope="module")
def dump(tmp_path_factory):
    """One file in order of ids, and one in order of time."""
    folder = tmp_path_factory.mktemp("dump")
    save(long_table(STARS // 2), folder / "a.parquet", 2000)
    save(long_table(STARS // 2, first=STARS).sort_by("time"), folder / "b.parquet", 8000)
    return folder


@pytest.fixture(scope="module")
def expected(dump, tmp_path_factory):
    path = tmp_path_factory.mktemp("expected") / "one.parquet"
    assert run(f"{dump} -o {path}").status == 0
    return pq.read_table(path)


@contextmanager
def started(arguments, program=GPUVAR, **options):
    """The process leads a group of its own, of which nothing outlives the test."""
    command = [*program, *arguments.split()]
    process = subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, **options
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.communicate()


def job(dump):
    return f"{dump} -o out/ --part-size 1200"


def wait_for(condition, process):
    deadline = time.monotonic() + 120
    while not condition():
        assert process.poll() is None, process.stderr.read()
        assert time.monotonic() < deadline
        time.sleep(0.002)


def assert_rerun_completes(dump, expected):
    before = parts("out")
    assert run(job(dump)).status == 0
    assert rows("out").equals(expected.sort_by("source_id"))
    assert len(before.items() - parts("out").items()) <= 4  # Those whose records were not yet in.


def files_written():
    return sum(len(names) for _, _, names in os.walk("out"))


def test_sigkill_at_random_moments(dump, expected):
    rng, states = random.Random(1), []
    for most in (3, 50, 90, 140, 100):
        target = files_written() + rng.randint(most // 2, most)
        with started(f"{CHEAP} {job(dump)}") as process:
            wait_for(lambda: files_written() >= target or process.poll() == 0, process)  # noqa: B023
            time.sleep(rng.uniform(0, 0.01))
        if parts("out"):  # What is there can be read, and holds no star twice.
            ids = rows("out")["source_id"].to_pylist()
            assert len(set(ids)) == len(ids)
            states.append(len(ids))
    assert any(0 < count < STARS for count in states)
    assert_rerun_completes(dump, expected)


@pytest.mark.parametrize("workers", ["", "--workers 2"])
def test_ctrl_c(dump, expected, workers):
    def as_in_a_terminal():
        signal.signal(signal.SIGINT, signal.default_int_handler)

    with started(f"{CHEAP} {job(dump)} {workers}", preexec_fn=as_in_a_terminal) as process:
        wait_for(lambda: parts("out"), process)
        os.killpg(process.pid, signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 130 and "will go on" in said and "Traceback" not in said, said
    assert manifest("out")["state"] == "unfinished"
    assert_rerun_completes(dump, expected)


@pytest.mark.parametrize("stage", ["shuffle", "parts"])
def test_a_full_disk(dump, expected, stage):
    with started(f"{CHEAP} {job(dump)}") as process:
        wait_for(lambda: parts("out") if stage == "parts" else files_written() > 5, process)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (2000, 2000))
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 1 and "too large" in said and "Traceback" not in said, said
    assert_rerun_completes(dump, expected)


def test_a_killed_worker_is_replaced_and_all_listen_on_loopback(dump, expected):
    with started(f"{CHEAP} {job(dump)} --workers 2") as process:
        wait_for(lambda: parts("out"), process)
        family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(True)]
        listening = {
            member: [c.laddr.ip for c in member.net_connections() if c.status == "LISTEN"]
            for member in family
        }
        workers = [member for member in family[1:] if listening[member]]
        workers[0].kill()
        assert "another run is writing" in run(job(dump)).said
        said = process.communicate(timeout=120)[1]
    assert process.returncode == 0, said
    assert len(workers) == 2
    assert all(ipaddress.ip_address(ip).is_loopback for ips in listening.values() for ip in ips)
    assert rows("out").equals(expected.sort_by("source_id"))


def test_workers_end_with_a_killed_run(dump, expected):
    with started(f"{CHEAP} {job(dump)} --workers 1") as process:
        wait_for(lambda: parts("out"), process)
        workers = psutil.Process(process.pid).children(True)
        process.kill()
        process.communicate(timeout=60)  # Its pipe closes when the last of them has ended.
        assert workers
        assert_rerun_completes(dump, expected)


def test_a_scheduler_that_was_started_elsewhere(dump, expected, monkeypatch):
    """Its workers are in another folder. A single file keeps the order of the input."""
    Path("cluster.py").write_text(
        "import json, time, distributed\n"
        "if __name__ == '__main__':\n"
        "    cluster = distributed.LocalCluster(n_workers=2, threads_per_worker=1,\n"
        "        host='127.0.0.1', dashboard_address='127.0.0.1:0', local_directory='.')\n"
        "    print(cluster.scheduler_address, flush=True)\n"
        "    time.sleep(300)\n"
    )
    with started("cluster.py", [sys.executable], stdout=subprocess.PIPE) as cluster:
        address = cluster.stdout.readline().strip()
        Path("here").mkdir()
        monkeypatch.chdir("here")
        Path("dump").symlink_to(dump)
        for output in ("out/", "one.parquet"):
            ended = run(f"dump -o {output} --scheduler {address}")
            assert ended.status == 0, ended.said
    assert rows("out").equals(expected.sort_by("source_id"))
    assert pq.read_table("one.parquet").equals(expected)


def test_one_process_needs_no_dask(dump):
    code = (
        "import sys; sys.modules.update(dask=None, distributed=None)\n"
        "from gpuvar.cli import main; main()"
    )
    command = [sys.executable, "-c", code, *f"{CHEAP} {dump}/a.parquet -o out/".split()]
    assert subprocess.run(command).returncode == 0
    refused = subprocess.run([*command, "--workers", "2"], capture_output=True, text=True)
    assert refused.returncode == 1 and "Dask is not installed" in refused.stderr


def test_a_second_interrupt_ends_a_kernel():
    draw = np.random.default_rng(0)
    star = {"time": draw.uniform(0, 2000, 100_000), "mag": draw.normal(14, 0.1, 100_000)}
    pq.write_table(pa.table(star), "long.parquet")
    command = "periods long.parquet --method supersmoother --device cpu --threads 1 -o long.csv"
    with started(command, preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL)) as busy:
        wait_for(lambda: psutil.Process(busy.pid).cpu_times().user > 3, busy)
        for _ in range(2):
            assert busy.poll() is None
            busy.send_signal(signal.SIGINT)
            time.sleep(1.5)
        assert busy.wait(20) == 130
