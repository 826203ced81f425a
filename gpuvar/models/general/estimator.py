"""A user's own fitted estimator, as the classifier of the `general` recipe."""

import sys
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

import numpy as np

from gpuvar.curves.placement import namespace, on_gpu, to_host
from gpuvar.device import Array, Device
from gpuvar.device.declarations import constant
from gpuvar.errors import GpuvarError
from gpuvar.models.asassn.features import feature_names as asassn_features
from gpuvar.models.general.model import GeneralModel, load_model
from gpuvar.models.lpv.features import feature_names as lpv_features
from gpuvar.periods.default.features import feature_descriptions

IMPOSSIBLE = 1e-30


@runtime_checkable
class Estimator(Protocol):
    """Such as a classifier or pipeline of scikit-learn, XGBoost or cuML."""

    def predict_proba(self, features: Any, /) -> Any: ...


def estimator_model(
    estimator: Estimator, classes: Sequence[str] | None, device: Device
) -> GeneralModel:
    """The shipped period search, and then the estimator. `classes` name its columns."""
    if isinstance(estimator, type):
        raise GpuvarError(f"the model must be a fitted {estimator.__name__}, not the class")
    classifier = EstimatorClassifier(estimator)
    names = _class_names(getattr(estimator, "classes_", None), classes)
    if names is None:
        blank = device.to_device(np.zeros((1, len(classifier.features)), np.float32))
        names = tuple(map(str, range(classifier.chances(blank, device).shape[1])))
    if not 2 <= len(set(names)) == len(names) <= constant("MAX_CLASSES"):
        raise GpuvarError(
            f"an estimator needs 2 to {constant('MAX_CLASSES')} classes with different names"
        )
    classifier.n_classes = len(names)
    return replace(
        load_model("general"),
        classifier=classifier,
        classes=names,
        shares=(1 / len(names),) * len(names),
        temperature=1.0,
        training={},
    )


def _class_names(own: Array | None, given: Sequence[str] | None) -> tuple[str, ...] | None:
    """In the order of `predict_proba`'s columns. A name that the estimator knows cannot move."""
    known, names = (None if n is None else tuple(map(str, to_host(n))) for n in (own, given))
    if known is None or names is None:
        return names or known
    if sorted(names) == sorted(known):
        return known
    if any(name != old and name in known for name, old in zip(names, known, strict=False)):
        raise GpuvarError(f"`classes` must follow the estimator's order: {', '.join(known)}")
    return names


def _check_columns(columns: Sequence[str]) -> None:
    """The papers' models use some of the general model's names for other quantities."""
    general = feature_descriptions()
    if foreign := [name for name in columns if name not in general]:
        raise GpuvarError(
            f"the estimator was fitted on {', '.join(foreign[:5])}, which the general model's "
            "feature_matrix does not have: fit it on that matrix's columns alone"
        )
    for model, names in (("asassn", asassn_features()), ("lpv", lpv_features())):
        if set(columns) <= set(names):
            raise GpuvarError(
                f"the estimator's columns may be the {model} model's, which differ from the "
                "general model's of the same names: fit it on the general model's, and include "
                "one that no other has, such as peak_log_frequency"
            )


class EstimatorClassifier:
    """It is given what it was fitted on: all the features as an array, or some as a frame."""

    def __init__(self, estimator: Estimator) -> None:
        everything = tuple(feature_descriptions())
        named = getattr(estimator, "feature_names_in_", None)
        self.estimator, self.takes_frame = estimator, named is not None
        self.features = everything if named is None else tuple(map(str, named))
        _check_columns(self.features)
        if getattr(estimator, "n_features_in_", len(self.features)) != len(self.features):
            raise GpuvarError(
                f"fit the estimator on the {len(everything)} columns of the general model's "
                "feature_matrix(curves).values, or on some columns of its to_pandas() or to_cudf()"
            )
        self.n_classes = 0
        self._takes_gpu_arrays = not self.takes_frame or "cudf" in sys.modules
        self._one_at_a_time = threading.Lock()

    def margins(self, features: Array, names: Sequence[str], device: Device) -> Array:
        """NaN for a star that lacks a feature, if the estimator refuses such rows."""
        xp = device.xp
        measured = features.any(axis=1)  # A star without a result has a row of zeros.
        if tuple(names) != self.features:
            features = features.take(
                device.to_device(np.array([*map(names.index, self.features)])), 1
            )
        whole = ~xp.isnan(features).any(axis=1)
        margins = xp.full((len(features), self.n_classes + 1), np.nan, np.float32)

        def fill(wanted: Array) -> None:
            if len(rows := xp.flatnonzero(wanted)):
                chances = self.chances(features[rows], device)
                if chances.shape != (len(rows), self.n_classes):
                    raise GpuvarError(
                        f"predict_proba gives {chances.shape[-1]} columns, "
                        f"for {self.n_classes} classes"
                    )
                margins[rows, :-1] = xp.log(chances + np.float32(IMPOSSIBLE))
                margins[rows, -1] = 2 * np.log(IMPOSSIBLE)

        fill(measured & whole)
        with suppress(ValueError):
            fill(measured & ~whole)
        return margins

    def chances(self, rows: Array, device: Device) -> Array:
        with self._one_at_a_time:
            if on_gpu(rows) and self._takes_gpu_arrays:
                try:
                    return self._ask(rows, device)
                except TypeError:  # As scikit-learn answers a GPU's array.
                    self._takes_gpu_arrays = False
            if on_gpu(rows):
                device.notes.add("the estimator takes its rows on the host")
            return self._ask(to_host(rows), device)

    def _ask(self, rows: Array, device: Device) -> Array:
        given = rows
        if self.takes_frame:
            given = _frame(rows, list(self.features))
        chances = self.estimator.predict_proba(given)
        chances = getattr(chances, "values", chances)
        chances = namespace(chances).asarray(chances).astype(np.float32)
        return chances if device.xp is namespace(chances) else device.to_device(to_host(chances))


def _frame(rows: Array, names: list[str]) -> Any:
    if on_gpu(rows):
        return sys.modules["cudf"].DataFrame(rows, columns=names, nan_as_null=False)
    import pandas

    return pandas.DataFrame(rows, columns=names)
