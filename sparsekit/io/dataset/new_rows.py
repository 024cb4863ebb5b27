"""Build, from a new file, the columns that a saved fit uses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsekit.core.arrays import Array, as_numbers
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import Faults, note
from sparsekit.core.tables.cells import key
from sparsekit.core.tables.coding import Coding, Column
from sparsekit.core.tables.columns import holds_quantities, informative
from sparsekit.core.tables.table import Table
from sparsekit.core.text import column_name, counted, listed
from sparsekit.io.dataset.matrices import ArrayMatrix, matrix_in
from sparsekit.io.dataset.request import Request
from sparsekit.io.fits import Inputs, SavedFit
from sparsekit.io.formats.archives import Archive
from sparsekit.io.sources import open_source
from sparsekit.io.tables.rows import Rows

_NO_LEVEL = "\0"


def load_new_rows(fit: SavedFit, request: Request) -> tuple[Array, Rows]:
    """Return one column for each row of `fit.coef`, with NaN where a value is missing."""
    inputs = fit.inputs
    names = [column.name for column in inputs.coding.columns]
    # Without a header a factor's place is not yet known, so every cell stays as it is spelt.
    verbatim = ["*"] if inputs.width and inputs.coding.factors else inputs.coding.factors
    dialect = replace(request.dialect, verbatim=verbatim, expected=names)
    source, selector = open_source(request.file, dialect)
    x = matrix_in(source, selector, request)
    if isinstance(x, ArrayMatrix):
        omits_zeros = isinstance(source, Archive) and bool(source.sole_target)
        return _from_array(x, inputs, omits_zeros=omits_zeros), x.rows
    table = _named_by_position(x.table, inputs) if inputs.width else x.table
    if fit.knows_coding:
        return inputs.coding.apply(table), x.rows
    return _from_names_alone(names, table), x.rows


def _positions(inputs: Inputs, width: int) -> list[str] | None:
    """Return the names that unnamed columns had in the fit, whether or not the targets are here."""
    every = [column_name(None, j) for j in range(inputs.width or 0)]
    features = [name for name in every if name not in inputs.target_names]
    return next((names for names in (every, features) if len(names) == width), None)


def _wrong_width(source: str, width: int, expected: int | None) -> InvalidProblem:
    return InvalidProblem(
        f"{source} has {counted(width, 'column')}, but the fit was made from {expected}. Columns "
        "without names are matched by position."
    )


def _named_by_position(table: Table, inputs: Inputs) -> Table:
    places: Sequence[int] = range(len(table.names))
    if table.has_header or _positions(inputs, len(places)) is None:
        places = informative(table, places)
    if (names := _positions(inputs, len(places))) is None:
        raise _wrong_width(table.source, len(places), inputs.width)
    named = dict(zip(places, names, strict=True))
    return replace(table, names=[named.get(j, "") for j in range(len(table.names))])


def _from_array(x: ArrayMatrix, inputs: Inputs, *, omits_zeros: bool) -> Array:
    source, width, wanted = x.rows.source, x.shape[-1], inputs.coding.names
    if len(x.shape) != 2:
        raise InvalidProblem(f"{source} has shape {x.shape}, but X needs two axes.")
    if inputs.width:
        if (names := _positions(inputs, width)) is None:
            raise _wrong_width(source, width, inputs.width)
        places = {name: j for j, name in enumerate(names)}
    elif not x.has_names and inputs.n_features:
        if width != inputs.n_features:
            raise _wrong_width(source, width, inputs.n_features)
        return as_numbers("X", x.values[:, inputs.indices])
    else:
        places = {name: j for j, name in enumerate(x.names)}
    if (absent := [name for name in wanted if name not in places]) and not omits_zeros:
        raise InvalidProblem(f"{source} has no column called {listed(list(map(repr, absent)))}.")
    # Where names repeat, the column that stands where it stood in the fit is the one.
    columns = [
        index if x.names[index : index + 1] == [name] and not inputs.width else places.get(name, 0)
        for name, index in zip(wanted, inputs.indices.tolist(), strict=True)
    ]
    values = np.where(np.isin(wanted, absent), 0, as_numbers("X", x.values[:, columns]))
    if inputs.alleles and "allele" in x.about_columns:
        return _counting(inputs, values, x, columns)
    return values


def _counting(inputs: Inputs, counts: Array, x: ArrayMatrix, columns: list[int]) -> Array:
    """Count the fit's alleles. PLINK counts the rarer one, which differs between samples."""
    same, other = (x.about_columns[name][columns] == inputs.alleles for name in ("allele", "other"))
    if strange := np.array(inputs.coding.names)[~same & ~other].tolist():
        raise InvalidProblem(f"{x.rows.source} has other alleles than the fit: {listed(strange)}.")
    return np.where(same, counts, 2 - counts)


def _from_names_alone(names: Sequence[str], table: Table) -> Array:
    """Version 0.1 saved only names. Each must be a column, or a text column and its level."""
    texts = [j for j in table.text_columns if not holds_quantities(table, j)]
    faults, built, factors = Faults(), [], dict[str, None]()
    for name in names:
        own = [j for j, each in enumerate(table.names) if key(each) == key(name)]
        readings = [
            (j, levels)
            for j in texts
            if name.startswith(table.names[j])
            and name.removeprefix(table.names[j]) in (levels := table.levels(j)[1])
        ]
        if own:
            column = Column(name, unit=table.unit(own[0]))
        elif len(readings) == 1:
            column = Column(table.names[readings[0][0]], (_NO_LEVEL, *readings[0][1]))
            factors[column.name] = None
        else:
            faults.add(
                f"{table.source} has no column called {name!r}. If that is a factor's level, the "
                "fit does not say which: sparsekit 0.1 saved no factors. Run `solve --out` again."
            )
            continue
        with faults.noted():
            built.append(Coding((column,)).apply(table)[:, column.design_names.index(name)])
    faults.raise_any()
    if factors:
        note(f"The fit does not list the levels of {listed([*factors])}, so new ones go unnoticed.")
    return np.reshape(built, (len(names), len(table))).T
