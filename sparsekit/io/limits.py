"""Refuse a file that is too large or damaged, and a job whose library is not installed."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sparsekit.core.errors import InvalidProblem, SparsekitError
from sparsekit.registry import DISTRIBUTION

MAX_TABLE_BYTES = 4 * 2**30
"""The most text, or unpacked spreadsheet XML, that is parsed."""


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
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn the failed import of an optional library into the command that installs it."""
    try:
        yield
    except ImportError as error:
        raise InvalidProblem(
            f"{purpose} needs {error.name or 'another library'}. Install it with: "
            f"pip install '{DISTRIBUTION}[{extra}]'"
        ) from error
