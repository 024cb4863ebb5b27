"""Run files: JSON lines that are only ever appended to. docs/run-format.md has the format."""

import contextlib
import hashlib
import json
import logging
import mmap
import os
import platform
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

from sparsekit.core.errors import InvalidOption, SparsekitError
from sparsekit.experiments.plan.scenario import Scenario
from sparsekit.experiments.plan.settings import MAX_SOLVES, Plan
from sparsekit.experiments.store.records import Record
from sparsekit.io.output import check_output
from sparsekit.registry import DISTRIBUTION

FORMAT, VERSION = "sparsekit-run", 1
SHARED_SETTINGS = ("design", "signal", "seed", "hide")
"""Trials that differ in one of these are different experiments, and cannot share a file."""

_OPENING = f'{{"format":"{FORMAT}"'.encode()
_LONGEST_LINE = 2**24
_OTHER_FORMATS = (".csv", ".tsv", ".xlsx", ".npz", ".png", ".pdf", ".svg")
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def header_of(plan: Plan) -> dict[str, Any]:
    """Return the line that describes a plan, and the software that runs it."""
    packages = {name: version(name) for name in (DISTRIBUTION, "numpy", "scipy", "numba", "cvxpy")}
    return {
        "format": FORMAT,
        "version": VERSION,
        "plan": plan.settings(),
        "matrix": matrix_digest(plan.scenario),
        "packages": {"python": platform.python_version(), **packages},
        "plugins": dict(plan.versions),
    }


def matrix_digest(scenario: Scenario) -> str | None:
    """Return the SHA-256 of a design's own matrix, whose file could change under the same name."""
    matrix = scenario.design.fixed_matrix()
    return None if matrix is None else hashlib.sha256(matrix.tobytes()).hexdigest()


def read_run(path: str | Path) -> Iterator[dict[str, Any] | Record]:
    """Yield the headers and records of a run file. A last line that was cut short is left out."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InvalidOption(f"There is no run file {path}.")
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            if number == 1 and not _OPENING.startswith(line.replace(b" ", b"")[: len(_OPENING)]):
                raise InvalidOption(f"{path} is not a run file of `sparsekit compare --out`.")
            if not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
                return
            if line.isspace():
                continue
            try:
                entry = _parse(path, line)
            except InvalidOption:
                raise
            except (ValueError, KeyError, TypeError) as error:
                raise InvalidOption(
                    f"Line {number} of {path} is damaged ({type(error).__name__}: {error}). "
                    "Delete that line, and the next run computes what is missing."
                ) from error
            yield entry


def _parse(path: Path, line: bytes) -> dict[str, Any] | Record:
    entry: dict[str, Any] = json.loads(line.decode())
    if "format" not in entry:
        record = Record.from_dict(entry)
        if not 0 <= record.trial < MAX_SOLVES:
            raise ValueError(f"there is no trial {record.trial}")
        return record
    if entry["version"] > VERSION:
        raise InvalidOption(
            f"{path} has format version {entry['version']}, and this sparsekit reads up to "
            f"{VERSION}. Upgrade sparsekit."
        )
    for name in (*SHARED_SETTINGS, "solvers", "timeout"):
        if name not in entry["plan"]:
            raise KeyError(name)
    return entry


class RunFile:
    """The one writer of a run file. Use it as a context manager: read `stored`, then `append`."""

    def __init__(self, path: str | Path, plan: Plan) -> None:
        self.path = check_output(path, force=True)
        if self.path.suffix.lower() in _OTHER_FORMATS and not self.path.exists():
            raise InvalidOption(
                f"A run file holds JSON lines, so call it {self.path.with_suffix('.jsonl')}. "
                "For a table, add --format csv; for a picture, --plot FILE."
            )
        self._header = header_of(plan)
        self._header_is_stored = False
        self._file: int | None = None

    def __enter__(self) -> Self:
        import filelock

        self._lock = filelock.FileLock(f"{self.path.resolve()}.lock", blocking=False)
        try:
            self._lock.acquire()
        except filelock.Timeout:
            raise SparsekitError(
                f"Another run is writing to {self.path}. Wait for it, or use another file."
            ) from None
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            os.close(self._file)
        self._lock.release()

    def stored(self) -> Iterator[Record]:
        """Yield what earlier runs recorded, and raise if this plan cannot join them."""
        timeout = None
        for entry in read_run(self.path) if self.path.exists() else ():
            if isinstance(entry, dict):
                self._check_agrees(entry)
                self._header_is_stored, timeout = entry == self._header, entry["plan"]["timeout"]
                continue
            plan = self._header["plan"]
            if entry.status == "timeout" and entry.solver in plan["solvers"]:
                self._check_same("timeout", timeout, plan["timeout"])
            yield entry

    def _check_agrees(self, stored: dict[str, Any]) -> None:
        ours = self._header
        for name in SHARED_SETTINGS:
            self._check_same(name, stored["plan"][name], ours["plan"][name])
        self._check_same("a matrix whose SHA-256 is", stored.get("matrix"), ours["matrix"])
        for name, theirs in stored.get("plugins", {}).items():
            self._check_same(f"{name} version", theirs, ours["plugins"].get(name, theirs))
        if stored.get("packages", {}).get("numpy") != ours["packages"]["numpy"]:
            logging.getLogger("sparsekit").warning(
                "%s was written with another NumPy, which may draw other instances.", self.path
            )

    def _check_same(self, what: str, stored: object, ours: object) -> None:
        if stored != ours:
            raise InvalidOption(
                f"{self.path} was run with {what} {_encode(stored)}, but this run has "
                f"{_encode(ours)}. Use the same, or another file."
            )

    def append(self, records: list[Record]) -> None:
        """Hand records to the operating system, so that they survive a kill of this process."""
        if not records:
            return
        lines = [_encode(record.to_dict()) for record in records]
        if not self._header_is_stored:
            lines.insert(0, json.dumps(self._header))
        data = memoryview("\n".join([*lines, ""]).encode())
        try:
            if self._file is None:
                self._drop_cut_line()
                flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
                self._file = os.open(self.path, flags, 0o666)
            while data:
                data = data[os.write(self._file, data) :]
        except OSError as error:
            with contextlib.suppress(OSError):
                self._drop_cut_line()
            raise SparsekitError(
                f"Cannot write to {self.path}: {error.strerror}. The trials in it are safe. "
                "Make room, and run the same command to go on."
            ) from error
        self._header_is_stored = True

    def _drop_cut_line(self) -> None:
        if self.path.exists() and self.path.stat().st_size:
            with self.path.open("r+b") as file:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    whole = content.rfind(b"\n") + 1
                file.truncate(whole)
