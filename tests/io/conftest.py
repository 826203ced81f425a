from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from gpuvar.cli import app


@pytest.fixture(scope="session")
def samples():
    """Real files as the surveys hand them out, which are not part of the project."""
    folder = Path(__file__).parents[3] / "shared" / "formats"
    if not folder.is_dir():
        pytest.skip("the survey samples are not beside the checkout")
    return folder


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame():
    """A long table of three stars, in the order in which they are packed."""
    rng = np.random.default_rng(1)
    return pd.DataFrame(
        {
            "source_id": np.repeat(["RR Lyr", "007", "ο Ceti"], 20),  # noqa: RUF001
            "time": np.sort(rng.uniform(2459000, 2459900, (3, 20))).ravel().round(5),
            "mag": rng.normal(14, 0.3, 60).round(3),
            "mag_err": rng.uniform(0.01, 0.05, 60).round(3),
            "band": rng.choice(["g", "r"], 60),
        }
    )


@pytest.fixture
def save():
    def save(name, content):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def run():
    def run(*arguments, stdin=None):
        return CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)

    return run
