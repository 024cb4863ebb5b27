"""Tables as LaTeX and as Markdown. Names stay text in both."""

import re
import unicodedata
from collections.abc import Callable
from typing import NamedTuple

from sparsekit.core.text import printable


class TextTable(NamedTuple):
    """A table that is ready to be shown. Its first column holds names, and the others numbers."""

    caption: str
    headers: list[str]
    lines: list[list[str]]
    best: frozenset[tuple[int, int]] = frozenset()
    """The line and column of each entry to set in bold."""
    n_keys: int = 1
    """How many columns, from the left, say what a line is about."""


_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # After the end of a row, these two would be read as its argument.
    "*": "{*}",
    "ℓ": r"$\ell$",
}
_GREEK = re.compile(r"GREEK (SMALL|CAPITAL) LETTER (\w+)")
_GREEK_CAPITALS = "ΓΔΘΛΞΠΣΥΦΨΩ"  # The others look Latin, and have no command.


def latex(table: TextTable) -> str:
    """Return a tabular that needs no package, under its caption as a comment."""
    header, *lines = (f"{' & '.join(row)} \\\\" for row in _cells(table, _in_latex, r"\textbf{%s}"))
    opening = f"\\begin{{tabular}}{{l{'r' * (len(table.headers) - 1)}}}"
    rule, caption = r"\hline", f"% {_one_line(table.caption)}"
    return "\n".join([caption, opening, rule, header, rule, *lines, rule, r"\end{tabular}"])


def markdown(table: TextTable) -> str:
    """Return a pipe table under its caption."""
    header, *lines = _cells(table, _in_markdown, "**%s**")
    rows = [header, ["---", *["---:"] * (len(header) - 1)], *lines]
    caption = _in_markdown(_one_line(table.caption))
    return "\n".join([caption, "", *(f"| {' | '.join(row)} |" for row in rows)])


def _cells(table: TextTable, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
    rows = [[escaped(_one_line(text)) for text in row] for row in (table.headers, *table.lines)]
    for line, column in table.best:
        rows[line + 1][column] = bold % rows[line + 1][column]
    return rows


def _one_line(text: str) -> str:
    return printable(text).replace("\n", " ")


def _in_latex(text: str) -> str:
    return re.sub(r"^-(?=\d)", "$-$", "".join(map(_latex_character, text)))


def _latex_character(char: str) -> str:
    if char in _LATEX or (ord(char) <= 0xFF and char not in "«»ÐÞðþ"):
        return _LATEX.get(char, char)
    greek = _GREEK.fullmatch(unicodedata.name(char, ""))
    if greek and (char in _GREEK_CAPITALS or ("α" <= char <= "ω" and char != "ο")):
        name = greek[2].lower().replace("lamda", "lambda")
        return f"$\\{name if greek[1] == 'SMALL' else name.capitalize()}$"
    return f"U+{ord(char):04X}"  # pdfLaTeX stops at a character that it has no font for.


def _in_markdown(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", text)
