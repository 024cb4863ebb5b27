"""Results go to stdout and notes to stderr. Neither ever reads users' text as markup."""

import sys
from collections.abc import Iterable, Sequence
from enum import StrEnum

from rich import box
from rich.console import Console
from rich.table import Table

from sparsekit.core.text import printable

_UNLIMITED = 10_000


class Format(StrEnum):
    """The values of `--format`."""

    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def stdout() -> Console:
    """Return the console for results. Piped output is plain, and never cut to a width."""
    width = None if sys.stdout.isatty() else _UNLIMITED
    return Console(markup=False, emoji=False, highlight=False, width=width)


stderr = Console(stderr=True, markup=False, emoji=False, highlight=False)
"""Shared, so that notes appear above a live display and not across it."""


def note(message: str) -> None:
    """Tell the user something that is not the result."""
    stderr.print(printable(message), soft_wrap=True)


def table(
    headers: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1
) -> Table:
    """Return a table whose first `text_columns` are aligned left, and the others right."""
    terminal = sys.stdout.isatty()
    built = Table(box=box.SIMPLE_HEAD if terminal else None, pad_edge=False, show_edge=False)
    for position, header in enumerate(headers):
        side = "left" if position < text_columns else "right"
        built.add_column(printable(header), justify=side, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        built.add_row(*(printable(str(cell)) for cell in row))
    return built
