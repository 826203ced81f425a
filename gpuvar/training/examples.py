"""The training set: the labelled stars, worse observations of them, and made stars."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.groups import GROUPS
from gpuvar.models.labels import Labels
from gpuvar.simulation.observing import degrade, observe, thin
from gpuvar.training.surveys import Survey

HELD_BACK = 0.1
"""The share of stars that is kept out of the fit, to calibrate it."""
COPIES_A_CLASS = 1200
MOST_COPIES = 4
"""In each survey a class is observed again this often in all, and a star at most this often."""
MADE_SHARE = {"NONVAR": 0.2, "SR/IRR": 0.1, "ECL": 0.1, "DSCT": 0.06, "ROT": 0.05}
USUAL_MADE_SHARE = 0.025
"""Made stars of a group, for each labelled star. Catalogues are thin in those named above."""
FEWEST_MADE = 100


@dataclass(frozen=True)
class Examples:
    curves: LightCurves
    labels: Labels
    held_back: np.ndarray
    origin: str
    """real, reobserved or made"""


def examples(
    surveys: Sequence[Survey], classes: Sequence[str], random: np.random.Generator
) -> Iterator[Examples]:
    """A star and its copies are all held back, or none."""
    for survey in surveys:
        curves, labels = survey.curves, survey.labels
        held_back = random.random(len(curves)) < HELD_BACK
        yield Examples(curves, labels, held_back, "real")
        _, kind, counts = np.unique(labels.label, return_inverse=True, return_counts=True)
        copies = np.minimum(COPIES_A_CLASS / counts, MOST_COPIES)[kind] + random.random(len(kind))
        again = np.repeat(np.arange(len(curves)), copies.astype(int))
        worse = degrade(random, thin(random, curves.take(again)))
        yield Examples(worse, labels[again], held_back[again], "reobserved")

    made = [group for group in GROUPS if group in classes]
    sizes = np.array([len(survey.curves) for survey in surveys])
    shares = np.array([MADE_SHARE.get(group, USUAL_MADE_SHARE) for group in made])
    wanted = np.maximum(shares * sizes.sum(), FEWEST_MADE)
    # Cadences come from every survey, the small ones more often than their size would give.
    for survey, weight in zip(surveys, np.sqrt(sizes) / np.sqrt(sizes).sum(), strict=True):
        for flawed, part in ((False, 0.3), (True, 0.7)):
            groups = np.repeat(made, np.ceil(wanted * weight * part).astype(int))
            cadences = survey.curves.take(random.integers(len(survey.curves), size=len(groups)))
            if flawed:
                cadences = thin(random, cadences)
            curves, truth = observe(random, cadences, groups.tolist(), flawed)
            held_back = random.random(len(curves)) < HELD_BACK
            yield Examples(curves, Labels.from_table(truth), held_back, "made")
