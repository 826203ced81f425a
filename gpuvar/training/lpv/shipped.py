"""Builds the shipped model: python -m gpuvar.training.lpv.shipped DATA -o DIR

DATA holds a folder for each of SETS, with lightcurves.parquet and catalog.parquet.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from gpuvar.device import Device, select_device
from gpuvar.evaluation.labels import Labels
from gpuvar.evaluation.lpv.labels import ERRATIC_TYPES, labelled_classes
from gpuvar.inference.folder import check_destination
from gpuvar.io import Reader, ReadOptions
from gpuvar.models.lpv.classes import NONVAR, UNLABELLED, VAR, is_lpv
from gpuvar.models.lpv.colours import COLOURS
from gpuvar.simulation.observing import degrade, observe, thin
from gpuvar.training import TrainingOptions
from gpuvar.training.lpv.examples import LpvExamples
from gpuvar.training.lpv.fitting import summary
from gpuvar.training.lpv.gattini import reobserve
from gpuvar.training.lpv.procedure import train
from gpuvar.training.surveys import Survey, read_surveys

SETS = (
    *("asas3_acvs", "asas3_macc", "asassn_96", "asassn_dippers", "crts_field", "crts_north"),
    *("crts_south", "eros2_lmc", "gaia_dr3", "hipparcos_ogle", "m33_miras", "ogle2_be"),
    *("ogle3_lmc", "ogle4_lmc_cepheids", "sdss_rrlyrae", "ztf_yso"),
)
UNCERTAIN_LABELS = ("VAR", "unclassified candidate")
"""Every other label without a group is that of a variable that is no LPV."""
ERRATIC_LABELS = ("Pulsating_Be", "Weakline_T_Tauri")
"""Be and young stars that have none of ERRATIC_TYPES."""
STARS_A_LABEL = {"lpv": 800, "erratic": 600, "other": 550, "constant": 1200}
COPIES_A_LABEL = {"lpv": 300, "erratic": 300, "other": 40, "constant": 300}
MOST_COPIES = 4
"""The limits for each label of each set. There are so many copies of each of the two sorts."""
MADE = {"NONVAR": (NONVAR, 0.25), "dipper": (VAR, 0.06)}
"""Made stars' class, and their number for each copy at PGIR's cadence. Few real constant stars have
enough nights, and there are only a dozen R CrB stars."""
COLOURED = 0.35
MEAN_REDDENING, J_H_REDDENING = 0.5, 0.64
"""E(J - Ks) in the Galactic plane, where PGIR's stars are, and E(J - H) over it."""


def read_sets(data: Path) -> dict[str, Survey]:
    return {
        name: read_surveys(
            Reader([str(data / name / "lightcurves.parquet")], ReadOptions()),
            [str(data / name / "catalog.parquet")],
        )[0]
        for name in SETS
    }


def set_classes(labels: Labels) -> np.ndarray:
    kind = labelled_classes(labels)
    return np.where((kind == UNLABELLED) & ~np.isin(labels.label, UNCERTAIN_LABELS), VAR, kind)


def is_erratic(labels: Labels) -> np.ndarray:
    return np.isin(labels.type, ERRATIC_TYPES) | np.isin(labels.label, ERRATIC_LABELS)


def shipped_examples(
    surveys: Sequence[Survey], random: np.random.Generator, device: Device
) -> LpvExamples:
    """Of the split `train`. Stars are numbered through the surveys, and made ones from -1 down."""
    parts, start = [], 0
    for survey in surveys:
        labels, kind = survey.labels, set_classes(survey.labels)
        usable = np.flatnonzero((labels.split == "train") & (kind != UNLABELLED))
        sort = np.select(
            [is_lpv(kind), is_erratic(labels), kind == NONVAR],
            ["lpv", "erratic", "constant"],
            "other",
        )
        real, again = [], []
        for label in np.unique(labels.label[usable]):
            stars = random.permutation(usable[labels.label[usable] == label])
            real.append(stars[: STARS_A_LABEL[sort[stars[0]]]])
            again.append(np.tile(real[-1], MOST_COPIES)[: COPIES_A_LABEL[sort[stars[0]]]])
        chosen, copied = np.concatenate(real), np.concatenate(again)
        originals = survey.curves.take(copied)
        in_j = reobserve(random, originals, is_lpv(kind[copied]))
        parts.append(
            LpvExamples.measure(survey.curves.take(chosen), kind[chosen], start + chosen, device)
        )
        for curves in (thin(random, originals, 32), in_j):
            copies = LpvExamples.measure(
                degrade(random, curves), kind[copied], start + copied, device
            )
            parts.append(copies[copies.passed])
        for signal, (made_kind, share) in MADE.items():
            cadences = in_j.take(np.flatnonzero(random.random(len(in_j)) < share))
            made, _ = observe(random, cadences, [signal] * len(cadences), flawed=True)
            numbers = -1 - sum(map(len, parts)) - np.arange(len(made))
            parts.append(LpvExamples.measure(made, np.full(len(made), made_kind), numbers, device))
        start += len(survey.curves)
    examples = LpvExamples.concatenate(parts)
    erratic = np.flatnonzero(np.concatenate([is_erratic(survey.labels) for survey in surveys]))
    return _recoloured(examples, np.isin(examples.star, erratic), random)


def _recoloured(
    examples: LpvExamples, erratic: np.ndarray, random: np.random.Generator
) -> LpvExamples:
    """Deals out the known 2MASS colours within each sort of star, and reddens them.

    In the catalogues, having colours gives the class away, and only young stars have WISE's.
    A constant star may have any colour.
    """
    own, colours = np.hsplit(examples.features, [-len(COLOURS)])
    known = np.isfinite(colours[:, :2]).all(axis=1)
    dealt = np.full_like(colours, np.nan)
    lpv, other = is_lpv(examples.kind), (examples.kind == VAR) & ~erratic
    constant = examples.kind == NONVAR
    for takers, givers in ((lpv, lpv), (erratic, erratic), (other, other), (constant, known)):
        dealt[takers, :2] = random.choice(colours[givers & known, :2], takers.sum())
    dealt[:, :2] += random.exponential(MEAN_REDDENING, (len(dealt), 1)) * [J_H_REDDENING, 1]
    dealt[random.random(len(dealt)) > COLOURED] = np.nan
    return replace(examples, features=np.hstack([own, dealt]))


def main(
    data: Path,
    output: Annotated[Path, typer.Option("--output", "-o")],
    draws: Annotated[int, typer.Option(min=0)] = 3,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    device: str = "auto",
    threads: int | None = None,
) -> None:
    check_destination(output)
    options = TrainingOptions(select_device(device, threads), seed, draws=draws, report=print)
    surveys = list(read_sets(data).values())
    model = train(shipped_examples(surveys, np.random.default_rng(seed), options.device), options)
    model.save(output)
    print(summary(model))


if __name__ == "__main__":
    typer.run(main)
