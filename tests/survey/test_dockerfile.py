import re
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


def test_hadolint_finds_nothing():
    command = [Path(sys.executable).with_name("hadolint"), ROOT / "Dockerfile.cuda"]
    linted = subprocess.run(command, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_the_image_does_not_run_as_root():
    last_stage = (ROOT / "Dockerfile.cuda").read_text().rpartition("\nFROM ")[2]
    assert int(re.findall(r"^USER (\d+)", last_stage, re.MULTILINE)[-1]) > 0


def test_the_pins_cover_the_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    pins = dict(re.findall(r"^([\w-]+)==(\S+)", (ROOT / "docker-pins.txt").read_text(), re.M))
    extras = [
        project["optional-dependencies"][name] for name in ("cuda", "dask", "rapids", "train")
    ]
    for needed in map(Requirement, sum(extras, project["dependencies"])):
        assert needed.name == "gpuvar" or pins[needed.name] in needed.specifier
