"""What the text of a cell stands for: a number in either decimal convention, a gap, or a word."""

import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset(
    {"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NAN", "NULL", "null", "?", "."}
)

_DECISIVE = 50  # A lead of this many cells settles the decimal mark.
_TRUTH = {"true": 1.0, "false": 0.0}
_TYPOGRAPHY = str.maketrans("−–’", "--'")
_WITH_UNIT = re.compile(
    r"(?P<sign>[-+]?)(?P<before>[^\d.,+-]{1,8}?\.?)??(?P<space> ?)"
    r"(?P<number>[-+]?(?:\d+(?:[., ']\d+)*|[.,]\d+)(?:[eE][-+]?\d+)?) ?"
    r"(?P<after>[^\d\s.,_:+/()-](?:\D|(?<=[a-z^-])\d(?!\d)){0,20})?"  # kg, m2, m s-1, % of GDP
)
_CURRENCY_CODE = re.compile(
    "USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|BRL|MXN|ARS|CLP|COP|SEK|NOK|DKK|PLN|CZK|HUF|RON|"
    "RUB|UAH|TRY|ZAR|NGN|KES|EGP|AED|SAR|ILS|KRW|HKD|SGD|TWD|THB|IDR|MYR|PHP|VND|PKR|BDT|"
    r"(Rs|Rp|RM|kr|Kr|Fr|zł)\.?"
)
_PLAIN = re.compile(r"-?\d+([.,]\d+)?")  # Most cells, and much quicker to recognise.
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")


def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+)"
    size = rf"(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:(?:[eE][-+]?|[dD][-+])\d+)?"
    return re.compile(
        rf"(?P<real>[-+]?(?:{size}|(?i:inf|infinity)))"
        rf"|\((?P<owed>{size})\)|(?P<debit>{size})-"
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
    size = float((match["real"] or match["owed"] or match["debit"]).translate(_TO_PYTHON[decimal]))
    return size if match["real"] else -size


def is_number(cell: str) -> bool:
    """Say whether a cell is a number in either convention."""
    return bool(_PLAIN.fullmatch(cell)) or any(to_number(cell, mark) is not None for mark in ".,")


def is_word(cell: str) -> bool:
    """Say whether a cell holds something other than a number."""
    return cell not in MISSING and not is_number(cell)


def split_unit(cell: str) -> tuple[str, str]:
    """Return the number and the unit of a cell such as 12%, $5 or 3 m². Any other has no unit.

    A word before a whole number makes a label, as in "sample 7", unless it is a currency.
    """
    text = unicodedata.normalize("NFKC", cell).translate(_TYPOGRAPHY)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    match = _WITH_UNIT.fullmatch(text)
    if match is None or is_number(cell) or not is_number(match["sign"] + match["number"]):
        return cell, ""
    before, after = (match["before"] or "").strip(), match["after"] or ""
    is_money = _CURRENCY_CODE.fullmatch(before) or "Sc" in map(unicodedata.category, before)
    is_reading = before.isalpha() and match["space"] and not match["number"].isdecimal()  # pH 7.2
    if before and not is_money and not is_reading:
        return cell, ""
    singular = after.removesuffix("s") if len(after) > 3 else after
    return match["sign"] + match["number"], f"{before} {singular}".strip()


def spelling(value: object) -> str:
    """Return a name, label or level as text, whatever type it was read as."""
    if isinstance(value, float):
        return repr(float(value)).removesuffix(".0")
    return tidy(value.decode(errors="replace") if isinstance(value, bytes) else str(value))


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
