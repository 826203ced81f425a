"""Threads change nothing but the time."""

import threading
from pathlib import Path

import numpy as np
import pytest

from gpuvar import LightCurves
from gpuvar.io import Reader, threads
from gpuvar.io.containers import parquet, text
from gpuvar.io.regrouping import batches, spool
from gpuvar.io.writing import writers
from gpuvar.io.writing.results import write


@pytest.fixture(autouse=True)
def _small_steps(monkeypatch):
    monkeypatch.setattr(threads, "SMALL_POINTS", 0)
    monkeypatch.setattr(parquet, "REREAD_POINTS", 0)
    monkeypatch.setattr(batches, "BATCH_ROWS", 100)
    monkeypatch.setattr(spool, "MEMORY_ROWS", 200)
    monkeypatch.setattr(text, "HEAD_BYTES", 1000)
    monkeypatch.setattr(text, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(writers, "TEXT_CELLS", 20)


@pytest.fixture
def dump(frame):
    Path("dump").mkdir()
    for number in range(12):
        rows = frame.sample(frac=1, random_state=number)
        rows = rows.assign(source_id=rows.source_id + str(number % 5), time=rows.time + number)
        rows = rows.assign(band=rows.band + str(number), mag=rows.mag.mask(rows.mag > 14.4, 99.99))
        rows.to_parquet(f"dump/{number}.parquet", index=False, row_group_size=25)
        cloudy = rows.mag.astype(str).mask(np.arange(60) % 31 == 0, f"cloud {number}")
        rows.assign(mag=cloudy).to_csv(f"dump/{number}.csv", index=False)
    Path("dump/5.csv").write_text(Path("dump/5.csv").read_text()[:-20])
    return "dump"


def test_curves_and_notices_are_those_of_one_thread(dump):
    def outcome(count):
        reader = Reader(dump, threads=count)
        curves = LightCurves.concatenate(list(reader))
        said = reader.notices, reader.failures, list(reader.dropped.items())
        return curves.to_table(), curves.stars, said

    alone = outcome(1)
    assert all(alone[2]) and len(alone[1]) == 15
    assert outcome(4) == alone


@pytest.mark.parametrize("suffix", [".csv", ".ecsv", ".vot"])
def test_text_is_that_of_one_thread(frame, suffix):
    tables = [curves.to_table() for curves in Reader(frame)]
    for count in (1, 4):
        write(tables, f"{count}{suffix}", count)
    assert Path(f"1{suffix}").read_bytes() == Path(f"4{suffix}").read_bytes()


@pytest.mark.parametrize("output", ["out.csv", "out/"])
def test_one_thread_starts_no_other(dump, run, monkeypatch, output):
    Path("dump/5.csv").unlink()
    monkeypatch.setattr(threading.Thread, "start", lambda _: pytest.fail("a thread was started"))
    options = ["--method", "gls", "--min-period", "5", "--threads", "1", "--device", "cpu"]
    assert run("periods", dump, "-o", output, *options).exit_code == 0
