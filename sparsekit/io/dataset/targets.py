"""Find y, with one row for each of X's."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sparsekit.core.arrays import Array, as_numbers
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.tables.design import code_targets
from sparsekit.core.tables.names import match_columns
from sparsekit.core.tables.table import Table
from sparsekit.core.text import listed
from sparsekit.io.dataset.lookup import Lookup
from sparsekit.io.dataset.matrices import ArrayMatrix, TableMatrix
from sparsekit.io.formats.archives import Archive, Variable
from sparsekit.io.sources import Source


@dataclass(frozen=True)
class Targets:
    """The measurements, one column per target; three axes for bands."""

    values: Array
    names: list[str]
    """One per column, or else one for the whole array."""
    levels: tuple[str, ...] = ()
    """If it is one column of two words, the one that is 0 and the one that is 1."""


def find_targets(
    x: TableMatrix | ArrayMatrix, source: Source, wanted: Sequence[str], lookup: Lookup
) -> Targets:
    """Return y. The columns of X's file that it takes are added to `lookup.taken`."""
    own_file = source is lookup.sources[0]
    if own_file and isinstance(x, TableMatrix):
        return _from_own_table(x.table, wanted, lookup)
    variable = None
    if own_file and isinstance(x, ArrayMatrix):
        variable = x.variable
        if isinstance(source, Table) or (wanted and _names_columns(x, source, wanted)):
            columns = match_columns(x.names, wanted or ["y"], x.rows.source)
            lookup.taken.update(columns)
            values = x.values[..., columns]
            return Targets(as_numbers("y", values), [x.names[j] for j in columns])
    if isinstance(source, Table):
        y = _from_other_table(source, wanted, lookup)
    else:
        y = _from_archive(source, wanted, len(x.rows), variable)
    if y.values.shape[-2] != len(x.rows):
        raise InvalidProblem(
            f"X has shape {x.shape} and y has shape {y.values.shape}: they need the same number "
            f"of rows.{_advice(x, len(y.values), lookup.sources)}"
        )
    return y


def _advice(x: TableMatrix | ArrayMatrix, n_values: int, sources: Sequence[Source]) -> str:
    own, d = sources[0], x.shape[-1]
    if len(x.shape) > 2:
        return " X needs two axes, or for bands the shape (B, n, d)."
    if n_values in (d, d - len(x.rows.labels)):
        return " X looks transposed: add --transpose, or remove it."
    if isinstance(own, Archive) and len(own.variables) > 1 and own.samples is None:
        return (
            f" {own.path} holds: {own.listing()}. To choose X and y, write {own.path}:NAME :NAME."
        )
    if abs(n_values - len(x.rows)) == 1 and any(isinstance(each, Table) for each in sources):
        return " If a header was misjudged, settle it with --header."
    return ""


def _names_columns(x: ArrayMatrix, archive: Archive, wanted: Sequence[str]) -> bool:
    """Say whether the targets are columns of X, and not variables beside it."""
    if archive.find(wanted[0].split(",")[0].strip()):
        return False
    if archive.sole_target:
        raise InvalidOption(
            f"{archive.path} is a {archive.sole_target} file, whose target is the first number of "
            "each line. Leave out --target."
        )
    try:
        return bool(match_columns(x.names, wanted, x.rows.source))
    except InvalidProblem:
        return len(archive.variables) == 1


def _from_archive(
    archive: Archive, wanted: Sequence[str], n_rows: int, x_name: str | None
) -> Targets:
    """Return the variables named, or the one called y, or the only one that has X's length."""
    names = [part.strip() for text in wanted for part in text.split(",")]
    if not names:
        not_y = x_name, archive.find("feature_names")
        others = {name: each for name, each in archive.variables.items() if name not in not_y}
        if not others:
            raise InvalidProblem(
                f"{archive.path} holds only X. Give a second file for y, or pick a column of X "
                "with --target."
            )
        offered = Archive(archive.path, others)
        names = [offered.find("y") or offered.choose("y", lambda each: _has_rows(each, n_rows))]
        if len(archive.variables) > 1 and names[0].lower() != "y":
            note(f"{archive.path}: took {names[0]} as y.")
    parts = [_oriented(as_numbers(name, archive.read(name)), n_rows, name) for name in names]
    if len({part.shape for part in parts}) > 1:
        raise InvalidProblem(f"The targets differ in shape: {archive.listing(names)}.")
    return Targets(np.concatenate(parts, axis=1), names)


def _has_rows(variable: Variable, n_rows: int) -> bool:
    """Say whether an array could be y without being turned, unless it is a vector."""
    return n_rows in (variable.shape if variable.rank == 1 else variable.shape[-2:-1])


def _from_own_table(table: Table, wanted: Sequence[str], lookup: Lookup) -> Targets:
    if not wanted and "y" not in map(str.lower, table.names):
        raise InvalidOption(
            f"Say which column of {table.source} to explain with --target, or give a second file "
            f"for y. Its columns: {listed(table.names, most=30)}."
        )
    columns = table.find(wanted or ["y"])
    lookup.taken.update(columns)
    coded = code_targets(table, columns)
    return Targets(coded.matrix, [table.names[j] for j in columns], coded.levels)


def _from_other_table(table: Table, wanted: Sequence[str], lookup: Lookup) -> Targets:
    coded = code_targets(table, table.find(wanted))
    values, is_sideways = lookup.aligned(coded.matrix, table, coded.places)
    if is_sideways and len(table) > 1:
        note(f"{table.source}: each of its {len(table):,} rows was taken as one vector.")
    if is_sideways or not table.has_header:
        return Targets(values, ["y"])
    return Targets(values, [table.names[j] for j in coded.places], coded.levels)


def _oriented(values: Array, n_rows: int, name: str) -> Array:
    """Return y with one row per row of X, whichever way it was saved."""
    if values.ndim < 2:
        return values.reshape(-1, 1)
    if values.ndim > 2 or len(values) == n_rows:
        return values
    if len(values) > 1 and values.shape[1] == n_rows:
        note(f"{name} has shape {values.shape}, so each of its rows was taken as one vector.")
    return values.T if len(values) == 1 or values.shape[1] == n_rows else values
