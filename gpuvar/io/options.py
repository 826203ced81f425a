"""What the user can say about an input."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from gpuvar.errors import GpuvarError

ROLES = ("source_id", "time", "mag", "mag_err", "flux", "flux_err", "band", "camera", "ra", "dec")
DAYS = {"d": 1.0, "h": 1 / 24, "min": 1 / 1440, "s": 1 / 86400, "ms": 1e-3 / 86400, "yr": 365.25}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    band: str | None = None
    """Keep this band alone."""
    columns: Mapping[str, str] | None = None
    """The column (a name, or a number from 1) for each of `ROLES`. An empty name means none."""
    time_unit: str | None = None
    """One of `DAYS`. By default, the unit that the table declares, or days."""
    time_offset: float | None = None
    """Days to add to every time, in place of the format's own offset."""
    difference_flux: bool = False
    """Take fluxes as differences from a reference image, even if none is negative."""
    join_radius: float | None = None
    """Ids within this many arcseconds of one another are one star."""
    align_cameras: bool = True
    heliocentric: bool = True
    error_scale: float = 1.0
    """Each error becomes hypot(error_scale * error, error_floor)."""
    error_floor: float = 0.0

    def __post_init__(self) -> None:
        columns = self.columns or {}
        if unknown := [role for role in columns if role not in ROLES]:
            raise GpuvarError(f"--column cannot set '{unknown[0]}'; it sets {', '.join(ROLES)}")
        if columns.get("mag") and columns.get("flux"):
            raise GpuvarError("--column takes mag or flux, not both")
        if self.time_unit not in (None, *DAYS):
            raise GpuvarError(f"--time-unit is one of {', '.join(DAYS)}, not '{self.time_unit}'")
        if not math.isfinite(self.time_offset or 0):
            raise GpuvarError("--time-offset must be a finite number of days")
        if self.join_radius is not None and not 0 < self.join_radius <= 60:
            raise GpuvarError("--join-radius must be above 0 and at most 60 arcseconds")
        if not (0 < self.error_scale < math.inf and 0 <= self.error_floor < math.inf):
            raise GpuvarError("--error-scale must be above 0, and --error-floor 0 or above")
