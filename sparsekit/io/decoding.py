"""Any text file as a file of UTF-8, which is what pandas parses with several threads."""

import gzip
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import charset_normalizer

from sparsekit.core.errors import InvalidProblem
from sparsekit.io import limits, note

# The first that fits is used. A table has too few words to judge by: ranked by its text, Spanish
# comes out as Polish, and UTF-8 as Windows-1252.
_ENCODINGS = ["utf_32", "utf_16", "utf_8", "cp1252"]
_BLOCK = 2**16


@contextmanager
def as_utf8(path: Path, encoding: str | None) -> Iterator[Path]:
    """Yield `path` itself, or a temporary copy that is unzipped and recoded. It may be a pipe."""
    limits.check_table_bytes(path, path.stat().st_size)
    with tempfile.TemporaryDirectory() as folder:
        plain, gzipped = path, path.suffix.lower() == ".gz"
        if gzipped or not path.is_file():
            plain = Path(folder, "plain")
            with gzip.open(path) if gzipped else path.open("rb") as given, plain.open("wb") as copy:
                while block := given.read(_BLOCK):
                    copy.write(block)
                    limits.check_table_bytes(path, copy.tell())
        with plain.open("rb") as stream:
            start = stream.read(_BLOCK)
            old_mac = b"\r" in start[:-1].replace(b"\r\n", b"")  # pandas miscounts such lines.
            stream.seek(0)
            encoding = encoding or _encoding(stream, path)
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
                f"{path} is not {encoding} text throughout. Name its encoding with --encoding."
            ) from error


def _encoding(stream: IO[bytes], path: Path) -> str:
    """Return the encoding of the first lines that are not ASCII."""
    blocks = iter(lambda: stream.read(_BLOCK), b"")
    sample = next((block for block in blocks if not block.isascii()), b"") + stream.readline()
    sample += bytes(-len(sample) % 4)  # A UTF-16 or UTF-32 line end is longer than one byte.
    fitting = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=math.inf)
    if not fitting:
        raise InvalidProblem(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. If it is text, name its "
            "encoding, as in --encoding cp932. Other files must end in .xlsx, .xls, .ods, .npy, "
            ".npz, .mtx or .mat."
        )
    encoding = min((each.encoding for each in fitting), key=_ENCODINGS.index)
    if encoding == "cp1252":
        note(f"{path}: read as Windows-1252. If names look wrong, add --encoding.")
    return encoding
