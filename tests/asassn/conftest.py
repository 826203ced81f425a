import numpy as np
import pytest

from gpuvar.periods.limits import PeriodRange
from gpuvar.periods.series import Series


@pytest.fixture(scope="session")
def prepared(device):
    """Gives a batch's `Series` and its `Star` records."""

    def prepare(curves):
        series = Series.prepare(curves, device, PeriodRange())
        return series, device.records(series.stars, "Star")

    return prepare


@pytest.fixture(autouse=True)
def no_silent_warnings():
    with np.errstate(all="raise", under="ignore"):
        yield
