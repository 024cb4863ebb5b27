"""What the text of a cell stands for: a number in either decimal convention, a gap, or a word."""

import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?"}
)

_DECISIVE = 50  # A lead of this many cells settles the decimal mark.
_TRUTH = {"true": 1.0, "false": 0.0}
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_WITH_UNIT = re.compile(
    r"[-+(]?[$€£¥<>≤≥] ?[-+]?[\d.,]+\)?|[-+]?[\d.,]+( ?[%$€£¥°]\w?| [^\d\s]{1,5})"
)
_PLAIN = re.compile(r"-?\d+([.,]\d+)?")  # Most cells, and much quicker to recognise.
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)"
    size = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:(?:[eE][-+]?|[dD][-+])\d+)?"
    return re.compile(
        rf"(?P<real>[-+]?(?:{size}|(?i:inf|infinity)))"
        rf"|\((?P<owed>{size})\)"
        rf"|(?P<complex>\(?[-+]?{size}[-+]{size}[ij]\)?|[-+]?{size}j)"
    )


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_TO_PYTHON = {".": str.maketrans("dD", "ee", ", '"), ",": str.maketrans(",dD", ".ee", ". '")}


def tidy(text: str) -> str:
    """Return a name or label without its padding, and with composed accents."""
    return unicodedata.normalize("NFC", text).strip().strip("\0")


def key(name: str) -> str:
    """Return what is left of a name when letter case and spacing do not count."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name)).casefold()


def to_number(cell: str, decimal: str) -> float | complex | None:
    """Return the number in a cell, or None if it holds something else."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    text = cell.strip()
    match = _NUMBER[decimal].fullmatch(text)
    if match is None:
        return _TRUTH.get(text.lower())
    if match["complex"]:
        return complex(text.strip("()").translate(_TO_PYTHON[decimal]).replace("i", "j"))
    size = float((match["real"] or match["owed"]).translate(_TO_PYTHON[decimal]))
    return size if match["real"] else -size


def is_number(cell: str) -> bool:
    """Say whether a cell is a number in either convention."""
    return bool(_PLAIN.fullmatch(cell)) or any(to_number(cell, mark) is not None for mark in ".,")


def is_word(cell: str) -> bool:
    """Say whether a cell holds something other than a number."""
    return cell not in MISSING and not is_number(cell)


def is_quantity(cell: str) -> bool:
    """Say whether a cell is a number, perhaps with a unit or a bound: 12%, $5, 3 kg, <0.1."""
    return is_number(cell) or _WITH_UNIT.fullmatch(unicodedata.normalize("NFKC", cell)) is not None


def decimal_evidence(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """Return the decimal mark that most cells require, and a cell that reads either way (1,234)."""
    lead, doubtful = 0, None
    for cell in cells:
        if _EITHER_WAY.fullmatch(cell):
            doubtful = cell if doubtful is None or "." in doubtful else doubtful
        elif "." in cell or "," in cell:
            lead += (to_number(cell, ".") is not None) - (to_number(cell, ",") is not None)
            if abs(lead) >= _DECISIVE:
                break
    return (None if not lead else "." if lead > 0 else ","), doubtful
