import os
import shutil

import pytest
from optional import optional
from typer.testing import CliRunner

import gpuvar
from gpuvar.cli import app
from gpuvar.io.writing.results import write

webdriver = optional("selenium.webdriver")
QUIET = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --window-size=1400,1000"
)


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """A folder with 45 simulated stars, their labels and their result."""
    folder = tmp_path_factory.mktemp("made")
    curves, labels = gpuvar.simulate(45, 150)
    tables = {"curves": curves.to_table(), "labels": labels, "result": gpuvar.classify(curves)}
    for name, table in tables.items():
        write([table], folder / f"{name}.parquet")
    return folder


@pytest.fixture
def run(made, tmp_path, monkeypatch):
    """Runs a command in a copy of that folder, and returns what it said."""
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(command, *more):
        outcome = CliRunner().invoke(app, [*command.split(), *more], catch_exceptions=False)
        assert outcome.exit_code == 0, outcome.output
        return outcome.stderr

    return run


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    programs = [shutil.which(name) for name in ("chromium", "chromedriver")]
    if not all(programs):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = programs[0]
    flags = [*QUIET.split(), f"--user-data-dir={tmp_path_factory.mktemp('profile')}"]
    for flag in flags + ["--no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(programs[1])) as driver:
        yield driver
