"""Compiled loops. Each module loads numba, so it is imported when a solver first needs it."""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    """Import `_kernels.name` on first use. An import within a function costs time at every call."""
    if name.startswith("_"):
        raise AttributeError(name)
    return import_module(f"{__name__}.{name}")
