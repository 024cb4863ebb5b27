"""Which row is which: its place and label in the user's file, and its partner in another file."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.tables.cells import key, spelling
from sparsekit.core.tables.columns import label_columns
from sparsekit.core.tables.table import Table
from sparsekit.core.text import counted

_PUNCTUATION = re.compile(r"[-.]")  # R writes s-1 as s.1.


@dataclass(frozen=True)
class Rows:
    """Where each row of X stands in its file."""

    source: str
    numbers: Array
    """Counted from 1 in a table, as a spreadsheet does, and from 0 in an array."""
    labels: Mapping[str, Array] = field(default_factory=dict)
    """The columns that label the rows, by name."""
    place: str = "row {}"
    """How a number is put into words."""

    @classmethod
    def of_table(cls, table: Table, also: Sequence[str] = ()) -> Self:
        """Return a table's rows. Columns with the names in `also` count as labels too."""
        columns = label_columns(table, range(len(table.names)))
        if wanted := set(map(key, also)):
            named = set(range(len(table.names))) - table.unnamed - set(columns)
            columns += [j for j in sorted(named) if key(table.names[j]) in wanted]
        labels = {table.names[j]: table.frame[j].to_numpy() for j in columns}
        return cls(table.source, table.frame.index.to_numpy(), labels)

    @classmethod
    def of_columns(cls, table: Table, columns: Sequence[int]) -> Self:
        """Return the rows of a table that is read sideways."""
        names = {"header": np.array([table.names[j] for j in columns], object)}
        return cls(table.source, np.add(columns, 1), names if table.has_header else {}, "column {}")

    @classmethod
    def of_array(cls, source: str, count: int) -> Self:
        """Return the rows of an array."""
        return cls(source, np.arange(count), place="row {} (0-based)")

    def __len__(self) -> int:
        return len(self.numbers)

    def take(self, kept: Array) -> Self:
        """Return the rows that a mask marks."""
        labels = {name: values[kept] for name, values in self.labels.items()}
        return replace(self, numbers=self.numbers[kept], labels=labels)

    def label(self, row: int) -> str | None:
        """Return a row's label, if the file has any. Words are preferred to numbers."""
        cells = [values[row] for values in self.labels.values()]
        cells.sort(key=lambda cell: not isinstance(cell, str))
        return next((spelling(cell) for cell in cells if cell == cell), None)

    def describe(self, row: int) -> str:
        """Return words by which the user finds a row of X: "row 3 (Alan Ashby)"."""
        label = self.label(row)
        if label and label.isdecimal():  # It could be taken for the row's number.
            name = next(n for n, values in self.labels.items() if spelling(values[row]) == label)
            label = f"{name} {label}"
        return self.place.format(self.numbers[row]) + (f" ({label})" if label else "")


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
    mine, others = ([_Labels.of(*each) for each in r.labels.items()] for r in (ours, theirs))
    pairs = [(a, b, len(set(a.keys) & set(b.keys))) for a in mine for b in others]
    a, b, shared = max(
        pairs, key=lambda p: (bool(p[2]), not (p[0].only_count and p[1].only_count), p[2])
    )
    if a.keys == b.keys:
        return None
    fewer = min(len(set(a.keys)), len(set(b.keys)))
    if a.only_count or b.only_count:
        unrelated = a.name != b.name or not (a.texts[0] + b.texts[0]).isdecimal()
        if (not shared and unrelated) or (
            a.only_count and b.only_count and len(ours) != len(theirs)
        ):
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
