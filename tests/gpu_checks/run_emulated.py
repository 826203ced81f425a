"""Runs a workload on the emulated GPU, in a process that may have a sanitizer preloaded.

Usage: run_emulated.py MODE BUILDS WORKLOAD OUTPUT.npz [--teams BLOCKS THREADS] [--source FOLDER]
"""

import argparse
import os
import sys
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parents[1]))
from gpu_checks import mock_cupy, workloads
from gpu_checks.emulator import Emulator

from gpuvar.device import cuda, declarations, launcher

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    for name in ("mode", "builds", "workload", "output"):
        parser.add_argument(name)
    parser.add_argument("--teams", type=int, nargs=2, help="give every curve such a team")
    parser.add_argument("--source", type=Path, help="files that take the place of the kernels'")
    given = parser.parse_args()

    os.environ["CUPY_CACHE_DIR"] = given.builds
    sys.modules["cupy"] = mock_cupy.module(Emulator(given.builds, given.mode), given.source)
    launcher.ALIGNMENT = 16  # More padding would hide a small overrun of scratch.
    if given.teams:
        cuda.TEAM_POINTS = 0
        declarations.TEAM_BLOCKS, declarations.TEAM_THREADS = given.teams
    device = cuda.Cuda(1)
    device.prefers_libraries, device.length_classes = False, ()
    np.savez(given.output, **workloads.load(given.workload).run(device))
