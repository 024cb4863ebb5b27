"""Put users' text and counts into sentences, and keep that text from acting on a terminal."""

from collections.abc import Sequence
from html import escape


def printable(text: str) -> str:
    """Return `text` with control characters, apart from line ends, shown as escapes."""
    if text.isprintable():
        return text
    return "".join(
        char if char.isprintable() or char == "\n" else char.encode("unicode_escape").decode()
        for char in text
    )


def listed(items: Sequence[str], most: int = 10) -> str:
    """Return "a, b, c and 7 more"."""
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "2 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def shown(value: object) -> str:
    """Return a cell of a table for people: numbers get seven digits."""
    if isinstance(value, complex):
        return f"{value:.4g}"
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def plain_table(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return the lines of a table whose columns are aligned on the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)).rstrip() for row in rows]


def html_table(title: str, rows: Sequence[Sequence[str]], lines: Sequence[str]) -> str:
    """Return a title, a table with its header in the first row, and lines below, for notebooks."""

    def tagged(tag: str, texts: Sequence[str]) -> str:
        return "".join(f"<{tag}>{escape(printable(text))}</{tag}>" for text in texts)

    body = "".join(f"<tr>{tagged('td' if j else 'th', row)}</tr>" for j, row in enumerate(rows))
    # The classes keep MathJax from reading a name with dollar signs as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{tagged("b", [title])}'
        f"<table>{body}</table>{tagged('div', lines)}</div>"
    )


def column_name(feature_names: Sequence[str] | None, column: int) -> str:
    """Return the user's name for a column, or x0, x1, ... when there are no names."""
    return f"x{column}" if feature_names is None else feature_names[column]
