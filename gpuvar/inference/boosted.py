"""Boosted trees: flattened for the kernel, and beside that as XGBoost's own file."""

import gzip
import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

import numpy as np

from gpuvar.device import Array, Device
from gpuvar.errors import GpuvarError
from gpuvar.inference.ensemble import Ensemble, Predictor
from gpuvar.inference.trees import GrownTree, Trees

if TYPE_CHECKING:
    import xgboost

NODES, BOOSTER = "{}.trees.npz", "{}.ubj.gz"


@dataclass(frozen=True, eq=False)
class BoostedTrees(Ensemble):
    """Its outputs are raw margins."""

    booster: bytes
    """XGBoost's UBJSON, compressed."""
    library = "XGBoost"

    @classmethod
    def from_booster(cls, booster: "xgboost.Booster", features: Sequence[str]) -> Self:
        """Drops the training statistics, which are two thirds of the file and predict nothing."""
        stored = json.loads(booster.save_raw("json"))
        learner = stored["learner"]
        model, parameters = learner["gradient_booster"]["model"], learner["learner_model_param"]
        for tree in model["trees"]:
            for statistic in ("base_weights", "loss_changes", "sum_hessian"):
                tree[statistic] = [0.0] * len(tree[statistic])
        lean = type(booster)(model_file=bytearray(json.dumps(stored), "ascii"))

        # A leaf keeps its value where a split has its condition.
        links = ("left_children", "right_children")
        keys = (*links, "split_indices", "default_left", "split_conditions", "split_conditions")
        grown = [_grown(*(np.array(tree[key]) for key in keys)) for tree in model["trees"]]
        base = np.zeros(max(int(parameters["num_class"]), 1)) + json.loads(parameters["base_score"])
        trees = Trees.flatten(grown, features, (), np.array(model["tree_info"]), base)
        return cls(trees, gzip.compress(lean.save_raw("ubj"), mtime=0))

    def files(self, name: str) -> dict[str, bytes]:
        return {NODES.format(name): self.trees.to_bytes(), BOOSTER.format(name): self.booster}

    @classmethod
    def from_files(cls, files: Mapping[str, bytes], name: str, features: Sequence[str]) -> Self:
        """A model of format 1 has XGBoost's file alone."""
        booster, nodes = files[BOOSTER.format(name)], files.get(NODES.format(name))
        return cls(Trees.from_bytes(nodes) if nodes else _read_booster(booster, features), booster)

    def margins(self, features: Array, names: Sequence[str], device: Device) -> Array:
        return self.predict(features, names, device)

    def by_kernel(self, features: Array, names: Sequence[str], device: Device) -> Array:
        return self.trees.sums(features, names, device)

    def in_library(self, device: Device) -> Predictor:
        import xgboost

        booster = xgboost.Booster(model_file=bytearray(gzip.decompress(self.booster)))
        booster.set_param({"device": device.name})
        check_device(booster, device)

        def predict(rows: Array) -> Array:
            return booster.inplace_predict(rows, predict_type="margin", strict_shape=True)

        return predict


def check_device(booster: "xgboost.Booster", device: Device) -> None:
    """XGBoost falls back to the CPU with only a warning."""
    if json.loads(booster.save_config())["learner"]["generic_param"]["device"] != device.name:
        raise GpuvarError(
            f"XGBoost cannot use {device.name}: install `xgboost` for your CUDA, not "
            "`xgboost-cpu`, or choose the CPU as the device"
        )


def _grown(
    left: np.ndarray,
    right: np.ndarray,
    feature: np.ndarray,
    missing_left: np.ndarray,
    condition: np.ndarray,
    value: np.ndarray,
) -> GrownTree:
    """XGBoost goes left below the condition, and not at it."""
    at_most = np.nextafter(np.array(condition, np.float32), np.float32(-np.inf))
    votes = np.array(value, np.float32)[:, None]
    return GrownTree(left, right, feature, at_most, missing_left.astype(bool), votes)


def _read_booster(compressed: bytes, features: Sequence[str]) -> Trees:
    try:
        import treelite
    except ImportError as error:
        raise GpuvarError(
            "a model that gpuvar 0.1.0 trained needs Treelite: run `pip install treelite`"
        ) from error

    try:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "booster.ubj")).write_bytes(gzip.decompress(compressed))
            model = treelite.frontend.load_xgboost_model(path)
    except (OSError, EOFError, treelite.TreeliteError) as error:
        cause = str(error).partition("\n")[0]
        raise GpuvarError(f"the model's trees are damaged ({cause})") from error
    keys = ("cleft", "cright", "split_index", "default_left", "threshold", "leaf_value")
    grown = [
        _grown(*map(model.get_tree_accessor(tree).get_field, keys))
        for tree in range(model.num_tree)
    ]
    output, base = map(model.get_header_accessor().get_field, ("class_id", "base_scores"))
    return Trees.flatten(grown, features, (), output, base)
