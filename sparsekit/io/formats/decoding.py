"""Any text file as a file of UTF-8, which is what pandas parses with several threads."""

import bz2
import gzip
import lzma
import math
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import note
from sparsekit.io import limits

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_SAMPLE = 2**22
_BLOCK = 2**16
_LONE_RETURN = re.compile(rb"\r[^\n]")


@contextmanager
def as_utf8(path: Path, encoding: str | None) -> Iterator[Path]:
    """Yield `path` itself, or a temporary copy that is unzipped and recoded. It may be a pipe."""
    limits.check_table_bytes(path, path.stat().st_size)
    with tempfile.TemporaryDirectory() as folder:
        plain, unpack = path, _UNPACKERS.get(path.suffix.lower())
        if unpack or not path.is_file():
            plain = Path(folder, "plain")
            with (unpack or open)(path, "rb") as given, plain.open("wb") as copy:
                while block := given.read(_BLOCK):
                    copy.write(block)
                    limits.check_table_bytes(path, copy.tell())
        with plain.open("rb") as stream:
            start = stream.read(_SAMPLE) + stream.readline()
        encoding = encoding or _encoding(start, path)
        old_mac = _LONE_RETURN.search(start, 0, _BLOCK)  # pandas miscounts such lines.
        try:
            if encoding == "utf_8" and not old_mac:
                yield plain
            else:
                recoded = Path(folder, "recoded")
                with plain.open(encoding=encoding) as text, recoded.open("wb") as copy:
                    copy.writelines(map(str.encode, iter(lambda: text.read(_BLOCK), "")))
                yield recoded
        except UnicodeError as error:
            raise InvalidProblem(
                f"{path} is not {encoding} text throughout. Name its encoding, as in "
                "--encoding cp1252."
            ) from error


def _encoding(start: bytes, path: Path) -> str:
    # A table has too few words to be judged by its language, hence the smallest probe. The padding
    # completes a line end of UTF-16 or UTF-32.
    match = charset_normalizer.from_bytes(
        start + bytes(-len(start) % 4),
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    ).best()
    if match is None:
        raise InvalidProblem(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
            "encoding, as in --encoding cp932. Other files must end in .xlsx, .xls, .ods, "
            ".parquet, .dta, .npy, .npz, .mtx, .mat or .bed."
        )
    if match.encoding == "cp1252":
        note(f"{path}: read as Windows-1252. If names look wrong, add --encoding.")
    return match.encoding
