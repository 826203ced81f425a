"""Pairs light curves with their labels."""

from collections.abc import Sequence
from dataclasses import dataclass

from gpuvar.crossmatch import StarTables
from gpuvar.curves import LightCurves
from gpuvar.errors import GpuvarError
from gpuvar.io import Reader
from gpuvar.io.results import read_table
from gpuvar.models.labels import Labels


@dataclass(frozen=True)
class Survey:
    curves: LightCurves
    labels: Labels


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
        matched = Labels.matching(labels, curves.source_id)
        surveys.append(Survey(StarTables.open(stars).including(labels).attach(curves), matched))
    return surveys
