"""Find a table among the first rows of a file: its header, and where its data start."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.tables.cells import is_number, is_word, tidy
from sparsekit.core.text import listed
from sparsekit.io.formats.dialect import Dialect, Row, sampled, well_down
from sparsekit.io.formats.sequences import are_years, is_ordered, is_scale, stands_out


@dataclass(frozen=True)
class Layout:
    """Where a table stands among the rows of a file. Rows count from 0."""

    header: int | None
    start: int
    names: list[str] | None
    width: int


@dataclass(frozen=True)
class _Body:
    """What a row of data looks like."""

    width: int
    filled: list[bool]
    """Whether each column holds anything."""
    numeric: list[int]
    """Some of the columns that hold numbers."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> "_Body":
        width = Counter(map(len, rows)).most_common(1)[0][0]
        columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
        numeric = [
            j
            for j in sampled(list(range(width)))
            if sum(map(is_number, columns[j])) > sum(map(is_word, columns[j]))
        ]
        return cls(width, list(map(any, columns)), numeric)

    def above_numbers(self, row: Row) -> Row:
        """Return a row's cells in the numeric columns."""
        return [row[j] for j in self.numeric if j < len(row)]


def find_layout(rows: Sequence[Row], dialect: Dialect, source: str) -> Layout:
    """Return the header, which may follow a title and precede units, and the first row of data."""
    filled = [position for position, row in enumerate(rows) if any(row)]
    if not filled:
        raise InvalidProblem(f"{source} is empty.")
    body = _Body.of([rows[position] for position in well_down(filled)])
    wordy, start = _rows_of_words(rows, body, dialect)

    header = None
    if dialect.header:
        header = dialect.header - 1
        if header not in filled:
            raise InvalidProblem(f"{source} has nothing in row {dialect.header} (--header).")
    elif dialect.header is None and wordy:
        header = _header_among(wordy, rows, body, dialect, source)
    elif dialect.header is None and _is_header(rows, start, body, dialect, source):
        header, start = start, start + 1
    if wordy and dialect.phrases:
        start = wordy[0]
    elif header is not None and len(body.numeric) < 2:
        start = header + 1  # A word in the only numeric column is a fault, not a row of units.

    data = [row for row in rows[start:] if any(row)]
    if not data:
        raise InvalidProblem(f"{source} has no rows of data.")
    names = None if header is None else _names(rows[header], data)
    width, longest = body.width if names is None else len(names), max(map(len, rows[start:]))
    if header is not None and any(names[longest:] if names else ()):
        raise InvalidProblem(
            f"{source}, row {header + 1}: {width} names, but the data have {longest} columns. Put "
            "quotes around names that hold the delimiter, or add --header 0 if this is a title."
        )
    for position, row in enumerate(rows[start:], start):
        if any(row[width:]):
            raise InvalidProblem(too_many_cells(source, position + 1, len(row), width))
    return Layout(header, start, names, max(width, longest))


def too_many_cells(source: str, row: int, count: int, width: int) -> str:
    """Return the message for a row that is longer than the others."""
    return (
        f"{source}, row {row}: {count} cells, but the table has {width} columns. A cell that "
        "holds the delimiter needs quotes. --delimiter and --header settle the layout."
    )


def _rows_of_words(rows: Sequence[Row], body: _Body, dialect: Dialect) -> tuple[list[int], int]:
    """Pass over titles and remarks; return the rows that could be names, and the first of data."""
    wordy: list[int] = []
    first = dialect.header or 0
    for position, given in enumerate(rows[first:], first):
        row = _uncommented(given) if any(given) else given
        if not any(row) or (row != given and len(row) != body.width):
            continue
        cells = body.above_numbers(row)
        has_words, below_names = any(map(is_word, cells)), bool(wordy or first)
        if not body.numeric or (below_names and not has_words):
            return wordy, position
        if any(map(is_word, sampled(row))) and dialect.expects(row):
            wordy.append(position)
        elif _is_title(row, body) and not below_names:
            continue
        elif any(map(is_number, cells)) or not any(map(is_word, row)):
            return wordy, position
        else:
            wordy.append(position)
    return wordy, len(rows)


def _is_title(row: Row, body: _Body) -> bool:
    """Say whether words fill at most half of a row. The blank above row names counts as filled."""
    is_full = list(map(bool, row[1:])) == body.filled[1:]
    is_narrow = not is_full and 2 * sum(map(bool, row)) <= sum(body.filled)
    return is_narrow and any(map(is_word, sampled(row)))


def _uncommented(row: Row) -> Row:
    """Drop the "# " or "% " that NumPy and MATLAB users put before a header or a remark."""
    if row[0] in ("#", "%") and len(row) > 1:
        return row[1:]
    return [row[0][2:], *row[1:]] if row[0].startswith("# ") else row


def _header_among(
    wordy: list[int], rows: Sequence[Row], body: _Body, dialect: Dialect, source: str
) -> int:
    """Choose among rows of words: names are there for every column, and distinct."""
    if len(wordy) == 1:
        return wordy[0]
    named = [position for position in wordy if dialect.expects(rows[position])]
    last_block = [position for position in wordy if all(map(any, rows[position : wordy[-1]]))]
    merits = {}
    for position in named or last_block:
        row = _uncommented(rows[position])
        merits[position] = (not any(row[body.width :]), len(set(row) - {""}))
    best = [position for position, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise InvalidProblem(
            f"{source}: rows {listed([str(position + 1) for position in best])} could each hold "
            f"the column names. Choose one, as in --header {best[0] + 1}."
        )
    return best[0]


def _is_header(
    rows: Sequence[Row], position: int, body: _Body, dialect: Dialect, source: str
) -> bool:
    """Recognise names that look like data: pandas' 0, 1, 2, years, or wavelengths."""
    below = [row for row in rows[position + 1 :] if any(row)]
    if not body.numeric:  # Among words, a name is one that does not come again below.
        columns = zip(rows[position], *below, strict=False)
        return not below or not all(first in rest for first, *rest in columns)
    if not below:
        return False
    if any(n.isdecimal() and int(n) > body.width and n in rows[position] for n in dialect.expected):
        return True  # As in --target 2024, which cannot be a position.
    first, next_cells = rows[position], [c for row in below[:5] for c in body.above_numbers(row)]
    cells = body.above_numbers(first)
    numbers = [cell for cell in cells if is_number(cell)]
    counts = numbers[:10] == [str(j) for j in range(len(numbers))][:10]  # 0, 1, 2, ...
    all_whole = all(cell.lstrip("-").isdigit() for cell in next_cells)
    is_axis = len(numbers) > 2 and is_ordered(numbers)
    others = [[c for c in body.above_numbers(row) if is_number(c)] for row in below[:20]]
    if are_years(numbers) and 4 * sum(map(are_years, others)) < len(others):
        return True
    if any(map(is_word, cells)):
        return len(numbers) < len(cells) / 2 or counts or (is_axis and len(numbers) > 3)
    if not first[0] and all(row[0] for row in below):  # The blank corner above row names.
        return counts or is_axis
    if counts and len(numbers) == len(cells) and not all_whole:
        return True
    is_alone = is_scale(numbers) and not any(map(is_scale, others))
    if is_alone or (is_axis and stands_out(numbers, next_cells)):
        raise InvalidProblem(
            f"{source}, row {position + 1}: {listed(numbers, most=3)} could be names or data. "
            f"Add --header {position + 1} for names, or --header 0 for data."
        )
    return False


def _names(header: Row, data: Sequence[Row]) -> list[str]:
    if not (header[0] in ("#", "%") and len(header) == len(data[0])):
        header = _uncommented(header)
    names = [tidy(cell) for cell in header]
    firsts = [row[0] for row in data]
    one_short = all(len(row) == len(names) + 1 for row in data) and any(row[-1] for row in data)
    # R writes no name above its row names.
    return ["", *names] if one_short and len(set(firsts)) == len(firsts) else names
