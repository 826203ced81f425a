"""Periods, variable-star types and catalogues from survey light curves."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `gpuvar --help` loads neither NumPy nor Arrow.
_HOMES = {
    "GpuvarError": "gpuvar.errors",
    "LightCurves": "gpuvar.curves",
    "classify": "gpuvar.api",
    "evaluate": "gpuvar.evaluation.scoring",
    "extract_features": "gpuvar.api",
    "feature_matrix": "gpuvar.api",
    "find_periods": "gpuvar.api",
    "periodogram": "gpuvar.periods.periodograms",
    "frequency_grid": "gpuvar.periods.periodograms",
    "window_peaks": "gpuvar.periods.periodograms",
    "false_alarm_probability": "gpuvar.periods.periodograms",
    "false_alarm_level": "gpuvar.periods.periodograms",
    "fourier_fits": "gpuvar.periods.fits",
    "prewhiten": "gpuvar.periods.fits",
    "plot": "gpuvar.plots.api",
    "write_report": "gpuvar.report",
    "simulate": "gpuvar.simulation",
    "read": "gpuvar.io",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'gpuvar' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
