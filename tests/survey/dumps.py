"""Small dumps, and the command that runs on them."""

import json
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from typer.testing import CliRunner

from gpuvar.cli import app
from gpuvar.errors import GpuvarError

GPUVAR = [sys.executable, "-c", "from gpuvar.cli import main; main()"]
CHEAP = "periods --method gls --min-period 1 --device cpu --threads 1"


class Ended(NamedTuple):
    status: int
    said: str


def run(arguments, command=CHEAP):
    result = CliRunner().invoke(app, f"{command} {arguments}".split())
    if isinstance(result.exception, GpuvarError):
        return Ended(1, result.stderr + str(result.exception))
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    return Ended(result.exit_code, result.stderr)


def long_table(stars, points=24, first=0):
    """Sinusoids over 30 days, star by star. Ids are beyond what a float can hold."""
    rng = np.random.default_rng(first)
    counts = rng.integers(points // 2, points * 3 // 2 + 1, stars)
    star = np.repeat(np.arange(stars), counts)
    time = rng.uniform(0, 30, len(star))
    mag = np.sin(2 * np.pi * time / rng.uniform(2, 9, stars)[star]) + rng.normal(14, 0.1, len(star))
    return pa.table(
        {
            "source_id": 2**62 + first + star,
            "time": time,
            "mag": np.where(rng.random(len(star)) < 0.01, np.nan, mag),
            "mag_err": np.full(len(star), 0.1, np.float32),
            "band": rng.choice(["g", "r"], len(star), p=[0.9, 0.1]),
        }
    )


def save(table, name, row_group_size=None):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, name, row_group_size=row_group_size)


def rows(path):
    return pq.read_table(path).sort_by("source_id")


def manifest(folder):
    return json.loads(Path(folder, "_manifest.json").read_text())


def parts(folder):
    """Each part's name, and when it was written."""
    return {path.name: path.stat().st_mtime_ns for path in Path(folder).glob("*.parquet")}
