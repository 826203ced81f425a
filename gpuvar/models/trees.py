"""Boosted trees, stored as XGBoost's compressed UBJSON and walked by `kernels/boosted_trees.cu`.

XGBoost itself takes seconds to import beside scikit-learn, and only training needs it.
"""

import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import ubjson

from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant, dtype
from gpuvar.errors import GpuvarError

if TYPE_CHECKING:
    import xgboost


def feature_columns(wanted: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Features are matched by name, so a model outlives the addition of others."""
    if unknown := set(wanted) - set(names):
        raise GpuvarError(f"the model needs the feature {min(unknown)}: upgrade gpuvar")
    return np.array([names.index(name) for name in wanted])


def tree_levels(roots: np.ndarray, children: np.ndarray, splits: np.ndarray) -> list[np.ndarray]:
    """The nodes of all the trees at each depth. A node that `splits` has two `children`."""
    levels = [roots]
    while len(parents := levels[-1][splits[levels[-1]]]):
        levels.append(children[parents].ravel())
        if sum(map(len, levels)) > len(splits):
            raise ValueError("a node has two parents")
    return levels


@dataclass(frozen=True, eq=False)
class Trees:
    compressed: bytes
    features: Sequence[str]

    @classmethod
    def from_booster(cls, booster: "xgboost.Booster", features: Sequence[str]) -> Self:
        """Drops the training statistics, which are two thirds of the file and predict nothing."""
        model = json.loads(booster.save_raw("json"))
        for tree in model["learner"]["gradient_booster"]["model"]["trees"]:
            for statistic in ("base_weights", "loss_changes", "sum_hessian"):
                tree[statistic] = [0.0] * len(tree[statistic])
        lean = type(booster)(model_file=bytearray(json.dumps(model), "ascii"))
        return cls(gzip.compress(lean.save_raw("ubj"), mtime=0), features)

    def margins(self, features: Array, names: Sequence[str], device: Device) -> Array:
        """Raw scores, on the same device, of rows whose columns are the features in `names`."""
        arrays = device.resident(self, self._arrays, tuple(names))
        return device.launch(
            "boosted_trees",
            -(-len(features) // constant("TREE_ROWS")),
            features=features,
            **arrays,
            rows=len(features),
            width=len(names),
            trees=len(arrays["output"]),
            outputs=len(arrays["base"]),
        ).margins

    def _arrays(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        try:
            learner = ubjson.loadb(gzip.decompress(self.compressed))["learner"]
            model, parameters = learner["gradient_booster"]["model"], learner["learner_model_param"]
            nodes, depth = _flatten(model, feature_columns(self.features, names))
            base = np.zeros(max(int(parameters["num_class"]), 1), np.float32)
            base += json.loads(parameters["base_score"])
            output = np.arange(len(base), dtype=np.int32)[model["tree_info"]]
            output = output.reshape(len(model["trees"]))
        except (OSError, EOFError, ValueError, LookupError, TypeError) as error:
            raise GpuvarError(f"the model's trees are damaged ({error})") from error
        return {
            "nodes": nodes,
            "output": output,
            "depth": np.array([depth], np.int32),
            "base": base,
        }


def _flatten(model: dict[str, Any], columns: np.ndarray) -> tuple[np.ndarray, int]:
    """The `BoostedNode` records, numbered level by level over all the trees, and their depth."""

    def joined(name: str, kind: type) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[name] for tree in model["trees"]), kind)

    sizes = [len(tree["left_children"]) for tree in model["trees"]]
    tree, roots = np.repeat(np.arange(len(sizes)), sizes), np.cumsum([0, *sizes[:-1]])
    children = np.column_stack([joined("left_children", int), joined("right_children", int)])
    splits, missing_left = children[:, 0] >= 0, joined("default_left", bool)
    children = np.where(missing_left[:, None], children, children[:, ::-1]) + roots[tree, None]

    levels = tree_levels(roots, children, splits)
    order = np.concatenate(levels)
    splits, missing_left = splits[order], missing_left[order]

    # XGBoost goes left below the condition. A sign turns that round where NaN must go right.
    condition = joined("split_conditions", np.float32)[order]
    # CuPy compiles with subnormal numbers flushed to zero, so the number below 0 must be normal.
    below = np.minimum(np.nextafter(condition, -np.inf), condition - np.finfo(np.float32).tiny)
    threshold = np.where(missing_left, below, -condition)
    nodes = np.zeros(len(order), dtype("BoostedNode"))
    nodes["threshold"] = np.where(splits, threshold, np.inf)
    nodes["gain"] = np.where(splits, np.where(missing_left, 1, -1), condition)
    nodes["feature"] = columns[np.where(splits, joined("split_indices", int)[order], 0)]
    nodes["child"] = np.where(splits, len(sizes) + 2 * splits.cumsum() - 2, np.arange(len(order)))
    return nodes, len(levels) - 1
