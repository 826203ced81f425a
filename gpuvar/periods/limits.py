"""The range of periods that a search covers."""

import math
from dataclasses import dataclass

from gpuvar.errors import GpuvarError

MIN_PERIOD = 0.05
MAX_PERIOD = 1000.0
SHORTEST_ORBIT = 0.1
"""Days. Below this, a search does not go out of its way for binaries."""


@dataclass(frozen=True)
class PeriodRange:
    """In days."""

    min_period: float = MIN_PERIOD
    max_period: float = MAX_PERIOD

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            if hasattr(limit, "unit"):  # an astropy Quantity
                object.__setattr__(self, name, float(limit.to_value("d")))
        if not 0 < self.min_period < self.max_period < math.inf:
            raise GpuvarError(
                "periods must satisfy 0 < min period < max period < infinity, "
                f"not {self.min_period:g} and {self.max_period:g} d"
            )

    @property
    def min_frequency(self) -> float:
        return 1 / self.max_period

    @property
    def max_frequency(self) -> float:
        """A binary shows at twice its orbital frequency, so this may pass 1 / min_period."""
        return max(1 / self.min_period, 2 / max(self.min_period, SHORTEST_ORBIT))
