"""Libraries that a bare GPU node lacks. There, a test that uses one skips and the others run."""

import re
from importlib import import_module
from importlib.util import find_spec
from unittest.mock import MagicMock

import pytest

NOT_ON_EVERY_NODE = {
    *("astropy", "astroquery", "dask", "distributed", "duckdb", "george", "hypothesis"),
    *("imblearn", "matplotlib", "psutil", "rich", "selenium", "supersmoother", "treelite"),
    *("xgboost", "yaml"),
}


def absent_in(message):
    """The one of these libraries whose absence an error's text reports, if any."""
    found = re.search(r"No module named '(\w+)", message)
    return found[1] if found and found[1] in NOT_ON_EVERY_NODE else None


class _Absent:
    def __init__(self, library):
        self._library = library

    def __call__(self, *_, **__):
        pytest.skip(f"needs {self._library}")

    def __getattr__(self, name):
        if name.startswith(("_", "pytest")):  # Collection asks for such names.
            raise AttributeError(name)
        return self()


def optional(module, name=None):
    """The module, or one of its names; or else something that skips the test that uses it."""
    library = module.partition(".")[0]
    if not find_spec(library):
        return _Absent(library)
    return getattr(import_module(module), name) if name else import_module(module)


if find_spec("hypothesis"):
    from hypothesis import given, settings
    from hypothesis import strategies as st
    from hypothesis.extra.numpy import arrays

    settings.register_profile(
        "seeded", derandomize=True, deadline=None, max_examples=25, database=None
    )
    settings.load_profile("seeded")
else:
    st = arrays = MagicMock()

    def given(*_, **__):
        return pytest.mark.skip(reason="needs hypothesis")
