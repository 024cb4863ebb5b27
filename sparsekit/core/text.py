"""Keep users' text from acting on a terminal."""


def printable(text: str) -> str:
    """Return `text` with control characters, apart from line ends, shown as escapes."""
    return "".join(
        char if char.isprintable() or char == "\n" else char.encode("unicode_escape").decode()
        for char in text
    )
