"""Fitting models to labelled stars. A recipe's module has `fit(surveys, folder, options)`."""

from collections.abc import Callable
from dataclasses import dataclass

from gpuvar.device import Device


@dataclass(frozen=True)
class TrainingOptions:
    device: Device
    seed: int = 0
    periods: bool = False
    """general: fit the period search too, in place of the shipped one."""
    draws: int = 200
    """lpv: how many sets of hyperparameters the random search tries."""
    report: Callable[[str], None] = lambda _: None
    """Takes each line of progress and of the final summary."""
