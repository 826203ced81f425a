import sys

import pytest
import xgboost
from gpu_checks import mock_cupy

from gpuvar.device import cuda


@pytest.fixture
def mock_gpu(monkeypatch):
    """The real Cuda device on the stand-in for CuPy. XGBoost must be given device arrays."""
    predict = xgboost.Booster.inplace_predict

    def predict_on_device(booster, features, **options):
        return mock_cupy.DeviceArray(predict(booster, features.host, **options))

    monkeypatch.setattr(xgboost.Booster, "inplace_predict", predict_on_device)
    monkeypatch.setitem(sys.modules, "cupy", mock_cupy.module())
    monkeypatch.setattr(cuda, "_compile", cuda._compile.__wrapped__)
    device = cuda.Cuda(2)
    device.name = "cpu"  # the only one that XGBoost has here
    mock_cupy.events.clear()
    return device
