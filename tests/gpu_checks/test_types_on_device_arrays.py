"""Both models' types and colours, on arrays that refuse to become NumPy arrays."""

import numpy as np
import pytest

import gpuvar


@pytest.mark.parametrize("model", ["general", "asassn"])
def test_device_arrays_give_the_same_catalogue(model, request):
    curves, _ = gpuvar.simulate(18, 60)
    colours = {"parallax": 1.0, "g_mag": 9.0, "bp_rp": 1.6, "j_k": 1.0}
    stars = {"source_id": np.arange(18)} | {name: [value] * 18 for name, value in colours.items()}
    on_cpu = gpuvar.classify(curves, stars, model, "cpu")
    on_gpu = gpuvar.classify(curves, stars, model, request.getfixturevalue("mock_gpu"))
    assert on_gpu.to_pydict() == on_cpu.to_pydict()
