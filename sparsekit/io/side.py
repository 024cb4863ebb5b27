"""What goes with X and y: weights, covariances, groups, coordinates and names."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.io.archives import Archive
from sparsekit.io.cells import key
from sparsekit.io.dialect import Dialect
from sparsekit.io.formula import evaluate
from sparsekit.io.sources import Source, as_texts, locate, matrix_of, open_source
from sparsekit.io.table import Table, match_columns


class Lookup:
    """Finds an array by the name of a file, or of a variable or column in the files of X and y.

    Attributes:
        taken: The columns of the first source that were used, and so are not features.
    """

    def __init__(self, sources: Sequence[Source], dialect: Dialect) -> None:
        self.sources = sources
        self.dialect = replace(dialect, header=None, expected=())
        self.taken: set[int] = set()

    def array(self, spec: str, role: str) -> Array:
        """Return the numbers that `spec` names. `role` is their name in a file of several."""
        if locate(spec) is None:
            return self.named(spec)
        source, selector = open_source(spec, self.dialect)
        if isinstance(source, Archive):
            return source.read(selector or source.choose(role))
        return matrix_of(source, selector)[0]

    def has(self, spec: str) -> bool:
        """Say whether `spec` is a name, as opposed to a formula."""
        is_path = re.fullmatch(r"[^()^*+]*\.[A-Za-z]\w{1,3}(:.*)?", spec) is not None
        return is_path or locate(spec) is not None or self._holder(spec) is not None

    def named(self, name: str) -> Array:
        """Return a variable or column of the files that are already open."""
        source = self._holder(name) or self.sources[0]
        if self._holder(name) is None and re.search(r"\.\w+(:|$)", name):
            raise InvalidProblem(f"There is no file, variable or column called {name!r}.")
        if isinstance(source, Archive):
            return source.read(name.removeprefix(":"))
        columns = source.find([name.removeprefix(":")])
        if source is self.sources[0]:
            self.taken.update(columns)
        return source.numbers(columns)

    def _holder(self, spec: str) -> Source | None:
        name = spec.removeprefix(":")
        for source in self.sources:
            if isinstance(source, Archive) and source.find(name):
                return source
            if isinstance(source, Table) and key(name) in map(key, source.names):
                return source
        return None

    def per_row(self, formula: str, y: Array, kept: Array) -> Array:
        """Work out a formula for the rows in the mask `kept`, which `y` already is cut to."""

        def value(name: str) -> Array:
            return y if name == "y" else as_rows(self.named(name), kept)

        return evaluate(formula, value)

    def labels(self, spec: str, role: str, count: int) -> list[str]:
        """Return texts from an array, or from a file's row or last column. `count` are expected."""
        if locate(spec) is None:
            return as_texts(self.named(spec))
        # A list of words looks the same with and without a header, but its length tells.
        source, selector = open_source(spec, replace(self.dialect, header=0, phrases=True))
        if isinstance(source, Archive):
            return as_texts(source.read(selector or source.choose(role)))
        cells = source.frame.dropna(axis=1, how="all")
        if selector:
            cells = cells.iloc[1:, match_columns(as_texts(cells.iloc[0].values), [selector], spec)]
        entries = cells.iloc[-1] if len(cells) <= 2 < cells.shape[1] else cells.iloc[:, -1]
        if entries.hasnans:
            raise InvalidProblem(f"{spec} has a gap: every column needs an entry in {role}.")
        return as_texts(entries.to_numpy()[int(len(entries) == count + 1) :])


def as_rows(values: Array, kept: Array) -> Array:
    """Return a vector as one column, and leave out the rows that `kept` does not mark."""
    if values.size == max(values.shape, default=0):
        values = values.reshape(-1, 1)
    return values[kept] if values.ndim and len(values) == len(kept) else values


def inline_groups(
    lists: Sequence[str], names: Sequence[str], origins: Sequence[str], source: str
) -> Array:
    """Return a label per column from lists of names. A factor's name means all its indicators."""
    offered = list(dict.fromkeys([*names, *origins]))
    labels: dict[int, str] = {}
    for text in lists:
        members = {offered[j] for j in match_columns(offered, [text], source)}
        for column, own in enumerate(zip(names, origins, strict=True)):
            if members.intersection(own) and labels.setdefault(column, text) != text:
                raise InvalidProblem(f"{own[0]} is in two groups, and groups cannot overlap.")
    return np.array([labels.get(column, name) for column, name in enumerate(names)])


def per_column(values: Array, origins: Sequence[int]) -> Array:
    """Give each indicator its factor's entry, when there is one entry per column of the table."""
    distinct, places = np.unique(origins, return_inverse=True)
    return values[places] if len(values) == len(distinct) else values
