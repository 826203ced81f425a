"""Small jobs that between them launch every kernel.

Each module has `run(device)`, which returns NumPy arrays by name, and `TOLERANCE`, the absolute
and relative difference allowed between two builds. The emulator switches threads at every
shuffle and barrier, so the jobs are tiny.
"""

import pkgutil
from importlib import import_module

import numpy as np

NAMES = [module.name for module in pkgutil.iter_modules(__path__)]


def load(name):
    return import_module(f"{__name__}.{name}")


def assert_same(name, outputs, expected):
    assert set(outputs) == set(expected)
    tolerance = load(name).TOLERANCE
    for key, values in expected.items():
        np.testing.assert_allclose(outputs[key], values, tolerance, tolerance, err_msg=key)
