"""How a result shows itself, as text and in a notebook."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sparsekit.core.text import html_table, plain_table, printable, shown

_MOST_ROWS = 20


class Overview(NamedTuple):
    """A title, a table, and lines below it."""

    title: str
    header: list[str]
    rows: Sequence[Sequence[Any]]
    lines: list[str]

    @property
    def cells(self) -> list[list[str]]:
        """The header and the first rows as text; nothing at all if there are no rows."""
        cells = [[shown(cell) for cell in row] for row in self.rows[:_MOST_ROWS]]
        if (more := len(self.rows) - _MOST_ROWS) > 0:
            cells.append(["...", f"{more:,} more", *[""] * (len(self.header) - 2)])
        return [self.header, *cells] if cells else []


class Shown:
    """An object whose `repr` is its overview."""

    def _overview(self) -> Overview:
        raise NotImplementedError

    def __repr__(self) -> str:
        view = self._overview()
        return printable("\n  ".join([view.title, *plain_table(view.cells), *view.lines]))

    def _repr_html_(self) -> str:
        view = self._overview()
        return html_table(view.title, view.cells, view.lines)
