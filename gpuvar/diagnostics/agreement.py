"""How far two devices' results agree. Rounding can tip a close choice, so not every star must."""

import numpy as np
import pyarrow as pa

from gpuvar.evaluation.labels import number_column, text_column

PERIOD_TOLERANCE = 0.05
"""In cycles of drift over the baseline."""
PROBABILITY_TOLERANCE = 0.05
MIN_AGREEMENT = {"status": 1.0, "group": 0.995, "period": 0.995, "probability": 0.98}
"""The share of stars that two devices must agree on, with the general model."""


def agreement(one: pa.Table, other: pa.Table) -> dict[str, float]:
    """The share of stars on which two results of `classify` agree, by MIN_AGREEMENT's names."""
    period, other_period = (number_column(table, "period") for table in (one, other))
    drift = np.abs(1 / period - 1 / other_period) * number_column(one, "baseline")
    chance, other_chance = (number_column(table, "probability") for table in (one, other))
    same = {
        "status": text_column(one, "status") == text_column(other, "status"),
        "group": text_column(one, "group") == text_column(other, "group"),
        "period": (drift < PERIOD_TOLERANCE) | (np.isnan(period) & np.isnan(other_period)),
        "probability": np.isclose(chance, other_chance, 0, PROBABILITY_TOLERANCE, equal_nan=True),
    }
    return {name: float(stars.mean()) for name, stars in same.items()}
