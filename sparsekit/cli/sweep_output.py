"""Print the results of sweeps on stdout."""

import sys
from collections.abc import Iterator, Sequence

from rich.cells import cell_len
from rich.console import Group, RenderableType

from sparsekit.cli.console import note, stdout, table
from sparsekit.cli.sweep_options import Format
from sparsekit.core.errors import InvalidOption
from sparsekit.core.text import printable
from sparsekit.experiments.summary.markup import TextTable
from sparsekit.experiments.summary.tables import Summary
from sparsekit.experiments.summary.totals import Totals
from sparsekit.io.output import to_csv, to_json

_FOR_PAPERS = (Format.LATEX, Format.MARKDOWN)


def check_format(output_format: Format, baseline: str | None) -> None:
    """Refuse a baseline that the table would have no place for."""
    if baseline is not None and output_format in _FOR_PAPERS:
        raise InvalidOption(
            f"--format {output_format} has no column for --baseline. Leave one out."
        )


def rendered(text: TextTable) -> RenderableType:
    """Return a table under its caption, packed tightly enough for 80 columns."""
    body = table(text.headers, text.lines)
    body.collapse_padding = sys.stdout.isatty()
    body.padding = (0, 0) if sys.stdout.isatty() else (0, 1)
    return Group(printable(text.caption), body)


def blocks(text: TextTable, width: int) -> Iterator[TextTable]:
    """Split a table that is too wide into several, so that no number is broken across lines."""
    rows, keys = [text.headers, *text.lines], list(range(text.n_keys))
    widths = [1 + max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    groups: list[list[int]] = [[]]
    for column in range(text.n_keys, len(widths)):
        if groups[-1] and sum(widths[j] for j in (*keys, *groups[-1], column)) > width + 1:
            groups.append([])
        groups[-1].append(column)
    for position, group in enumerate(groups):
        headers, *lines = ([row[j] for j in keys + group if j < len(row)] for row in rows)
        yield TextTable("" if position else text.caption, headers, lines)


def show(results: Sequence[Summary], output_format: Format) -> None:
    """Print a table for each result, or all rows as one JSON list or CSV file, and any failures."""
    if output_format in (Format.JSON, Format.CSV):
        rows = [row for result in results for row in result]
        keys = list(dict.fromkeys(key for row in rows for key in row))
        if output_format is Format.JSON:
            print(to_json(rows))
        elif rows:
            sys.stdout.write(to_csv(keys, (map(row.get, keys) for row in rows)))
    elif output_format in _FOR_PAPERS:
        as_latex = output_format is Format.LATEX
        print("\n\n".join(each.to_latex() if as_latex else each.to_markdown() for each in results))
    else:
        for position, result in enumerate(results):
            if position:
                print()
            stdout().print(*map(rendered, blocks(result.table(), stdout().width)))
    for result in results:
        for failure in result.failures:
            note(failure)


def show_sweeps(results: Sequence[Totals], output_format: Format, baseline: str | None) -> None:
    """Print comparisons. A stat that no solver reported is an error only once the rest is shown."""
    for result in results:
        result.baseline = baseline
    try:
        for result in results:
            result.check_reported(result.shown)
    except InvalidOption:
        show(results, Format.TABLE if output_format in _FOR_PAPERS else output_format)
        raise
    show(results, output_format)
