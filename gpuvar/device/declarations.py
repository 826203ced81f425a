"""Reads kernels' signatures, records and constants from their source, the one place they stand."""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Self

import numpy as np

SCALARS: dict[str, np.dtype] = {
    "uint8": np.dtype(np.uint8),
    "uint16": np.dtype(np.uint16),
    "int": np.dtype(np.int32),
    "int64": np.dtype(np.int64),
    "float": np.dtype(np.float32),
    "double": np.dtype(np.float64),
}
_OPERATORS: dict[type, Callable[[int, int], int]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.floordiv,
}
_PARAMETER = re.compile(r"(\w+)\*? (\w+)(?: (IN|OUT|SCRATCH)\(([^)]*)\))?\s*(?:,|$)")
_KERNEL = re.compile(r"^(TEAM_)?KERNEL\((\w+), (\d+)(?:, (\d+))?\)", re.MULTILINE)
TEAM_BLOCKS, TEAM_THREADS = 8, 256
_FIELD = re.compile(r"^  (\w+) (\w+)(?:\[(\w+)\])?;(?: +// (.*))?$", re.MULTILINE)


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str
    role: str
    """IN, OUT or SCRATCH for an array, SPARE for a `Spare`, and empty for a number."""
    shape: tuple[str, ...]


@dataclass(frozen=True)
class Kernel:
    name: str
    path: Path
    parameters: tuple[Parameter, ...]
    """All but the first, which is the job's index."""
    threads: int
    """In a GPU's block. The kernels of one file have the same number."""
    min_blocks: int
    """That one of a GPU's multiprocessors must have room for."""
    has_teams: bool
    team_blocks: int = 1
    """The blocks that share a job."""

    def for_teams(self) -> Self:
        """The build for long curves, which `kernels/block/team.cuh` describes."""
        return replace(self, threads=TEAM_THREADS, min_blocks=1, team_blocks=TEAM_BLOCKS)

    @property
    def takes_spare(self) -> bool:
        return any(parameter.role == "SPARE" for parameter in self.parameters)


@cache
def kernel_folder() -> Path:
    """Where the install put the kernels' source and their CPU builds."""
    return Path(str(files("gpuvar_kernels") / "block.cuh")).parent


@cache
def _sources() -> dict[Path, str]:
    """What both builds share. The rest of `block/` belongs to one device or the other."""
    root = kernel_folder()
    paths = [path for path in sorted(root.rglob("*.cu*")) if path.parent != root / "block"]
    return {path: path.read_text() for path in [*paths, root / "block" / "arguments.cuh"]}


@cache
def _declared(pattern: str) -> dict[str, str]:
    """The second group of each match, by the first: a name, which must be unique."""
    found = re.findall(pattern, "\n".join(_sources().values()), re.DOTALL)
    if len(dict(found)) < len(found):
        raise TypeError(f"two declarations that match {pattern} have one name")
    return dict(found)


@cache
def kernels() -> dict[str, Kernel]:
    found = {}
    for path, text in _sources().items():
        for teams, name, threads, blocks in _KERNEL.findall(text):
            signature = text.split(f"DEVICE void {name}(")[1].split(") {")[0]
            signature = " ".join(signature.split())
            if set(_PARAMETER.sub("", signature).split()) - {"const"}:
                raise TypeError(f"cannot read all the parameters of the kernel {name}")
            _, *parameters = (_parameter(*words) for words in _PARAMETER.findall(signature))
            launch = int(threads), int(blocks or 1), bool(teams)
            found[name] = Kernel(name, path, tuple(parameters), *launch)
    return found


def _parameter(kind: str, name: str, role: str, shape: str) -> Parameter:
    if kind == "Spare":
        return Parameter(name, kind, "SPARE", ())
    return Parameter(name, kind, role, tuple(shape.split(", ")) if role else ())


@cache
def constant(name: str) -> int:
    """The value of a `constexpr int`."""
    return size(_declared(r"\nconstexpr int (\w+) =\s+([^;]+);")[name], {})


@cache
def enumeration(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", _declared(r"\nenum (\w+) {(.*?)};")[name]))


@cache
def _formula(expression: str) -> Callable[[Mapping[str, int]], int]:
    node = ast.parse(expression, mode="eval").body
    if isinstance(node, ast.BinOp):
        combine = _OPERATORS[type(node.op)]
        left, right = _formula(ast.unparse(node.left)), _formula(ast.unparse(node.right))
        return lambda sizes: combine(left(sizes), right(sizes))
    if isinstance(node, ast.Name) and not node.id.isupper():
        return operator.itemgetter(node.id)
    number = constant(node.id) if isinstance(node, ast.Name) else int(ast.literal_eval(node))
    return lambda _: number


def size(expression: str, sizes: Mapping[str, int]) -> int:
    """Work out a declared dimension, such as `2 * CANDIDATES` or `stars + 1`."""
    return _formula(expression)(sizes)


def _fields(name: str) -> list[tuple[str, str, str, str]]:
    body = _declared(r"\nstruct (?:alignas\(\d+\) )?(\w+) {\n(.*?)\n};")[name]
    body = re.sub(r"\n {3,}(// )?", " ", body)  # A long line goes on below, indented further.
    fields = _FIELD.findall(body)
    if len(fields) != len(body.splitlines()):
        raise TypeError(f"struct {name} must declare one field a line and nothing else")
    return fields


@cache
def dtype(name: str) -> np.dtype:
    """The NumPy type with the layout of a C++ number or struct."""
    if name in SCALARS:
        return SCALARS[name]
    return np.dtype(
        [
            (field, dtype(kind), (size(length, {}),) if length else ())
            for kind, field, length, _ in _fields(name)
        ],
        align=True,
    )


@cache
def descriptions(name: str) -> dict[str, str]:
    """The comment on each of a struct's fields, with arrays spelt out as `field_0`, `field_1`..."""
    return {
        f"{field}_{i}" if length else field: comment
        for _, field, length, comment in _fields(name)
        for i in range(size(length or "1", {}))
    }
