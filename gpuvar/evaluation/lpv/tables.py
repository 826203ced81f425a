"""Tables that users hand back."""

import pyarrow as pa

from gpuvar.errors import GpuvarError


def require_columns(table: pa.Table, what: str, *names: str) -> None:
    if absent := [name for name in names if name not in table.column_names]:
        has = ", ".join(table.column_names[:12])
        raise GpuvarError(f"{what} lacks the column {absent[0]}; it has {has}")


def require_lpv_result(result: pa.Table, *names: str) -> None:
    if "prob_lpv" not in result.column_names:
        raise GpuvarError("the result lacks the column prob_lpv: make it with classify --model lpv")
    require_columns(result, "the result", *names)
