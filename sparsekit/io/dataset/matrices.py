"""X before its rows and columns are chosen: the columns of a table, or an array."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, as_numbers
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.notices import Faults, note
from sparsekit.core.tables.cells import key
from sparsekit.core.tables.coding import Coding
from sparsekit.core.tables.columns import informative
from sparsekit.core.tables.design import code_features, described
from sparsekit.core.tables.gaps import complete_cases
from sparsekit.core.tables.names import match_columns
from sparsekit.core.tables.table import Table
from sparsekit.core.text import column_name, counted
from sparsekit.io.dataset.lookup import Lookup
from sparsekit.io.dataset.request import Request
from sparsekit.io.formats.archives import Archive
from sparsekit.io.sources import Source, coded_columns, stored_names
from sparsekit.io.tables.rows import Rows

_ADVICE = " Correct it, or give the column to --exclude or --factor."


@dataclass(frozen=True)
class Features:
    """A design, and where its rows and columns came from."""

    matrix: Any
    names: list[str]
    parents: list[str]
    """For each column, the name of the factor that it is an indicator of, or else its own."""
    origins: Array
    """For each column, a number that it shares with the other indicators of its factor."""
    complete: Array
    """A mask of the rows asked for that had no gap, and so are in `matrix`."""
    coding: Coding | None = None


@dataclass(frozen=True)
class TableMatrix:
    """X as columns of a table. They are coded and numbered anew."""

    table: Table
    selector: str | None
    rows: Rows

    @property
    def shape(self) -> tuple[int, ...]:
        """The rows and columns in the file."""
        return len(self.table), len(self.table.names)

    @property
    def has_names(self) -> bool:
        """Whether the file names its columns."""
        return self.table.has_header

    def features(self, request: Request, kept: Array, taken: Collection[int]) -> Features:
        """Return the design of the rows in the mask `kept`, without the columns `taken`."""
        if request.names:
            raise InvalidOption("--names is for arrays. A table takes its names from its header.")
        table, faults = self.table.take(kept), Faults()
        features = [self.selector] if self.selector else request.features
        asked, factors, excluded = found = list[int](), list[int](), list[int]()
        for columns, wanted in zip(found, (features, request.factor, request.exclude), strict=True):
            with faults.noted():
                columns += table.find(wanted)
        if features and not asked:
            faults.raise_any()
        left_out, always = {*taken, *excluded}, _named(table.names, request.keep)
        offered = dict.fromkeys([*asked, *always]) if asked else range(len(table.names))
        columns = [j for j in offered if j not in left_out]
        with faults.noted():
            columns = informative(table, columns, keep={*asked, *factors, *always})
            cells = Faults(advice=_ADVICE)
            coded = code_features(table, columns, factors, cells)
            faults.messages += cells.messages
            coded, complete = complete_cases(table, coded)
        faults.raise_any()
        coding = described(table, coded).coding
        parents = [coding.columns[j].name for j in coding.origins]
        origins = np.array(coded.places)[coding.origins]
        return Features(coded.matrix, coding.names, parents, origins, complete, coding)


@dataclass(frozen=True)
class ArrayMatrix:
    """X as an array, which keeps its type, and stays sparse if it is.

    Its columns keep their numbers: one that is left out is set to zero.
    """

    values: Any
    names: list[str]
    rows: Rows
    variable: str | None = None
    """Its name in a file of arrays. None for a table that is read sideways."""
    about_columns: Mapping[str, Array] = field(default_factory=dict)

    @property
    def shape(self) -> tuple[int, ...]:
        """That of the array."""
        return tuple(self.values.shape)

    @property
    def has_names(self) -> bool:
        """Whether the file names its columns."""
        return any(name != column_name(None, j) for j, name in enumerate(self.names))

    def features(self, request: Request, kept: Array, taken: Collection[int]) -> Features:
        """Return the rows in the mask `kept`, without the columns `taken`."""
        if request.factor:
            raise InvalidOption("--factor needs a table with one row per measurement.")
        used = wanted_columns(self.names, request)
        used[list(taken)] = False
        if not used.any():
            raise InvalidProblem(f"No column of {request.file} is left to use.")
        values = self.values if kept.all() else self.values[kept]
        if not used.all() and hasattr(values, "toarray"):
            values = values.tocsc(copy=True)
            values.data[~np.repeat(used, np.diff(values.indptr))] = 0
            values.eliminate_zeros()
        elif not used.all():
            values = np.where(used, values, values.dtype.type(0))
        complete = np.ones(values.shape[-2], bool)
        if self.variable is None and not (complete := ~np.isnan(values).any(axis=1)).all():
            lost = counted(int((~complete).sum()), "column")
            if 2 * complete.sum() < len(complete):
                raise InvalidProblem(f"{request.file}: {lost} of {len(values):,} lack a value.")
            note(f"{request.file}: left out {lost} with a missing value.")
            values = values[complete]
        return Features(values, self.names, self.names, np.arange(len(used)), complete)


def wanted_columns(names: Sequence[str], request: Request) -> Array:
    """Return a mask of the columns that --features, --keep and --exclude leave."""
    wanted = np.zeros(len(names), bool)
    wanted[match_columns(names, request.features, request.file) or slice(None)] = True
    wanted[_named(names, request.keep)] = True
    wanted[match_columns(names, request.exclude, request.file)] = False
    return wanted


def _named(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    """Return the columns that are named outright, and not by a pattern or a position."""
    keys = {key(part) for text in wanted for part in (text, *text.split(","))}
    return [j for j, name in enumerate(names) if key(name) in keys] if keys else []


def matrix_in(source: Source, selector: str | None, request: Request) -> TableMatrix | ArrayMatrix:
    """Return X from an open file."""
    if isinstance(source, Table) and not request.transpose:
        return TableMatrix(source, selector, Rows.of_table(source))
    variable, about = None, {}
    if isinstance(source, Table):
        coded = coded_columns(source, selector)
        values, features = coded.matrix.T, Rows.of_table(source)
        rows = Rows.of_columns(source, [coded.places[j] for j in coded.coding.origins])
        names: Any = [features.label(j) or f"x{j}" for j in range(len(source))]
    else:
        variable, values = _variable_in(source, selector, transpose=request.transpose)
        names = stored_names(source, values.shape[-1])
        rows = Rows.of_array(request.file, values.shape[-2])
        if source.samples is not None and not request.transpose:
            rows, about = Rows.of_table(source.samples), dict(source.about_columns)
    d = values.shape[-1]
    if request.names:
        names = Lookup([source], request.dialect, rows).labels(request.names, "feature_names", d)
        if len(names) != d:
            raise InvalidProblem(f"{request.names} has {len(names)} names, but X has {d} columns.")
    return ArrayMatrix(values, [column_name(names, j) for j in range(d)], rows, variable, about)


def _variable_in(archive: Archive, selector: str | None, *, transpose: bool) -> tuple[str, Any]:
    name = selector or archive.choose("X", lambda each: each.rank >= 2)
    if len(archive.variables) > 1 and not selector and name not in ("X", "x"):
        note(f"{archive.path}: took {name} as X.")
    values = archive.load(name)
    if values.dtype.kind not in "biufc":
        values = as_numbers("X", values)
    if values.ndim < 2:
        values = values.reshape(-1, 1)
    if transpose:
        values = values.T if values.ndim == 2 else values.swapaxes(-1, -2)
    return archive.find(name) or name, values
