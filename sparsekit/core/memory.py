"""Refuse an array that this machine cannot solve, before any memory is taken for it."""

import math
import os

from sparsekit.core.arrays import check_size
from sparsekit.core.errors import InvalidProblem

_BYTES_PER_LINE = 80  # For each row and column: its name, its score and a few vectors.
_BYTES_PER_ENTRY = 12  # A float64 and a 32-bit index.
_COPIES = 3  # A solve holds the array as read, the problem's own copy and the standardised one.


def check_fits(what: str, shape: tuple[int, ...], entry_bytes: int = 8) -> None:
    """Refuse a dense array above the core's limit, or above what this machine can solve."""
    check_size(what, shape)
    _check_memory(f"{what} has shape {shape}", math.prod(shape) * entry_bytes, "a dense array")


def check_sparse_fits(what: str, shape: tuple[int, ...], n_stored: int) -> None:
    """Refuse a sparse matrix whose entries, with a name and a score per column, do not fit."""
    size = _BYTES_PER_ENTRY * n_stored + _BYTES_PER_LINE * sum(shape)
    _check_memory(f"{what} has shape {shape} and {n_stored:,} entries", size, "a sparse matrix")


def _check_memory(described: str, size: int, form: str) -> None:
    if size * _COPIES > (memory := physical_memory()):
        raise InvalidProblem(
            f"{described}: {size / 2**30:,.1f} GiB as {form}. The limit on this machine is "
            f"{memory / _COPIES / 2**30:,.1f} GiB, a third of its memory."
        )


def physical_memory() -> float:
    """Return this machine's memory in bytes; infinite where the system does not say."""
    if not hasattr(os, "sysconf"):
        return math.inf
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
