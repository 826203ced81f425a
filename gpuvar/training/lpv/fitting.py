"""Fits the `lpv` recipe."""

from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from gpuvar.errors import GpuvarError, missing_extra
from gpuvar.evaluation.lpv.labels import labelled_classes
from gpuvar.evaluation.lpv.metrics import as_text
from gpuvar.models.lpv.classes import UNLABELLED, VAR
from gpuvar.models.lpv.colours import COLOURS
from gpuvar.models.lpv.model import LpvModel
from gpuvar.training import TrainingOptions
from gpuvar.training.boosting import boosting_device
from gpuvar.training.lpv.examples import LpvExamples
from gpuvar.training.surveys import Survey


def fit(surveys: Sequence[Survey], folder: Path, options: TrainingOptions) -> None:
    boosting_device(options.device)  # A missing library is reported before the long work.
    if not find_spec("imblearn"):
        raise missing_extra("imbalanced-learn", "train")
    from gpuvar.training.lpv.procedure import train

    parts: list[LpvExamples] = []
    others: set[str] = set()
    for survey in surveys:
        kind, split = labelled_classes(survey.labels), survey.labels.split
        wanted = np.flatnonzero((kind != UNLABELLED) & ((split == "train") | (split == "").all()))
        others.update(survey.labels.group[wanted[kind[wanted] == VAR]].tolist())
        if len(wanted):
            star = sum(map(len, parts)) + np.arange(len(wanted))
            curves = survey.curves.take(wanted)
            parts.append(LpvExamples.measure(curves, kind[wanted], star, options.device))
    if not parts:
        raise GpuvarError(
            "no star of the input has a group in the labels (and the split `train`, where there "
            "are splits)"
        )
    if others := others - {"", "VAR", "SR/IRR"}:
        options.report(f"Groups taken as other variables: {', '.join(sorted(others))}")
    model = train(LpvExamples.concatenate(parts), options)
    model.save(folder)
    options.report(summary(model))


def summary(model: LpvModel) -> str:
    training, dropped = model.training, model.training["dropped_by_prefilter"]
    gains = ", ".join(f"{name} {share:.1%}" for name, share in training["gain_importance"].items())
    unused = [name for name in COLOURS if name not in model.colour_medians]
    lines = [
        f"The prefilter dropped {dropped['lpv']:,} labelled LPVs and {dropped['other']:,} others, "
        f"and left {training['curves']:,} curves. Scores on the 30% held back:\n",
        as_text(training["held_back"]["scores"]),
        "\nThe label (rows) against the prediction (columns)",
        as_text(training["held_back"]["confusion"]),
        f"\nShare of the gain: {gains}",
    ]
    if unused:
        lines.append(f"Left out, as too few LPVs or too few others have them: {', '.join(unused)}")
    return "\n".join(lines)
