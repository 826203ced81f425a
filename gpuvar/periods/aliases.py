"""Which periods the sampling could have made out of others."""

from gpuvar.device import Array
from gpuvar.periods.series import Series

STRONG_WINDOW, CHANCE_WINDOW = 0.1, 10
"""A window peak counts above this power, and above so many times that of random sampling."""


def launch_aliases(series: Series, frequency: Array, max_frequency: float) -> Array:
    """The `Alias` structs of `kernels/search/aliases.cu`, for a frequency a star or NaN."""
    return series.launch(
        "aliases", search=series.search, frequency=frequency, max_frequency=max_frequency
    ).found
