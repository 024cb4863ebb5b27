"""Refuse what cannot fit before any memory is taken for it."""

import math
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sparsekit.core.arrays import check_size
from sparsekit.core.errors import InvalidProblem, SparsekitError
from sparsekit.registry import DISTRIBUTION

MAX_TABLE_BYTES = 4 * 2**30
"""The most text, or unpacked spreadsheet XML, that is parsed."""

_BYTES_PER_LINE = 80
_COPIES = 3  # A solve holds the array as read, the problem's own copy and the standardised one.


def check_fits(what: str, shape: tuple[int, ...], entry_bytes: int = 8) -> None:
    """Refuse a dense array above the core's limit, or above what this machine can solve."""
    check_size(what, shape)
    _check_memory(f"{what} has shape {shape}", math.prod(shape) * entry_bytes, "a dense array")


def check_sparse_fits(what: str, shape: tuple[int, ...], n_stored: int) -> None:
    """Refuse a sparse matrix whose entries, with a name and a score per column, do not fit."""
    size = 12 * n_stored + _BYTES_PER_LINE * sum(shape)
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


def check_table_bytes(path: Path, size: int) -> None:
    """Refuse a table of more than `MAX_TABLE_BYTES`."""
    if size > MAX_TABLE_BYTES:
        raise InvalidProblem(
            f"{path} holds {size / 2**30:,.1f} GiB of text or more. The limit for a table is "
            f"{MAX_TABLE_BYTES / 2**30:g} GiB: save the numbers as .npy instead."
        )


def check_unpacked(path: Path) -> None:
    """Refuse a zipped spreadsheet that unpacks past the limit."""
    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            check_table_bytes(path, sum(member.file_size for member in archive.infolist()))


@contextmanager
def reading(path: Path, expected: str = "") -> Iterator[None]:
    """Report a parser's failure as bad input: damaged files raise errors of every type."""
    try:
        yield
    except SparsekitError:
        raise
    except Exception as error:
        cause = getattr(error, "strerror", None) or str(error).strip() or type(error).__name__
        advice = f". A {path.suffix} file should hold {expected}." if expected else ""
        raise InvalidProblem(f"Cannot read {path}: {cause}{advice}") from error


@contextmanager
def needs_extra(extra: str, path: Path) -> Iterator[None]:
    """Turn the failed import of a format's library into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise InvalidProblem(
            f"Reading {path} needs {error.name or 'another library'}. Install it with: "
            f"pip install '{DISTRIBUTION}[{extra}]'"
        ) from error
