"""The ragged batch, and how measurements are put into one."""

from gpuvar.curves.arrow import described, to_arrow, to_numpy
from gpuvar.curves.batch import MAX_BANDS, LightCurves, id_field

__all__ = ["MAX_BANDS", "LightCurves", "described", "id_field", "to_arrow", "to_numpy"]
