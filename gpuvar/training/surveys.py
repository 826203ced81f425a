"""Pairs light curves with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpuvar.curves import LightCurves
from gpuvar.errors import GpuvarError
from gpuvar.evaluation.catalogues import match_labels
from gpuvar.evaluation.labels import Labels
from gpuvar.io import Reader
from gpuvar.io.writing.results import read_table
from gpuvar.matching import StarTables


@dataclass(frozen=True)
class Survey:
    curves: LightCurves
    labels: Labels

    def take(self, stars: np.ndarray) -> "Survey":
        return Survey(self.curves.take(stars), self.labels[stars])

    def trainable(self) -> "Survey":
        """The stars with a group and points; where the catalogue has splits, of `train` alone."""
        split = self.labels.split
        wanted = (split == "train") | (split == "").all()
        return self.take(
            np.flatnonzero(wanted & (self.labels.group != "") & (self.curves.n_points > 0))
        )


def read_surveys(
    reader: Reader, label_paths: Sequence[str], stars: StarTables | None = None
) -> list[Survey]:
    """One table labels all the inputs. Several label one input each, and may share ids.

    The star tables, and then the labels' own colours and distances, go into `curves.stars`.
    """
    if len(label_paths) == 1:
        readers = [reader]
    elif len(label_paths) == len(reader.inputs):
        readers = [Reader([source], reader.options) for source in reader.inputs]
    else:
        raise GpuvarError(
            f"{len(label_paths)} label tables for {len(reader.inputs)} inputs: "
            "give one table, or one for each input"
        )
    surveys = []
    for part, path in zip(readers, label_paths, strict=True):
        labels, batches = read_table(path), list(part)
        if part.failures:
            raise GpuvarError(part.failures.pop(0))
        curves = LightCurves.concatenate(batches)
        curves = StarTables.open(stars).including(labels).attach(curves)
        surveys.append(Survey(curves, match_labels(labels, curves.stars, "input").labels))
    return surveys
