"""The commands about this machine: how fast it is, and whether it works."""

import platform
import time
from typing import Annotated

from typer import Exit, Option

from gpuvar.cli.options import DeviceName, Threads, open_device
from gpuvar.errors import GpuvarError

REPORTED_PACKAGES = ("gpuvar", "numpy", "pyarrow", "astropy", "xgboost", "cupy")
CHECKED_STARS = 900
MIN_RIGHT = 0.9


def bench(
    n_stars: Annotated[
        int | None,
        Option("--count", "-n", metavar="N", help="Stars. [default: 4,000; on a GPU 100,000]"),
    ] = None,
    points: Annotated[int, Option(metavar="N", help="Measurements a star.")] = 300,
    device: DeviceName = "auto",
    threads: Threads = None,
) -> None:
    """Time `classify` on simulated stars in memory, stage by stage.

    Example: gpuvar bench --threads 1
    """
    from gpuvar.api import classify
    from gpuvar.diagnostics import stage_seconds
    from gpuvar.simulation import simulate

    chosen = open_device(device, threads)
    if n_stars is None:
        n_stars = 4_000 if chosen.name == "cpu" else 100_000
    curves, _ = simulate(n_stars, points)
    classify(curves.take([0]), device=chosen)  # Loads the model and compiles the kernels.
    seconds = stage_seconds(curves, chosen)
    start = time.perf_counter()
    classify(curves, device=chosen)
    seconds["classify"] = time.perf_counter() - start
    print(f"{n_stars:,} simulated stars of {points:,} points on {chosen.description}")
    print(f"{'stage':<10}{'us a curve':>12}{'curves a second':>18}")
    for stage, spent in seconds.items():
        print(f"{stage:<10}{spent / n_stars * 1e6:>12.1f}{n_stars / spent:>18,.0f}")


def doctor() -> None:
    """Say what is installed, check the CPU's results, and compare a GPU's with them.

    Example: gpuvar doctor
    """
    from importlib.metadata import distributions

    from gpuvar.api import classify
    from gpuvar.diagnostics import MIN_AGREEMENT, agreement
    from gpuvar.models.scoring import evaluate
    from gpuvar.simulation import simulate

    print(f"Python {platform.python_version()} on {platform.system()} {platform.machine()}")
    installed = {(package.name or "").lower(): package.version for package in distributions()}
    for wanted in REPORTED_PACKAGES:
        found = [f"{name} {v}" for name, v in installed.items() if name.split("-")[0] == wanted]
        print(", ".join(found) or f"{wanted} is not installed")

    curves, truth = simulate(CHECKED_STARS)
    cpu = open_device("cpu", None)
    on_cpu = classify(curves, device=cpu)
    right = evaluate(on_cpu, truth)["groups"]["right"]
    checks = [_check(f"{cpu.description}: simulated stars in their group", right, MIN_RIGHT)]
    try:
        gpu = open_device("cuda", None)
    except GpuvarError as error:
        print(error)
    else:
        for name, share in agreement(on_cpu, classify(curves, device=gpu)).items():
            checks.append(
                _check(f"{gpu.description}: {name} as on the CPU", share, MIN_AGREEMENT[name])
            )
    if not all(checks):
        raise Exit(1)


def _check(what: str, share: float, needed: float) -> bool:
    print(f"{what}: {share:.1%}, " + ("ok" if share >= needed else f"FAILED (needs {needed:.1%})"))
    return share >= needed


COMMANDS = (bench, doctor)
