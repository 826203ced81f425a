"""A random forest: flattened for the kernel, and handed to nvForest through Treelite."""

import threading
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from gpuvar.device import Array, Device
from gpuvar.inference.ensemble import Ensemble, Predictor
from gpuvar.inference.trees import GrownTree, Trees

if TYPE_CHECKING:
    import treelite
    from sklearn.ensemble import RandomForestClassifier

VOTES = 255
"""What a leaf shares among the classes."""
NO_VOTE = 1e-3
"""The probability that a margin stands for where no tree votes for a class."""
LEAF, NUMERICAL_TEST, AT_MOST = 0, 1, 3
"""Treelite's codes for two kinds of node, and for a comparison."""


class Forest(Ensemble):
    """Its outputs are probabilities. A missing value counts as lower than any."""

    library = "nvForest"

    @classmethod
    def from_sklearn(
        cls, fitted: "RandomForestClassifier", features: Sequence[str], classes: Sequence[str]
    ) -> Self:
        """The forest was fitted to indices into `classes`, not all of which need have occurred."""
        grown = []
        for tree in (estimator.tree_ for estimator in fitted.estimators_):
            # Rounded down, a threshold parts single-precision values as it did before.
            near = tree.threshold.astype(np.float32)
            at_most = np.where(near > tree.threshold, np.nextafter(near, np.float32(-np.inf)), near)
            weights = np.zeros((tree.node_count, len(classes)))
            weights[:, fitted.classes_] = tree.value[:, 0]
            running = weights.cumsum(axis=1)
            running /= np.maximum(running[:, -1:], np.finfo(float).tiny)  # cuML's splits hold 0.
            votes = np.diff(np.rint(VOTES * running), prepend=0).astype(np.uint8)
            links = tree.children_left, tree.children_right
            grown.append(GrownTree(*links, tree.feature, at_most, np.ones(len(near), bool), votes))
        output, base = np.zeros(len(grown)), np.zeros(len(classes))
        return cls(Trees.flatten(grown, features, classes, output, base))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Self:
        return cls(Trees.from_bytes(stored))

    def to_bytes(self) -> bytes:
        return self.trees.to_bytes()

    @property
    def classes(self) -> tuple[str, ...]:
        return self.trees.classes

    def margins(self, features: Array, names: Sequence[str], device: Device) -> Array:
        return device.xp.log(self.predict(features, names, device) + np.float32(NO_VOTE))

    def by_kernel(self, features: Array, names: Sequence[str], device: Device) -> Array:
        return self.trees.sums(features, names, device, VOTES * len(self.trees))

    def in_library(self, device: Device) -> Predictor:
        import nvforest

        _, _, card = device.name.partition(":")
        where = {"device": "gpu", "device_id": int(card)} if card else {"device": "cpu"}
        with warnings.catch_warnings():  # nvForest holds an older Treelite of its own.
            warnings.filterwarnings("ignore", "(?s).*from a newer Treelite version")
            forest = nvforest.load_from_treelite_model(self.as_treelite(), **where)
        one_at_a_time = threading.Lock()  # It does not promise that threads may share it.

        def predict(rows: Array) -> Array:
            device.wait()  # The rows may have been made on another stream than nvForest's.
            with one_at_a_time:
                return forest.predict_proba(rows)

        return predict

    def as_treelite(self) -> "treelite.Model":
        trees, width = self.trees, len(self.classes)
        is_split = trees.feature >= 0
        owner = np.arange(len(trees))
        for end in trees.level_ends[:-1]:
            owner = np.append(np.arange(len(trees)), np.repeat(owner[is_split[:end]], 2))
        members = np.split(np.argsort(owner, kind="stable"), np.cumsum(np.bincount(owner))[:-1])

        model = _stumps(len(trees), len(self.features), width)
        for number, nodes in enumerate(members):
            splits, split_number = is_split[nodes], trees.splits_before[nodes]
            left = np.where(splits, 2 * splits.cumsum() - 1, -1)
            threshold = np.zeros(len(nodes), np.float32)
            threshold[splits] = trees.threshold[split_number[splits]]
            votes_end = width * (~splits).cumsum(dtype=np.uint64)
            nothing = np.zeros(len(nodes))
            arrays = {
                "num_nodes": np.array([len(nodes)], np.int32),
                "node_type": np.where(splits, NUMERICAL_TEST, LEAF).astype(np.int8),
                "cleft": left.astype(np.int32),
                "cright": (left + splits).astype(np.int32),
                "split_index": trees.feature[nodes].astype(np.int32),
                "default_left": splits.astype(np.int8),
                "threshold": threshold,
                "cmp": (AT_MOST * splits).astype(np.int8),
                "leaf_vector": trees.votes[(nodes - split_number)[~splits]].ravel()
                / np.float32(VOTES),
                "leaf_vector_begin": votes_end - (width * ~splits).astype(np.uint64),
                "leaf_vector_end": votes_end,
                "leaf_value": nothing.astype(np.float32),
                "category_list_right_child": nothing.astype(np.int8),
                "category_list_begin": nothing.astype(np.uint64),
                "category_list_end": nothing.astype(np.uint64),
            }
            tree = model.get_tree_accessor(number)
            for name, array in arrays.items():
                tree.set_field(name, array)
        return model


def _stumps(trees: int, features: int, classes: int) -> "treelite.Model":
    """A forest of single leaves. Filling in whole arrays is far quicker than adding each node."""
    from treelite.model_builder import Metadata, ModelBuilder, PostProcessorFunc, TreeAnnotation

    builder = ModelBuilder(
        threshold_type="float32",
        leaf_output_type="float32",
        metadata=Metadata(
            num_feature=features,
            task_type="kMultiClf",
            average_tree_output=True,
            num_target=1,
            num_class=[classes],
            leaf_vector_shape=(1, classes),
        ),
        tree_annotation=TreeAnnotation(trees, target_id=[0] * trees, class_id=[-1] * trees),
        postprocessor=PostProcessorFunc("identity_multiclass"),
        base_scores=[0.0] * classes,
    )
    for _ in range(trees):
        builder.start_tree()
        builder.start_node(0)
        builder.leaf([0.0] * classes)
        builder.end_node()
        builder.end_tree()
    return builder.commit()
