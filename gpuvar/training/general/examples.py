"""The training set: the labelled stars, worse observations of them, and made stars."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.evaluation.labels import Labels
from gpuvar.simulation.cadences import any_ground_cadence, space_cadence
from gpuvar.simulation.observing import degrade, observe, record, thin
from gpuvar.simulation.oddities import ODDITIES
from gpuvar.simulation.signals import Draw
from gpuvar.simulation.transplant import templates, transplanted
from gpuvar.taxonomy import GROUPS, UNUSUAL
from gpuvar.training.surveys import Survey

HELD_BACK = 0.05
"""The share of stars that is kept out of the fit, to calibrate it."""
COPIES_A_CLASS, MOST_COPIES, FEWEST_COPIES = 1000, 4, 0.4
"""In each survey a class is observed again about this often in all, and a star within these."""
TRANSPLANTS_A_CLASS, MOST_TRANSPLANTS = 600, 8
"""Likewise for moving a star's folded curve to other cadences."""
STEADY = ("CEPH", "DSCT", "ECL", "ROT", "RRAB", "RRC/RRD")
"""The groups whose folded curve is the whole story."""
MADE_SHARE = {
    "NONVAR": 0.35,
    "SR/IRR": 0.1,
    "ECL": 0.12,
    "CEPH": 0.06,
    "DSCT": 0.05,
    "ROT": 0.05,
    "dipper": 0.05,
    "quasar": 0.015,
}
USUAL_MADE_SHARE = 0.025
"""Made stars of a kind, for each labelled star. Those named above get more or fewer."""
FEWEST_MADE = 100
GROUND_SHARE, SPACE_SHARE = 0.25, 0.03
"""Of the cadences, those that are made and not borrowed."""


@dataclass(frozen=True)
class Examples:
    curves: LightCurves
    labels: Labels
    held_back: np.ndarray
    """A star and its copies are all held back, or none."""
    origin: str
    """real, reobserved, transplanted or made"""
    surveys: frozenset[int]
    """Those that gave the stars or the cadences."""


def examples(
    surveys: Sequence[Survey], classes: Sequence[str], random: np.random.Generator
) -> Iterator[Examples]:
    sizes = np.array([len(survey.curves) for survey in surveys])
    # Cadences come from every survey, the small ones more often than their size would give.
    hosts = np.sqrt(sizes) / np.sqrt(sizes).sum() * (1 - GROUND_SHARE - SPACE_SHARE)
    hosts = np.append(hosts, [GROUND_SHARE, SPACE_SHARE])
    pools = [
        *(s.curves for s in surveys),
        any_ground_cadence(random, 1500),
        space_cadence(random, 50),
    ]

    def cadences(host: int, count: int) -> LightCurves:
        return pools[host].take(random.integers(len(pools[host]), size=count))

    def sparser(curves: LightCurves) -> LightCurves:
        return thin(random, curves, np.where(random.random(len(curves)) < 0.2, 12, 35))

    for own, survey in enumerate(surveys):
        curves, labels = survey.curves, survey.labels
        held_back = random.random(len(curves)) < HELD_BACK
        yield Examples(curves, labels, held_back, "real", frozenset([own]))
        again = _repeats(labels.label, COPIES_A_CLASS, FEWEST_COPIES, MOST_COPIES, random)
        worse = degrade(random, sparser(curves.take(again)))
        yield Examples(worse, labels[again], held_back[again], "reobserved", frozenset([own]))

        steady = np.isin(labels.group, STEADY)
        donors, table = templates(curves, np.where(steady, labels.period, np.nan))
        again = _repeats(labels.label[donors], TRANSPLANTS_A_CLASS, 0, MOST_TRANSPLANTS, random)
        destination = random.choice(len(pools), len(again), p=hosts)
        for host in np.unique(destination).tolist():
            moved = again[destination == host]
            blank, stars = cadences(host, len(moved)), donors[moved]
            draw = Draw(random, len(moved), blank.star_of_row(), blank.time)
            signal = transplanted(draw, table[moved], labels.period[stars])
            yield Examples(
                record(random, blank, signal, flawed=True),
                replace(labels[stars], period=signal.period),
                held_back[stars],
                "transplanted",
                frozenset([own, host]),
            )

    made = [*(group for group in GROUPS if group in classes), *ODDITIES]
    shares = np.array([MADE_SHARE.get(kind, USUAL_MADE_SHARE) for kind in made])
    wanted = np.maximum(shares * sizes.sum(), FEWEST_MADE)
    for host, weight in enumerate(hosts):
        for flawed, thinned, part in ((False, False, 0.25), (True, False, 0.35), (True, True, 0.4)):
            kinds = np.repeat(made, np.ceil(wanted * weight * part).astype(int))
            blank = cadences(host, len(kinds))
            curves, truth = observe(
                random, sparser(blank) if thinned else blank, kinds.tolist(), flawed
            )
            group = np.where(np.isin(kinds, list(ODDITIES)), UNUSUAL, kinds)
            labels = replace(Labels.from_table(truth), group=group)
            held_back = random.random(len(curves)) < HELD_BACK
            yield Examples(curves, labels, held_back, "made", frozenset([host]))


def _repeats(
    label: np.ndarray, a_class: int, fewest: float, most: float, random: np.random.Generator
) -> np.ndarray:
    """Indices of stars, those of rare classes several times."""
    _, kind, counts = np.unique(label, return_inverse=True, return_counts=True)
    copies = np.clip(a_class / counts, fewest, most)[kind] + random.random(len(kind))
    return np.repeat(np.arange(len(label)), copies.astype(int))
