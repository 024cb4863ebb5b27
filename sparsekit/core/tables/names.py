"""Find the columns that a user's words stand for."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from sparsekit.core.errors import InvalidProblem, did_you_mean
from sparsekit.core.notices import Faults
from sparsekit.core.tables.cells import key
from sparsekit.core.text import listed


def match_columns(names: Sequence[str], wanted: Sequence[str], source: str) -> list[int]:
    """Return the columns meant by names, lists "a,b", patterns "gene*" and 0-based positions."""
    found, faults = [], Faults()
    for text in wanted:
        with faults.noted():
            found += _match(names, text, source)
    faults.raise_any()
    return list(dict.fromkeys(found))


def _match(names: Sequence[str], text: str, source: str) -> list[int]:
    wanted = key(text)
    same = [j for j, name in enumerate(names) if name == text]
    same = same or [j for j, name in enumerate(names) if key(name) == wanted]
    if len(same) > 1:
        raise InvalidProblem(
            f"{source} has {len(same)} columns called {text!r}. Give the 0-based position of the "
            f"one you mean: {listed([str(j) for j in same])}."
        )
    if same:
        return same
    if "," in text:
        return match_columns(names, [part for part in text.split(",") if part.strip()], source)
    if wanted.removeprefix("-").isdecimal() and -len(names) <= int(wanted) < len(names):
        return [int(wanted) % len(names)]
    pattern = wanted.replace("[", "[[]")
    if alike := [j for j, name in enumerate(names) if fnmatchcase(key(name), pattern)]:
        return alike
    raise InvalidProblem(
        f"{source} has no column called {text!r}.{did_you_mean(text, names)} "
        f"Its columns: {listed(names, most=30)}."
    )
