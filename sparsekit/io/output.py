"""Write files without surprises: checked first, never half written, and safe in a spreadsheet."""

import csv
import io
import json
import math
import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidOption
from sparsekit.core.text import printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def check_output(path: str | Path, *, force: bool = False, suffixes: Collection[str] = ()) -> Path:
    """Return `path` if it may be written. Call this before the work starts.

    Args:
        path: The file to write.
        force: Allow an existing file to be replaced.
        suffixes: The endings allowed, such as ".csv". Any ending, if empty.
    """
    path = Path(path).expanduser()
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise InvalidOption(f"Cannot write {path}: it is a folder or a device, not a file.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise InvalidOption(f"Cannot write {path}: its name must end in {', '.join(suffixes)}.")
    if not folder.is_dir():
        raise InvalidOption(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InvalidOption(f"Cannot write {path}: the folder {folder} is not writable.")
    if path.exists() and not force:
        raise InvalidOption(f"{path} already exists. Choose another name, or add --force.")
    if path.exists() and not os.access(path, os.W_OK):
        raise InvalidOption(f"Cannot write {path}: it is read-only.")
    return path


def make_folder(path: str | Path) -> Path:
    """Return a folder to write to, which is made if it does not exist."""
    folder = Path(path).expanduser()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InvalidOption(f"Cannot make the folder {folder}: {error.strerror}.") from error
    return folder


def check_not_named_in(path: str | Path, inputs: Iterable[str]) -> None:
    """Refuse to write a file that is read: one named as in X.mat:A or file:path=X.npy."""
    path = Path(path).expanduser()
    for text in inputs if path.is_file() else ():
        starts = [0, *(mark.end() for mark in re.finditer("=", text))]
        ends = [mark.start() for mark in re.finditer("[:,]|$", text)]
        for start, end in product(starts, ends):
            with suppress(OSError, RuntimeError):  # Most pieces are not names of files.
                if path.samefile(Path(text[start:end].strip()).expanduser()):
                    raise InvalidOption(
                        f"{path} is an input, so it is not replaced. Choose another name."
                    )


@contextmanager
def atomic_write(path: str | Path, *, force: bool = False) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which becomes `path` only if the block succeeds."""
    path = check_output(path, force=force)
    final = path.resolve()  # A symbolic link is written through, not replaced.
    draft = final.with_name(f".sparsekit-{secrets.token_hex(8)}{path.suffix.lower()}")
    try:
        yield draft
        if check_output(path, force=force).exists():  # It may have appeared meanwhile.
            shutil.copymode(final, draft)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def write_text(path: str | Path, text: str, *, force: bool = False) -> None:
    """Write UTF-8 text, completely or not at all."""
    with atomic_write(path, force=force) as draft:
        draft.write_text(text, encoding="utf-8", newline="")


def write_arrays(path: str | Path, arrays: Mapping[str, Any], *, force: bool = False) -> None:
    """Write an .npz file, completely or not at all."""
    with atomic_write(path, force=force) as draft:
        np.savez_compressed(draft, **arrays)


def to_csv(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    """Return CSV text. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_csv_cell, header))
    writer.writerows(map(_csv_cell, row) for row in rows)
    return buffer.getvalue()


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return ("'" if value.lstrip().startswith(_FORMULA_STARTS) else "") + printable(value)
    return "" if value != value else value


def real_columns(columns: Mapping[str, Array]) -> dict[str, list[float]]:
    """Split complex columns in two, since spreadsheets have no complex numbers."""
    real: dict[str, list[float]] = {}
    for name, values in columns.items():
        if values.dtype.kind == "c":
            real |= {f"{name}_real": values.real.tolist(), f"{name}_imag": values.imag.tolist()}
        else:
            real[name] = values.tolist()
    return real


def to_json(value: Any, *, indent: int | None = 2) -> str:
    """Return strict JSON: NaN and inf become null, and a complex number {"real", "imag"}."""
    return json.dumps(_plain(value), indent=indent, allow_nan=False, default=str)


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, complex):
        return {"real": _plain(value.real), "imag": _plain(value.imag)}
    return None if isinstance(value, float) and not math.isfinite(value) else value
