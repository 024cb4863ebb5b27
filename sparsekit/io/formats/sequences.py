"""Tell numbers that head columns, such as years or wavelengths, from a row of data."""

import re
from collections.abc import Sequence
from itertools import pairwise


def _values(cells: Sequence[str]) -> list[float]:
    return [float(c.replace(",", ".")) for c in cells if re.fullmatch(r"-?\d+([.,]\d+)?", c)]


def is_ordered(numbers: Sequence[str]) -> bool:
    """Say whether plain numbers rise or fall throughout."""
    values = _values(numbers)
    steps = {(a < b) - (a > b) for a, b in pairwise(values)}
    return len(values) == len(numbers) and steps in ({1}, {-1})


def are_years(numbers: Sequence[str]) -> bool:
    """Say whether numbers are recent years in order."""
    are_plausible = all(re.fullmatch(r"(1[89]|20|21)\d\d(\.0)?", cell) for cell in numbers)
    return are_plausible and is_ordered(numbers)


def is_scale(numbers: Sequence[str]) -> bool:
    """Say whether numbers are in better order than data would be once in thousands of rows."""
    steps = {round(b - a, 9) for a, b in pairwise(_values(numbers))}
    return is_ordered(numbers) and len(numbers) >= (4 if len(steps) == 1 else 8)


def stands_out(numbers: Sequence[str], below: Sequence[str]) -> bool:
    """Say whether a row is far above the next ones, or alone in holding whole numbers."""
    if min(_values(numbers)) > 10 * max(map(abs, _values(below)), default=float("inf")):
        return True
    whole = all(map(str.isdigit, numbers)) and not any(cell.lstrip("-").isdigit() for cell in below)
    return whole and len(numbers) > 3
