"""Result rows as cells of text, for the terminal and for notebooks."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from sparsekit.core.text import html_table, plain_table
from sparsekit.experiments.plan.axes import AXES, Axis

Row: TypeAlias = dict[str, Any]


class TextTable(NamedTuple):
    """A table that is ready to be shown. Its first column holds names, and the others numbers."""

    caption: str
    headers: list[str]
    lines: list[list[str]]


class Summary:
    """Result rows that show as a table, in a terminal and in a notebook."""

    skips: list[str]

    def __iter__(self) -> Iterator[Row]:
        raise NotImplementedError

    @property
    def rows(self) -> list[Row]:
        """One dictionary per line of the table: what `--format json` prints."""
        return list(iter(self))

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, position: int) -> Row:
        return self.rows[position]

    @property
    def failures(self) -> list[str]:
        """A sentence for each way in which a solver gave no answer."""
        raise NotImplementedError

    def table(self) -> TextTable:
        """Return `rows` as text."""
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """Return `rows` as a DataFrame."""
        import pandas

        return pandas.DataFrame(self.rows)

    def __repr__(self) -> str:
        caption, headers, lines = self.table()
        return "\n".join([caption, *plain_table([headers, *lines]), *self.skips, *self.failures])

    def _repr_html_(self) -> str:
        caption, headers, lines = self.table()
        return html_table(caption, [headers, *lines], self.skips + self.failures)


def varying_axes(rows: Sequence[Row]) -> list[Axis]:
    """Return the axes that take more than one value."""
    return [axis for axis in AXES if len({row[axis.field] for row in rows}) > 1]


def describe_constants(row: Row, varying: Sequence[Axis]) -> str:
    """Return what a row shares with its neighbours: the scenario, and the axes that stay put."""
    constants = [
        f"{axis.symbol}={row[axis.field]:.10g}"
        for axis in AXES
        if axis not in varying and (axis.field, row[axis.field]) != ("n_snapshots", 1)
    ]
    hidden = [f"{row['hide'].replace(',', ' and ')} hidden"] if row["hide"] else []
    return ", ".join([f"{row['design']} design", f"{row['signal']} signal", *constants, *hidden])


def summary_table(rows: Sequence[Row]) -> TextTable:
    """Lay out the rows of one comparison, with a column for each of the axes that vary."""
    if not rows:
        return TextTable("No trial has finished.", [], [])
    axes = varying_axes(rows)
    columns: dict[str, list[str]] = {"solver": [row["solver"] for row in rows]}
    columns |= {axis.symbol: [f"{row[axis.field]:.10g}" for row in rows] for axis in axes}
    columns["trials"] = [str(row["trials"]) for row in rows]
    columns["exact"] = [_number(row["exact_rate"]) for row in rows]
    columns["95% CI"] = [f"{row['ci_low']:.2f}-{row['ci_high']:.2f}" for row in rows]
    if "baseline" in rows[0]:
        columns[f"vs {rows[0]['baseline']} (95% CI)"] = [_difference(row) for row in rows]
    shown = {"ceiling": "ceiling", "found": "support_found", "false": "false_discovery"}
    for header, field in (shown | {"error": "coef_error"}).items():
        columns[header] = [_number(row[field]) for row in rows]
    if any(row["failures"] for row in rows):
        columns["failed"] = [str(row["failures"]) for row in rows]
    columns["time"] = [_duration(row["seconds"]) for row in rows]
    caption = f"{describe_constants(rows[0], axes)}, seed {rows[0]['seed']}"
    return TextTable(caption, list(columns), [*map(list, zip(*columns.values(), strict=True))])


def threshold_table(rows: Sequence[Row]) -> TextTable:
    """Lay out the rows of `threshold`."""
    found = next(axis for axis in AXES if axis.option == rows[0]["find"])
    axes = [axis for axis in varying_axes(rows) if axis != found]

    def value(row: Row, column: str) -> str:
        beyond = f"<{row['searched_low']}" if found.field == "k" else f">{row['searched_high']}"
        return beyond if row[column] is None else str(row[column])

    goal = "largest k" if found.field == "k" else f"fewest {found.option}"
    headers = ["solver", *(axis.symbol for axis in axes), goal, "95% CI", "searched", "trials", ""]
    lines = [
        [
            row["solver"],
            *(f"{row[axis.field]:.10g}" for axis in axes),
            value(row, "threshold"),
            f"{value(row, 'ci_low')} to {value(row, 'ci_high')}",
            f"{row['searched_low']} to {row['searched_high']}",
            str(row["trials"]),
            "" if row["status"] == "found" else row["status"],
        ]
        for row in rows
    ]
    scenario = describe_constants(rows[0], [found, *axes])
    return TextTable(f"For {rows[0]['rate'] * 100:g}% exact recovery: {scenario}", headers, lines)


def _number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:.3f}" if value < 10 else f"{value:.3g}"


def _difference(row: Row) -> str:
    if row["difference"] is None:
        return "-"
    return "{difference:+.2f} ({difference_low:+.2f}, {difference_high:+.2f})".format(**row)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:,.2f} s"
