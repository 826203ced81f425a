"""Reads `rules.toml`, and a user's changes to it."""

import math
import os
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Self

from gpuvar.errors import GpuvarError

DEFAULTS = Path(__file__).with_name("rules.toml")
OPTIONAL_RULES = (
    "acceptance",
    "across_period_limits",
    "delta_scuti_binaries",
    "rrc_binaries",
    "double_mode",
    "double_mode_rrab",
    "fundamental_period",
    "rr_lyrae_cepheids",
    "semiregular_cepheids",
    "faint_cepheids",
    "rv_tauri",
    "doubling",
    "slow_binaries",
    "giant_rotators",
    "young_rotators",
    "mira_amplitude",
    "mira_region",
    "mira_halving",
    "giant_search",
    "giant_acceptance",
    "dwarf_irregulars",
    "two_mass_alone",
    "low_probability",
)


@dataclass(frozen=True)
class Thresholds:
    """`limits.mira.amplitude` is that entry of the file."""

    limits: SimpleNamespace
    skipped: tuple[str, ...]

    @classmethod
    def read(cls, recipe: str, changes: str | os.PathLike[str] | None = None) -> Self:
        tables = {name: dict(entries) for name, entries in _defaults().items()}
        if changes is not None:
            try:
                _update(tables, tomllib.loads(Path(changes).expanduser().read_text()))
            except (OSError, ValueError) as error:
                raise GpuvarError(f"{changes}: {getattr(error, 'strerror', error)}") from None
        limits = {name: SimpleNamespace(**entries) for name, entries in tables.items()}
        return cls(SimpleNamespace(**limits), tuple(tables["skip"][recipe]))

    def uses(self, rule: str) -> bool:
        assert rule in OPTIONAL_RULES
        return rule not in self.skipped


@cache
def _defaults() -> dict[str, Any]:
    return tomllib.loads(DEFAULTS.read_text())


def _update(tables: dict[str, Any], changes: dict[str, Any]) -> None:
    for table, entries in changes.items():
        if table not in tables or not isinstance(entries, dict):
            raise ValueError(f"{table} is not one of the tables {', '.join(tables)}")
        for name, value in entries.items():
            if name not in tables[table]:
                raise ValueError(f"[{table}] has no {name}; it has {', '.join(tables[table])}")
            if table == "skip":
                if not isinstance(value, list) or any(v not in OPTIONAL_RULES for v in value):
                    raise ValueError(f"[skip] {name} must list some of {', '.join(OPTIONAL_RULES)}")
            elif isinstance(tables[table][name], list):
                if not (isinstance(value, list) and len(value) == 2 and _numbers(*value)):
                    raise ValueError(f"[{table}] {name} must be a pair of numbers")
            elif not _numbers(value):
                raise ValueError(f"[{table}] {name} must be a number")
            tables[table][name] = value
    band = tables["double_mode"]
    if min(*band["period_ratio"], *band["fundamental"], tables["giants"]["min_period"]) <= 0:
        raise ValueError("the periods and ratios of [double_mode] and [giants] must be positive")


def _numbers(*values: Any) -> bool:
    return all(type(value) in (int, float) and not math.isnan(value) for value in values)
