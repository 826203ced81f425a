"""A small fully connected network, stored as arrays and run by `kernels/inference/network.cu`."""

import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant, dtype
from gpuvar.errors import GpuvarError
from gpuvar.inference.folder import npz_bytes
from gpuvar.inference.trees import feature_columns


@dataclass(frozen=True, eq=False)
class Network:
    features: tuple[str, ...]
    inputs: np.ndarray
    """`NetworkInput` records, whose `feature` indexes `features`."""
    layers: tuple[np.ndarray, ...]
    """For each layer, a row of biases above the weights. All but the last are rectified."""

    def __post_init__(self) -> None:
        widths = [len(self.inputs), *(layer.shape[1] for layer in self.layers)]
        if max(widths) > constant("MAX_UNITS"):
            raise GpuvarError(f"a network's layers have at most {constant('MAX_UNITS')} units")
        if [len(layer) - 1 for layer in self.layers] != widths[:-1]:
            raise GpuvarError("the network's layers do not fit one another")

    @classmethod
    def from_bytes(cls, stored: bytes, features: Sequence[str]) -> Self:
        with np.load(io.BytesIO(stored), allow_pickle=False) as arrays:
            inputs, *layers = arrays.values()
        return cls(tuple(features), inputs.astype(dtype("NetworkInput")), tuple(layers))

    def to_bytes(self) -> bytes:
        layers = {f"layer_{i}": layer for i, layer in enumerate(self.layers)}
        return npz_bytes({"inputs": self.inputs} | layers)

    def margins(
        self, features: Array, names: Sequence[str], device: Device, stars: Array = None
    ) -> Array:
        """(rows, outputs), for rows whose columns are the features in `names`.

        With `Star` records, the rows whose status is not ok are passed over.
        """
        if stars is None:
            stars = device.xp.zeros((len(features), dtype("Star").itemsize), np.uint8)
        arrays = device.resident(self, self._arrays, tuple(names))
        return device.launch(
            "network",
            len(stars),
            stars=stars,
            features=features,
            **arrays,
            n_features=len(names),
            n_inputs=len(arrays["inputs"]),
            n_layers=len(self.layers),
            n_outputs=self.layers[-1].shape[1],
        ).margins

    def _arrays(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        multiple = constant("UNIT_MULTIPLE")

        def padding(units: int) -> tuple[int, int]:
            return 0, -units % multiple

        inputs = np.append(self.inputs, np.zeros(padding(len(self.inputs))[1], self.inputs.dtype))
        inputs["feature"] = feature_columns(self.features, names)[inputs["feature"]]
        layers = [np.pad(x, (padding(len(x) - 1), padding(x.shape[1]))) for x in self.layers]
        strips = [x.reshape(len(x), -1, multiple).swapaxes(0, 1).ravel() for x in layers]
        return {
            "inputs": inputs,
            "widths": np.array([layer.shape[1] for layer in layers], np.int32),
            "weights": np.concatenate(strips, dtype=np.float32),
        }
