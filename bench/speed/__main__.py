"""Prints the speed table: every command and function beside its fastest peer, on one core.

Usage: python bench/speed [--only PATTERN] [--device cuda]

Each module of `rows/` has a function `rows(bench)` that adds those of one part of the product.
"""

import argparse
import os
import pkgutil
import sys
import warnings
from importlib import import_module
from pathlib import Path

THREAD_LIMITS = ("OMP", "OPENBLAS", "NUMBA", "RAYON")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="a regular expression for `job, load`")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is not idle")
    options = parser.parse_args()

    # Before NumPy loads. The pin holds every library, and every child, to one core.
    os.environ.update({f"{name}_NUM_THREADS": "1" for name in THREAD_LIMITS})
    if options.device == "cpu" and not options.cpu_time:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    warnings.simplefilter("ignore")
    folder = Path(__file__).parent
    sys.path[0] = str(folder.parent)

    from gpuvar.device import select_device
    from speed.timing import Bench

    device = select_device(options.device, 1 if options.device == "cpu" else None)
    bench = Bench(device, options.only, options.cpu_time)
    print(f"{device.description}\n")
    print("| Job | Stars x points | gpuvar | Fastest peer | Its time | Ratio |")
    print("| --- | --- | --- | --- | --- | --- |")
    for module in pkgutil.iter_modules([str(folder / "rows")]):
        import_module(f"speed.rows.{module.name}").rows(bench)
    if not bench.rows:
        sys.exit(f"no row matches {options.only!r}")


if __name__ == "__main__":
    main()
