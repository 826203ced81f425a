"""The commands, run as a user runs them."""

import json
import os
import pty
import re
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import gpuvar

pytestmark = pytest.mark.slow

GPUVAR = Path(sys.executable).with_name("gpuvar")
NO_GPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cli")
    assert run(folder, "simulate -n 45 --points 150 -o made.parquet").returncode == 0
    return folder


def run(folder, command):
    return subprocess.run(
        [GPUVAR, *command.split()], cwd=folder, capture_output=True, text=True, env=NO_GPU
    )


def test_classify_writes_what_python_returns_and_evaluate_scores_it(folder):
    process = run(folder, "classify made.parquet -o out.parquet")
    assert (process.returncode, process.stdout) == (0, "")
    assert "45 stars" in process.stderr and re.search(
        "on cpu .*(no GPU, as|too small)", process.stderr
    )
    expected = gpuvar.classify(gpuvar.read(folder / "made.parquet"), device="cpu")
    assert pq.read_table(folder / "out.parquet").to_pylist() == expected.to_pylist()
    evaluate = "evaluate out.parquet --labels made.labels.parquet"
    assert json.loads(run(folder, f"{evaluate} --json").stdout)["groups"]["right"] > 0.85
    assert "Period right" in run(folder, evaluate).stdout


@pytest.mark.parametrize(("command", "column"), [("periods", "false_alarm"), ("features", "r21")])
def test_a_pipe_gets_csv(folder, command, column):
    header, *rows = run(folder, f"{command} made.parquet").stdout.splitlines()
    assert column in header and len(rows) == 45


def test_a_terminal_gets_a_progress_bar(folder):
    ours, theirs = pty.openpty()
    command = [GPUVAR, "periods", "made.parquet", "-o", "periods.csv"]
    subprocess.run(command, cwd=folder, stderr=theirs, env=NO_GPU | {"TERM": "xterm"}, check=True)
    assert "%" in os.read(ours, 1 << 16).decode(errors="replace")


def test_a_prior_of_zero_rules_a_class_out(folder):
    assert (
        '"ECL"' not in run(folder, "classify made.parquet --prior ECL=0").stdout.split("\n", 1)[1]
    )


def test_a_star_table_is_never_overwritten_and_one_that_matches_nothing_is_reported(folder):
    (folder / "stars.csv").write_text(table := "source_id,bp_rp\n777,0.5\n")
    process = run(folder, "classify made.parquet --stars stars.csv -o stars.csv")
    assert process.returncode == 1 and (folder / "stars.csv").read_text() == table
    said = run(folder, "classify made.parquet --stars stars.csv").stderr
    assert "gave no star a colour" in said and "holds none for these stars" in said


def test_a_trained_model_classifies(folder):
    process = run(folder, "train made.parquet --labels made.labels.parquet -o mine")
    assert process.returncode == 0, process.stderr
    assert "prob_RRAB" in run(folder, "classify made.parquet --model mine").stdout


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("classify made.parquet --device cuda", "cannot use a GPU: CuPy"),
        ("classify absent.csv", "absent.csv"),
        ("classify made.parquet --model absent", "no model 'absent'"),
        ("classify made.parquet --threads 0", "threads must be"),
        ("classify made.parquet --prior NONVAR", "CLASS=SHARE"),
        ("classify made.parquet --prior AGN=0.1", "no class 'AGN'"),
        ("periods made.parquet --min-period 0", "min period"),
    ],
)
def test_an_error_is_one_line_and_leaves_no_output(folder, command, cause):
    process = run(folder, f"{command} -o never.parquet")
    assert process.returncode == 1
    assert cause in process.stderr and process.stderr.count("\n") == 1
    assert not list(folder.glob("*never*"))


def test_bench_and_doctor(folder):
    assert "screen" in run(folder, "bench -n 20").stdout
    process = run(folder, "doctor -o report.txt")
    assert process.returncode == 0 and "cannot use a GPU" in process.stdout
    assert (folder / "report.txt").read_text() == process.stdout
    assert all(
        word in process.stdout for word in ("regress_fold", "curves a second", "All is well")
    )


def test_doctor_fails_without_the_gpu_that_was_asked_for_and_overwrites_only_its_reports(folder):
    for _ in range(2):
        assert run(folder, "doctor --device cuda -o failed.txt").returncode == 1
        assert "FAILED: cannot use a GPU: CuPy" in (folder / "failed.txt").read_text()
    before = (folder / "made.parquet").read_bytes()
    assert "not an earlier report" in run(folder, "doctor -o made.parquet").stderr
    assert (folder / "made.parquet").read_bytes() == before


def test_help_loads_no_heavy_library():
    code = "import sys, gpuvar.cli; print({'numpy', 'pyarrow', 'xgboost'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
