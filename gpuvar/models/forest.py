"""A random forest as plain arrays, which one kernel walks on either device."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant, dtype
from gpuvar.errors import GpuvarError
from gpuvar.models.trees import feature_columns, tree_levels

VOTES = 255
"""What a leaf shares among the classes."""


@dataclass(frozen=True, eq=False)
class Forest:
    """Nodes are numbered level by level over all the trees, so only the splits need be stored:
    the children of split k are nodes `trees + 2 k` and the next."""

    features: tuple[str, ...]
    classes: tuple[str, ...]
    feature: np.ndarray
    """For each node, an index into `features`, or -1 for a leaf."""
    threshold: np.ndarray
    """For each split. A missing value counts as lower than any."""
    votes: np.ndarray
    """(leaves, classes)"""

    @classmethod
    def from_sklearn(cls, fitted: Any, features: Sequence[str], classes: Sequence[str]) -> Self:
        trees = [estimator.tree_ for estimator in fitted.estimators_]
        sizes = [tree.node_count for tree in trees]
        roots = np.cumsum([0, *sizes[:-1]])
        pairs = np.concatenate([np.c_[t.children_left, t.children_right] for t in trees])
        splits, pairs = pairs[:, 0] >= 0, pairs + np.repeat(roots, sizes)[:, None]
        order = np.concatenate(tree_levels(roots, pairs, splits))
        splits = splits[order]
        feature, exact, value = (
            np.concatenate([getattr(tree, name) for tree in trees])[order]
            for name in ("feature", "threshold", "value")
        )
        # Rounded down, a threshold parts single-precision values as it did before.
        near = exact[splits].astype(np.float32)
        threshold = np.where(near > exact[splits], np.nextafter(near, np.float32(-np.inf)), near)
        shares = value[~splits, 0] / value[~splits, 0].sum(axis=1, keepdims=True)
        votes = np.diff(np.rint(VOTES * shares.cumsum(axis=1)), prepend=0).astype(np.uint8)
        feature = np.where(splits, feature, -1).astype(np.int8)
        return cls(tuple(features), tuple(classes), feature, threshold, votes)

    def to_bytes(self) -> bytes:
        np.savez_compressed(file := io.BytesIO(), **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        try:
            with np.load(io.BytesIO(stored)) as arrays:
                features, classes = (tuple(arrays[n].tolist()) for n in ("features", "classes"))
                forest = cls(
                    features, classes, arrays["feature"], arrays["threshold"], arrays["votes"]
                )
        except (ValueError, KeyError, zipfile.BadZipFile) as error:
            raise GpuvarError(f"the model's forest is damaged ({error})") from error
        # The kernel follows these numbers without looking.
        splits = np.flatnonzero(forest.feature >= 0)
        if not (
            forest.trees > 0
            and forest.threshold.shape == splits.shape
            and forest.votes.shape == (len(forest.feature) - len(splits), len(forest.classes))
            and forest.feature.max() < len(forest.features)
            and (splits < forest.trees + 2 * np.arange(len(splits))).all()
        ):
            raise GpuvarError("the model's forest is damaged (its arrays do not fit together)")
        return forest

    @property
    def trees(self) -> int:
        return len(self.feature) - 2 * len(self.threshold)

    def on(self, device: Device, names: Sequence[str]) -> "DeviceForest":
        """Ready for rows whose columns are the features in `names`."""
        arrays = device.resident(self, self._arrays, tuple(names))
        return DeviceForest(arrays["nodes"], arrays["votes"], self.trees)

    def _arrays(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        splits, index = self.feature >= 0, np.arange(len(self.feature), dtype=np.int32)
        before = np.cumsum(splits, dtype=np.int32) - splits
        nodes = np.zeros(len(splits), dtype("TreeNode"))
        nodes["threshold"] = np.where(splits, np.pad(self.threshold, (0, 1)).take(before), np.inf)
        nodes["feature"] = feature_columns(self.features, names).take(self.feature)
        nodes["child"] = np.where(splits, self.trees + 2 * before, index)
        nodes["leaf"] = index - before
        return {"nodes": nodes, "votes": self.votes}


@dataclass(frozen=True)
class DeviceForest:
    nodes: Array
    votes: Array
    trees: int

    def probabilities(self, features: Array, device: Device) -> Array:
        """(rows, classes), on the device."""
        return device.launch(
            "walk_forest",
            -(-len(features) // constant("TREE_ROWS")),
            features=features,
            nodes=self.nodes,
            votes=self.votes,
            rows=len(features),
            width=features.shape[1],
            classes=self.votes.shape[1],
            trees=self.trees,
        ).chances
