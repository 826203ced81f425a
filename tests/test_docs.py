"""Runs the manual's examples, and checks its links, its generated pages and the commands' help.

Each page runs in its own copy of a folder of small files, its blocks in order. Lines that begin
`pip install` are passed over. A block that CI cannot run has `<!-- needs: a GPU -->`, or another of
NEEDS, on the line before it; its gpuvar commands must still have options that exist.
"""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import typer
from typer.testing import CliRunner

import gpuvar
from gpuvar.cli import app
from gpuvar.io.writing.results import read_table, write

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS = {"survey data", "a GPU", "a cluster", "the network", "an install"}
SHELLS, NOT_CODE = {"sh", "bash", "console"}, {"text", "toml", "json"}
FENCE = re.compile(r"(?:^<!-- needs: ([^\n]*) -->\n)?^```(\w*)\n(.*?)^```$", re.M | re.S)
PLAIN_COMMAND = re.compile(r"(\.venv/bin/)?gpuvar [^|<>$;&`*]*")
REMOTE = re.compile(r"://|--cds|--scheduler|scheduler=")
COMMANDS = typer.main.get_command(app).commands
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@dataclass(frozen=True)
class Block:
    needs: str
    language: str
    code: str

    def lines(self):
        """Of a shell block, without prompts, output, trailing comments and installs."""
        lines = re.sub(r" +# .*", "", self.code).replace("\\\n", " ").splitlines()
        if self.language == "console":
            lines = [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
        return [line for line in lines if line.strip() and not line.startswith("pip install")]


def blocks(page):
    return [Block(*found) for found in FENCE.findall(page.read_text())]


@pytest.fixture(scope="module")
def example_files(tmp_path_factory):
    folder, count = tmp_path_factory.mktemp("examples"), 90
    curves, truth = gpuvar.simulate(count, 120)
    positions = pa.table(
        {"source_id": curves.source_id, "ra": np.linspace(1, 80, count), "dec": np.ones(count)}
    )

    def with_columns(table, **columns):
        return pa.table(
            table.to_pydict() | {k: np.resize(v, len(table)) for k, v in columns.items()}
        )

    gaia = with_columns(positions, parallax=0.5, phot_g_mean_mag=14.0, bp_rp=1.0)
    few, star = curves.take(range(9)).to_table(), curves.take([5]).to_table()
    tables = {
        "curves.parquet curves.csv": curves.to_table(),
        "more.parquet others.parquet downloads/a.csv survey/a.parquet dump/a.parquet": few,
        "star.csv": star.drop_columns("source_id"),
        "ztf/a.csv": with_columns(star, band="r", ra=1.0, dec=1.0),
        "labels.csv": truth[:72],
        "reviewed-labels.csv": truth.select(["source_id", "group", "period"]),
        "vsx.csv": with_columns(truth.select(["source_id", "period"]), Type=["DCEP", "DSCT", "EW"]),
        "catalogue.parquet": gpuvar.classify(replace(curves, stars=positions)),
        "positions.csv": positions,
        "simbad.csv": with_columns(positions, main_type=["Mira", "RRLyr"]),
        "gaia.vot stars.parquet": gaia,
        "2mass.csv": with_columns(positions, Jmag=12.0, Hmag=11.6, Kmag=11.5),
    }
    for names, table in tables.items():
        for path in (folder / name for name in names.split()):
            path.parent.mkdir(exist_ok=True)
            write([table], path)
    return folder


def fill_in_verdicts():
    review = read_table("review.csv").drop_columns("verdict")
    write([review.append_column("verdict", [["ok"] * len(review)])], "review.csv")


BY_HAND = {"fill in the column verdict": fill_in_verdicts}
"""Steps that a comment asks of the reader."""


def run_shell(lines):
    """Plain gpuvar commands run in this process, which saves starting it again for each."""
    if not all(PLAIN_COMMAND.fullmatch(line) or line.startswith("#") for line in lines):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        script = ["bash", "-euo", "pipefail", "-c", "\n".join(lines)]
        subprocess.run(script, env=os.environ | {"PATH": path}, check=True)
        return
    for line in lines:
        if words := shlex.split(line, comments=True):
            outcome = CliRunner().invoke(app, words[1:], catch_exceptions=False)
            assert outcome.exit_code == 0, f"{line}\n{outcome.output}"
        for step in (step for asked, step in BY_HAND.items() if asked in line):
            step()


def parse(line):
    """Fails on a command or an option that does not exist."""
    _, name, *words = shlex.split(line, comments=True)
    COMMANDS[name].make_context(name, words)


@each_page
def test_examples_run(page, example_files, tmp_path, monkeypatch):
    shutil.copytree(example_files, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    namespace = {}
    for block in blocks(page):
        assert block.language in {"python", *SHELLS, *NOT_CODE}, f"name the language of {block}"
        assert block.needs in {"", *NEEDS}
        assert block.needs or block.language in NOT_CODE or not REMOTE.search(block.code), (
            f"mark this block as needing the network or a cluster: {block}"
        )
        if block.language == "python":
            code = compile(block.code, page.name, "exec")
            if not block.needs:
                exec(code, namespace)
        elif block.language in SHELLS and not block.needs:
            run_shell(block.lines())
        elif block.language in SHELLS:
            for line in filter(PLAIN_COMMAND.fullmatch, block.lines()):
                parse(line)


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", FENCE.sub("", page.read_text())):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", FENCE.sub("", path.read_text()), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings}


def test_generated_pages_are_current():
    for name, text in runpy.run_path(str(ROOT / "docs/reference.py"))["pages"]().items():
        assert (ROOT / "docs" / name).read_text() == text, "run python docs/reference.py"


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example_and_fits_80_columns(name):
    text = CliRunner().invoke(app, [name, "--help"], terminal_width=78).output
    parse(re.search(rf"Example:\n\s*(gpuvar {name}\b.*)", text.replace("\\\n", ""))[1])
    assert max(map(len, text.splitlines())) <= 80
