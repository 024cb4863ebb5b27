"""Put users' text and counts into sentences, and keep that text from acting on a terminal."""

from collections.abc import Sequence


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
