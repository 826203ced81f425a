"""Fitting models to labelled stars. A recipe's `fitting` has `fit(surveys, folder, options)`."""

from collections.abc import Callable
from dataclasses import dataclass

from gpuvar.device import Device

LEARNERS = {"general": ("network", "xgboost", "forest"), "asassn": ("forest",), "lpv": ("xgboost",)}
"""Those that each recipe can have, its default first."""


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
    trees: int | None = None
    """In a forest, or rounds of the general recipe's boosting. Each recipe has a default."""
    per_group: int | None = None
    """asassn: the most stars of each group of each survey."""
    refine: bool = False
    """asassn: run the paper's loop from V1 to V2."""
    augment: bool = False
    """asassn: add made stars, and draw the colours that are missing."""
    rules: str | None = None
    """asassn: a file of thresholds for that loop."""
    learner: str = "network"
    """general: what the classifier is."""
