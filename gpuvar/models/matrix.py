"""A model's features as one array, left on the device that computed them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
import pyarrow as pa

from gpuvar import columns
from gpuvar.curves import LightCurves, to_numpy
from gpuvar.curves.placement import namespace, to_host
from gpuvar.device import Array, Device
from gpuvar.errors import missing_extra

if TYPE_CHECKING:
    import cudf
    import pandas


@dataclass(frozen=True, repr=False)
class FeatureMatrix:
    """What `gpuvar.feature_matrix` returns: a row a star, in the order of the input."""

    source_id: pa.ChunkedArray
    status: pa.ChunkedArray
    """`ok`, or why the star's row is all NaN."""
    names: list[str]
    values: Array
    """float32 (stars, features): CuPy's array on a GPU, and NumPy's on a CPU."""

    @classmethod
    def of(
        cls,
        curves: LightCurves,
        statuses: Sequence[str],
        status: np.ndarray,
        names: Sequence[str],
        values: Array,
        device: Device,
    ) -> Self:
        """`status` indexes `statuses`. The values are complete when this returns."""
        if status.any():
            values[device.to_device(np.flatnonzero(status))] = np.nan
        device.wait()
        named = pa.chunked_array([columns.names(statuses, status)])
        return cls(curves.source_id, named, list(names), values)

    @classmethod
    def concatenate(cls, parts: Sequence[Self]) -> Self:
        source_id, status = (
            pa.chunked_array([column.combine_chunks() for column in texts])
            for texts in ([part.source_id for part in parts], [part.status for part in parts])
        )
        values = namespace(parts[0].values).concatenate([part.values for part in parts])
        return cls(source_id, status, parts[0].names, _finished(values))

    def take(self, stars: pa.Array) -> Self:
        values = self.values[namespace(self.values).asarray(to_numpy(stars))]
        source_id, status = self.source_id.take(stars), self.status.take(stars)
        return replace(self, source_id=source_id, status=status, values=_finished(values))

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        library = namespace(self.values).__name__
        return f"<FeatureMatrix: {len(self):,} stars, {len(self.names)} features, in {library}>"

    def to_cudf(self) -> "cudf.DataFrame":
        """A frame on the GPU, with `source_id` as its index. The values do not leave the card."""
        try:
            import cudf
        except ImportError as error:
            raise missing_extra("cuDF", "rapids") from error
        index = cudf.Index(self.source_id.combine_chunks(), name="source_id")
        return cudf.DataFrame(self.values, index, self.names, nan_as_null=False)

    def to_pandas(self) -> "pandas.DataFrame":
        """The same frame on the host. It needs pandas, which a plain install leaves out."""
        import pandas

        index = pandas.Index(self.source_id.to_pandas(), name="source_id")
        return pandas.DataFrame(to_host(self.values), index, self.names)


def _finished(values: Array) -> Array:
    """Waits for a GPU, so that any stream may use the values, or the memory they came from."""
    if (xp := namespace(values)) is not np:
        xp.cuda.get_current_stream().synchronize()
    return values
