"""Pair the rows of two files by their labels."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.tables.cells import key, spelling
from sparsekit.core.text import counted
from sparsekit.io.tables.rows import Rows

_PUNCTUATION = re.compile(r"[-.]")  # R writes s-1 as s.1.


@dataclass(frozen=True)
class _Labels:
    name: str
    texts: list[str]
    keys: list[str]

    @classmethod
    def of(cls, name: str, values: Array) -> Self:
        texts = list(map(spelling, values.tolist()))
        keys = [_PUNCTUATION.sub(".", key(text)) for text in texts]
        return cls(name, texts, keys if len(set(keys)) == len(set(texts)) else texts)

    @property
    def only_count(self) -> bool:
        """Whether they are 0, 1, 2 or 1, 2, 3, as a program writes when there are no labels."""
        return all(text == str(j) for j, text in enumerate(self.texts, self.texts[0] == "1"))


def partners(ours: Rows, theirs: Rows) -> Array | None:
    """Return the row of `theirs` with each of our labels, or -1. None pairs them by position."""
    if not ours.labels or not theirs.labels:
        return None
    a, b, shared = _best_match(ours, theirs)
    if a.keys == b.keys:
        return None
    fewer = min(len(set(a.keys)), len(set(b.keys)))
    if a.only_count or b.only_count:
        unrelated = a.name != b.name or not (a.texts[0] + b.texts[0]).isdecimal()
        both_count = a.only_count and b.only_count
        if (unrelated and not shared) or (both_count and len(ours) != len(theirs)):
            return None
        can_join = shared == fewer  # Otherwise one count may only start later than the other.
    else:
        can_join = 2 * shared > fewer
    places = {label: row for row, label in enumerate(b.keys)}
    if not can_join or len(places) < len(b.keys):
        row = next((j for j, (p, q) in enumerate(zip(a.keys, b.keys, strict=False)) if p != q), 0)
        cause = "some labels are repeated" if can_join else f"they share {counted(shared, 'label')}"
        raise InvalidProblem(
            f"The rows cannot be paired by label: {ours.source} has {a.texts[row]!r} where "
            f"{theirs.source} has {b.texts[row]!r}, and {cause}. Make the labels agree, or add "
            "--by-position if the rows are in the same order."
        )
    spare = len(places) - shared
    unused = f" It has {counted(spare, 'row')} that {ours.source} lacks." if spare else ""
    note(f"{theirs.source}: its rows were paired by label with those of {ours.source}.{unused}")
    return np.array([places.get(label, -1) for label in a.keys])


def _best_match(ours: Rows, theirs: Rows) -> tuple[_Labels, _Labels, int]:
    """Return the two columns that share the most labels, and how many. Mere counts come last."""
    mine, others = ([_Labels.of(*each) for each in r.labels.items()] for r in (ours, theirs))
    pairs = [(a, b, len(set(a.keys) & set(b.keys))) for a in mine for b in others]

    def merit(pair: tuple[_Labels, _Labels, int]) -> tuple[bool, bool, int]:
        a, b, shared = pair
        return shared > 0, not (a.only_count and b.only_count), shared

    return max(pairs, key=merit)
