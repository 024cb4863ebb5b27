"""Run files: JSON lines that are only ever appended to. docs/run-format.md has the format."""

import contextlib
import json
import mmap
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

from sparsekit.core.errors import InvalidOption, SparsekitError
from sparsekit.core.notices import note
from sparsekit.experiments.plan.metrics import NAMELESS
from sparsekit.experiments.plan.settings import MAX_SOLVES
from sparsekit.experiments.store.header import FORMAT, VERSION, Header
from sparsekit.experiments.store.records import Record
from sparsekit.io.output import check_output

_OPENING = f'{{"format":"{FORMAT}"'.encode()
_LONGEST_LINE = 2**24
_OTHER_FORMATS = (".csv", ".tsv", ".xlsx", ".npz", ".png", ".pdf", ".svg", ".tex", ".md")
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not a number")


_decode = json.JSONDecoder(parse_constant=_refuse).decode


def read_run(path: str | Path) -> Iterator[Header | Record]:
    """Yield the headers and records of a run file. A last line that was cut short is left out."""
    path = Path(path).expanduser()
    if not path.is_file():
        raise InvalidOption(f"There is no run file {path}.")
    further: list[str] = []
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            if number == 1 and not _OPENING.startswith(line.replace(b" ", b"")[: len(_OPENING)]):
                raise InvalidOption(f"{path} is not a run file of `sparsekit compare --out`.")
            if not line.endswith(b"\n") and len(line) < _LONGEST_LINE:
                return
            if line.isspace():
                continue
            try:
                entry = _parse(path, line, further)
            except InvalidOption:
                raise
            except (ValueError, KeyError, TypeError, AttributeError) as error:
                raise InvalidOption(
                    f"Line {number} of {path} is damaged ({type(error).__name__}: {error}). "
                    "Delete that line, and the next run computes what is missing."
                ) from error
            if isinstance(entry, Header):
                further = entry.further
            yield entry


def _parse(path: Path, line: bytes, further: list[str]) -> Header | Record:
    entry: dict[str, Any] = _decode(line.decode())
    if "format" not in entry:
        record = Record.from_dict(entry, further)
        if not 0 <= record.trial < MAX_SOLVES:
            raise ValueError(f"there is no trial {record.trial}")
        return record
    if entry["version"] > VERSION:
        raise InvalidOption(
            f"{path} has format version {entry['version']}, and this sparsekit reads up to "
            f"{VERSION}. Upgrade sparsekit."
        )
    return Header.from_dict(entry)


def _lock(file: int) -> None:
    """Hold a file until it is closed or its process ends, and let others read it meanwhile."""
    if sys.platform == "win32":
        import msvcrt

        os.lseek(file, 2**62, os.SEEK_SET)  # A locked byte cannot be read, so take one far out.
        msvcrt.locking(file, msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


class RunFile:
    """The one writer of a run file. Use it as a context manager: read `stored`, then `append`."""

    def __init__(self, path: str | Path, header: Header) -> None:
        self.path = check_output(path, force=True)
        if self.path.suffix.lower() in _OTHER_FORMATS and not self.path.exists():
            raise InvalidOption(
                f"A run file holds JSON lines, so call it {self.path.with_suffix('.jsonl')}. "
                "For a table, add --format csv or latex; for a picture, --plot FILE."
            )
        if NAMELESS in header.metrics:
            raise InvalidOption("A run file knows a metric by its name. Define it with def.")
        self._header = header
        self._header_is_stored = self._has_appended = False

    def __enter__(self) -> Self:
        self._is_new = not self.path.exists()
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | getattr(os, "O_BINARY", 0)
        self._file = os.open(self.path, flags, 0o666)
        try:
            _lock(self._file)
        except (BlockingIOError, PermissionError):
            os.close(self._file)
            raise SparsekitError(
                f"Another run is writing to {self.path}. Wait for it, or use another file."
            ) from None
        except OSError as error:
            note(f"{self.path} cannot be locked ({error.strerror}). Start no second run on it.")
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_new and not os.fstat(self._file).st_size:
            with contextlib.suppress(OSError):
                self.path.resolve().unlink()
        os.close(self._file)

    def stored(self) -> Iterator[Record]:
        """Yield what earlier runs recorded, and raise if this plan cannot join them."""
        timeout, labels = None, {each.label for each in self._header.lineup}
        for entry in read_run(self.path):
            if isinstance(entry, Header):
                self._check_agrees(entry)
                self._header_is_stored, timeout = entry == self._header, entry.plan["timeout"]
                continue
            if entry.status == "timeout" and entry.solver in labels:
                self._check_same("timeout", timeout, self._header.plan["timeout"])
            yield entry

    def _check_agrees(self, stored: Header) -> None:
        ours = self._header
        if stored.release != ours.release:
            raise InvalidOption(
                f"{self.path} holds the answers of sparsekit {stored.release}, and those of "
                f"{ours.release} may differ. Use another file. `sparsekit report` reads both."
            )
        for name, value in ours.shared.items():
            self._check_same(name, stored.plan[name], value)
        self._check_same("a matrix whose SHA-256 is", stored.matrix, ours.matrix)
        for name, theirs in stored.plugins.items():
            self._check_same(f"{name} version", theirs, ours.plugins.get(name, theirs))
        if stored.packages.get("numpy") != ours.packages["numpy"]:
            note(f"{self.path} was written with another NumPy, which may draw other instances.")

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
            lines.insert(0, json.dumps(self._header.to_dict()))
        data = memoryview("\n".join([*lines, ""]).encode())
        try:
            if not self._has_appended:
                self._drop_cut_line()
            while data:
                data = data[os.write(self._file, data) :]
        except OSError as error:
            with contextlib.suppress(OSError):
                self._drop_cut_line()
            raise SparsekitError(
                f"Cannot write to {self.path}: {error.strerror}. The trials in it are safe. "
                "Make room, and run the same command to go on."
            ) from error
        self._header_is_stored = self._has_appended = True

    def _drop_cut_line(self) -> None:
        if self.path.stat().st_size:
            with self.path.open("r+b") as file:
                with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                    whole = content.rfind(b"\n") + 1
                file.truncate(whole)
