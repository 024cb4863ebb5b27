"""Result rows as cells of text: a line for each solver and cell, or the solvers across."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from sparsekit.core.text import counted, html_table, plain_table
from sparsekit.experiments.plan.axes import SNAPSHOTS, SNR, Axis
from sparsekit.experiments.plan.metrics import (
    ERROR,
    ERROR_DB,
    EXACT_RATE,
    FALSE,
    FOUND,
    TIME,
    Measure,
)
from sparsekit.experiments.store.header import installed
from sparsekit.experiments.summary.markup import TextTable, latex, markdown
from sparsekit.registry import DISTRIBUTION

Row: TypeAlias = dict[str, Any]

NO_TRIALS = TextTable("No trial has finished.", [], [])


class Sheet(NamedTuple):
    """Rows, the axes that set their cells, and the measure to show of them."""

    rows: list[Row]
    axes: list[Axis]
    measure: Measure = EXACT_RATE

    @property
    def title(self) -> str:
        """What the measure is. An error says whose coefficients it is of."""
        refits = {row["refit"] for row in self.rows}
        if self.measure not in (ERROR, ERROR_DB) or len(refits) != 1:
            return self.measure.title
        return f"{self.measure.title}, {'after a' if refits.pop() else 'with no'} refit"


class Summary:
    """Result rows that show as a table, in a terminal, a notebook or a paper."""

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

    def paper_tables(self, metric: str | None = None) -> list[TextTable]:
        """Return a table for each metric shown, or for the one named, with the best marked."""
        raise NotImplementedError

    def to_latex(self, metric: str | None = None) -> str:
        """Return what `--format latex` prints."""
        return "\n\n".join(latex(each) for each in self.paper_tables(metric) if each.lines)

    def to_markdown(self, metric: str | None = None) -> str:
        """Return what `--format markdown` prints."""
        return "\n\n".join(markdown(each) for each in self.paper_tables(metric) if each.lines)

    def to_pandas(self) -> Any:
        """Return `rows` as a DataFrame."""
        import pandas

        return pandas.DataFrame(self.rows)

    def __repr__(self) -> str:
        caption, headers, lines, *_ = self.table()
        return "\n".join([caption, *plain_table([headers, *lines]), *self.skips, *self.failures])

    def _repr_html_(self) -> str:
        caption, headers, lines, *_ = self.table()
        return html_table(caption, [headers, *lines], self.skips + self.failures)


def varying(rows: Sequence[Row], axes: Sequence[Axis]) -> list[Axis]:
    """Return the axes that take more than one value."""
    return [axis for axis in axes if len({row.get(axis.field) for row in rows}) > 1]


def facts(row: Row, axes: Sequence[Axis], apart_from: Sequence[Axis] = ()) -> list[str]:
    """Return what describes a row's problems: the scenario, and the value of each other axis."""
    told = [f"{row['design']} design", f"{row['signal']} signal"]
    if row["noise_kind"] != "gaussian":
        told.append(f"{row['noise_kind']} noise")
    for axis in axes:
        value = row.get(axis.field)
        if axis not in apart_from and value is not None and (axis, value) != (SNAPSHOTS, 1):
            told.append(f"{axis.symbol}={value:.10g}{' dB' if axis == SNR else ''}")
    if row["hide"]:
        told.append(f"{row['hide'].replace(',', ' and ')} hidden")
    if row["version"] != installed(DISTRIBUTION):
        told.append(f"sparsekit {row['version']}")
    return told


def axis_header(axis: Axis) -> str:
    """Return the heading of an axis's column."""
    return axis.title if axis == SNR else axis.symbol


def summary_table(
    rows: Sequence[Row], axes: Sequence[Axis], measures: Sequence[Measure] = ()
) -> TextTable:
    """Lay out the rows of one comparison: the usual columns, and those of further measures."""
    if not rows:
        return NO_TRIALS
    swept = varying(rows, axes)
    columns: dict[str, list[str]] = {"solver": [row["solver"] for row in rows]}
    columns |= {axis_header(a): [f"{row[a.field]:.10g}" for row in rows] for a in swept}
    columns["trials"] = [str(row["trials"]) for row in rows]
    columns[EXACT_RATE.name] = [as_text(EXACT_RATE, row) for row in rows]
    columns["95% CI"] = [f"{row['ci_low']:.2f}-{row['ci_high']:.2f}" for row in rows]
    if "baseline" in rows[0]:
        columns[f"vs {rows[0]['baseline']} (95% CI)"] = [_difference(row) for row in rows]
    columns["ceiling"] = [as_text(EXACT_RATE._replace(key="ceiling"), row) for row in rows]
    for measure in (FOUND, FALSE, ERROR, *measures, TIME):
        columns[measure.name] = [as_text(measure, row) for row in rows]
    if any(row["failures"] for row in rows):
        columns["failed"] = [str(row["failures"]) for row in rows]
    whose = "a refit on the support" if rows[0]["refit"] else "the solver's own coefficients"
    caption = f"{', '.join(facts(rows[0], axes, swept))}, seed {rows[0]['seed']}; error of {whose}"
    lines = [*map(list, zip(*columns.values(), strict=True))]
    return TextTable(caption, list(columns), lines, n_keys=1 + len(swept))


def solvers_across(sheet: Sheet, text: Callable[[Row], str] | None = None) -> TextTable:
    """Lay out one measure with a column for each solver and a line for each cell."""
    rows, axes, measure = sheet
    if not rows:
        return NO_TRIALS
    swept = varying(rows, axes) or axes[:1]
    solvers = list(dict.fromkeys(row["solver"] for row in rows))
    cells: dict[tuple[float, ...], dict[str, Row]] = {}
    for row in rows:
        cells.setdefault(tuple(row[axis.field] for axis in swept), {})[row["solver"]] = row
    lines, best = [], set()
    for line, (place, by_solver) in enumerate(sorted(cells.items())):
        texts, winners = contest([by_solver.get(solver) for solver in solvers], measure, text)
        lines.append([f"{value:.10g}" for value in place] + texts)
        best |= {(line, len(swept) + winner) for winner in winners}
    counts = sorted({row["trials"] for row in rows})
    trials = (f"{counts[0]:,} to " if counts[1:] else "") + counted(counts[-1], "trial")
    caption = f"{sheet.title}: {', '.join(facts(rows[0], axes, swept))}, {trials}"
    return TextTable(caption, [*map(axis_header, swept), *solvers], lines, frozenset(best))


def contest(
    rivals: Sequence[Row | None], measure: Measure, text: Callable[[Row], str] | None = None
) -> tuple[list[str], list[int]]:
    """Return each rival's value as text, and the positions of all that read as the best does."""
    texts = ["-" if row is None else text(row) if text else as_text(measure, row) for row in rivals]
    values = {j: row[measure.key] for j, row in enumerate(rivals) if row}
    known = [j for j, value in values.items() if value is not None]
    if measure.higher_is_better is None or len(rivals) < 2 or not known:
        return texts, []
    winner = (max if measure.higher_is_better else min)(known, key=values.__getitem__)
    return texts, [j for j in known if texts[j] == texts[winner]]


def as_text(measure: Measure, row: Row) -> str:
    """Return a row's value of a measure, with the digits that matter."""
    value = row[measure.key]
    if value is None:
        return "-"
    if measure == TIME:
        return f"{value * 1e3:.3g} ms" if value < 0.9995 else f"{value:,.2f} s"
    if measure == ERROR_DB:
        return f"{value:z.1f}"
    if measure.is_share or (measure == ERROR and (value == 0 or 0.01 <= value < 10)):
        return f"{value:.3f}"
    return f"{value:.3g}" if measure == ERROR else f"{value:.4g}"


def _difference(row: Row) -> str:
    if row["difference"] is None:
        return "-"
    return "{difference:+.2f} ({difference_low:+.2f}, {difference_high:+.2f})".format(**row)
