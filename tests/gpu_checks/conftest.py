import sys

import pytest
from gpu_checks import mock_cupy

from gpuvar.device import cuda


@pytest.fixture
def mock_gpu(monkeypatch):
    """The real Cuda device on the stand-in for CuPy."""
    monkeypatch.setitem(sys.modules, "cupy", mock_cupy.module())
    monkeypatch.setattr(cuda, "_compile", cuda._compile.__wrapped__)
    device = cuda.Cuda(2)
    mock_cupy.events.clear()
    return device
