"""Runs a workload on a threaded build, in a process that has a sanitizer preloaded.

Usage: run_threaded.py BUILD WORKLOAD OUTPUT.npz
"""

import sys
from pathlib import Path

import numpy as np
import workloads

from gpuvar.device import Cpu, launcher

if __name__ == "__main__":
    build, workload, output = sys.argv[1:]
    launcher.ALIGNMENT = 8  # Padding would hide a small overrun of scratch.
    np.savez(output, **workloads.load(workload).run(Cpu(1, Path(build))))
