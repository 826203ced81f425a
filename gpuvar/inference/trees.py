"""Decision trees as plain arrays, which `kernels/inference/walk_trees.cu` walks."""

import io
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant, dtype
from gpuvar.errors import GpuvarError
from gpuvar.inference.folder import npz_bytes


def feature_columns(wanted: Sequence[str], names: Sequence[str]) -> np.ndarray:
    """Features are matched by name, so a model outlives the addition of others."""
    if unknown := set(wanted) - set(names):
        raise GpuvarError(f"the model needs the feature {min(unknown)}: upgrade gpuvar")
    return np.array([names.index(name) for name in wanted])


class GrownTree(NamedTuple):
    """A tree as a library has it, with an entry for each node and the root first."""

    left: np.ndarray
    right: np.ndarray
    """Negative for a leaf."""
    feature: np.ndarray
    threshold: np.ndarray
    """A float32 feature goes left if it is at most this."""
    missing_left: np.ndarray
    votes: np.ndarray
    """(nodes, outputs that this tree votes for)"""


@dataclass(frozen=True, eq=False)
class Trees:
    """Nodes are numbered level by level over all the trees, so their links need not be stored: the
    children of split k are nodes `trees + 2 k` and the next."""

    features: tuple[str, ...]
    classes: tuple[str, ...]
    """The outputs' names, where the model's manifest does not give them."""
    feature: np.ndarray
    """For each node, an index into `features`, or -1 for a leaf."""
    threshold: np.ndarray
    sign: np.ndarray
    """For each split. A row takes the second child if sign * feature > threshold, so NaN never."""
    votes: np.ndarray
    """A row for each leaf: its vote for every output, or for its tree's `output` alone."""
    output: np.ndarray
    base: np.ndarray
    """What each output is before any vote."""

    @classmethod
    def flatten(
        cls,
        grown: Sequence[GrownTree],
        features: Sequence[str],
        classes: Sequence[str],
        output: np.ndarray,
        base: np.ndarray,
    ) -> Self:
        sizes = [len(tree.left) for tree in grown]
        roots = np.cumsum([0, *sizes[:-1]])
        nodes = GrownTree(*map(np.concatenate, zip(*grown, strict=True)))
        children = np.where(
            nodes.missing_left, [nodes.left, nodes.right], [nodes.right, nodes.left]
        )
        children = children.T + np.repeat(roots, sizes)[:, None]
        order = np.concatenate(_levels(roots, children, nodes.left >= 0))
        nodes = GrownTree(*(column[order] for column in nodes))
        splits = nodes.left >= 0

        # Where NaN goes right, the sign turns `x <= t` into `-x > u` for the float32 u below -t.
        sign = np.where(nodes.missing_left[splits], 1, -1).astype(np.int8)
        at_most = nodes.threshold[splits]
        threshold = np.where(sign > 0, at_most, np.nextafter(-at_most, np.float32(-np.inf)))
        # A GPU takes subnormal numbers for 0, so the number below 0 must be a normal one.
        threshold = np.where(threshold < 0, np.minimum(threshold, -np.finfo("f4").tiny), threshold)
        feature = np.where(splits, nodes.feature, -1).astype(np.int16)
        votes, output, base = nodes.votes[~splits], output.astype("i4"), base.astype("f4")
        return cls(tuple(features), tuple(classes), feature, threshold, sign, votes, output, base)

    def to_bytes(self) -> bytes:
        return npz_bytes({field.name: getattr(self, field.name) for field in fields(self)})

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        try:
            with np.load(io.BytesIO(stored)) as file:
                arrays = dict(file)
            splits, nodes = len(arrays["threshold"]), len(arrays["feature"])
            # A forest in model format 1 has none of these three.
            arrays.setdefault("sign", np.ones(splits, np.int8))
            arrays.setdefault("output", np.zeros(nodes - 2 * splits, np.int32))
            arrays.setdefault("base", np.zeros(len(arrays["classes"]), np.float32))
            features, classes = (tuple(arrays.pop(n).tolist()) for n in ("features", "classes"))
            trees = cls(features, classes, **arrays)
        except (ValueError, KeyError, TypeError, zipfile.BadZipFile) as error:
            raise GpuvarError(f"the model's trees are damaged ({error})") from error
        if not trees._fit_together():
            raise GpuvarError("the model's trees are damaged (their arrays do not fit together)")
        return trees

    def _fit_together(self) -> bool:
        """The kernel follows these numbers without looking."""
        splits, outputs = np.flatnonzero(self.feature >= 0), len(self.base)
        leaves = len(self.feature) - len(splits)
        return bool(
            len(self) > 0
            and len(self.feature) == len(self) + 2 * len(splits)
            and self.threshold.shape == self.sign.shape == splits.shape
            and self.votes.shape in ((leaves, 1), (leaves, outputs))
            and self.feature.max() < len(self.features)
            and 0 <= self.output.min() <= self.output.max() < outputs
            and (splits < len(self) + 2 * np.arange(len(splits))).all()
        )

    def __len__(self) -> int:
        return len(self.output)

    @cached_property
    def splits_before(self) -> np.ndarray:
        """For each node, and for the end: the number of its split, were it one."""
        return np.append(0, np.cumsum(self.feature >= 0))

    @cached_property
    def level_ends(self) -> list[int]:
        ends = [len(self)]
        while ends[-1] < len(self.feature):
            ends.append(len(self) + 2 * int(self.splits_before[ends[-1]]))
        return ends

    def sums(
        self, features: Array, names: Sequence[str], device: Device, divisor: float = 1
    ) -> Array:
        """(rows, outputs): the votes over `divisor`, for rows with the features in `names`."""
        return device.launch(
            "walk_trees",
            -(-len(features) // constant("TREE_ROWS")),
            features=features,
            **device.resident(self, self._arrays, tuple(names)),
            rows=len(features),
            width=len(names),
            trees=len(self),
            depth=len(self.level_ends) - 1,
            leaf_width=self.votes.shape[1],
            outputs=len(self.base),
            divisor=divisor,
        ).sums

    def _arrays(self, names: Sequence[str]) -> dict[str, np.ndarray]:
        splits, leaves = self.feature >= 0, np.flatnonzero(self.feature < 0)
        nodes = np.zeros(len(splits), dtype("TreeNode"))
        nodes["threshold"][splits] = self.threshold
        nodes["threshold"][leaves] = np.arange(len(leaves), dtype=np.int32).view(np.float32)
        nodes["sign"][splits] = self.sign
        nodes["feature"] = feature_columns(self.features, names).take(self.feature)
        nodes["child"][splits] = len(self) + 2 * np.arange(len(self.threshold))
        nodes["child"][leaves] = leaves
        return {
            "nodes": nodes,
            "votes": self.votes.astype(np.float32),
            "output": self.output,
            "base": self.base,
        }


def _levels(roots: np.ndarray, children: np.ndarray, splits: np.ndarray) -> list[np.ndarray]:
    """The nodes of all the trees at each depth. A node that `splits` has two `children`."""
    levels = [roots]
    while len(parents := levels[-1][splits[levels[-1]]]):
        levels.append(children[parents].ravel())
        if sum(map(len, levels)) > len(splits):
            raise GpuvarError("the model's trees are damaged (a node has two parents)")
    return levels
