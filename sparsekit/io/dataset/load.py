"""Put together the arguments of a Problem from the files that a user has."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.notices import Faults
from sparsekit.core.tables.cells import key
from sparsekit.core.tables.coding import Coding
from sparsekit.core.tables.gaps import rows_with
from sparsekit.core.tables.table import Table
from sparsekit.core.text import listed
from sparsekit.io.dataset.columns import about_columns
from sparsekit.io.dataset.formula import evaluate, names_in
from sparsekit.io.dataset.lookup import Lookup
from sparsekit.io.dataset.matrices import Features, TableMatrix, matrix_in
from sparsekit.io.dataset.request import Request
from sparsekit.io.dataset.targets import Targets, find_targets
from sparsekit.io.formats.archives import Archive
from sparsekit.io.sources import Source, locate, open_source
from sparsekit.io.tables.rows import Rows

DECLARED = ("k", "noise_std", "amplitudes", "intercept", "normalize", "noise_model", "family")
"""The settings of a problem that a file from `sparsekit generate` holds."""
COVARIANCE, Z_SCORES = "the covariance", "the z-scores"
"""What the target is called where it is no y."""


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """X and y, and what the files say about them."""

    X: Any
    """An array in the type that the file has, or a SciPy sparse matrix."""
    y: Array
    """One column per target, or the sample covariance."""
    target_names: list[str]
    """One per column of `y`, or else one for all of them."""
    known: dict[str, Any]
    """Keyword arguments for `Problem`."""
    rows: Rows
    """Where each row of X is in the user's file."""
    positions: Array
    """Its 0-based place among the file's rows of data, those left out included."""
    coding: Coding | None = None
    """How X was built from a table. None for an array, whose columns keep their numbers."""
    target_levels: tuple[str, ...] = ()
    """If y is one column of two words, the one that is 0 and the one that is 1."""
    about_columns: Mapping[str, Array]
    """What else the files say about each column of X, such as its chromosome."""
    width: int | None = None
    """How many columns X's file has, if they have no names."""
    transform: str | None = None
    n_samples: int | None = None
    """For summary statistics, the size of the study. X then holds correlations, and y z-scores."""


def load_dataset(request: Request) -> Dataset:
    """Read everything that a request names, and say what was left out or recoded."""
    x_source, selector, y_source, wanted = _open(request)
    x = matrix_in(x_source, selector, request)
    own = [x_source] if y_source is x_source else [x_source, y_source]
    lookup = Lookup(own, request.dialect, x.rows, by_position=request.by_position)
    faults, kept = Faults(), np.ones(len(x.rows), bool)

    # Rows that lack a target or a weight go first, so that nothing else in them counts.
    with faults.noted():
        if request.covariance:
            y = Targets(lookup.between_rows(request.covariance, "covariance"), [COVARIANCE])
        else:
            y = find_targets(x, y_source, wanted, lookup)
            if isinstance(y_source, Table):
                kept = rows_with(y.values, listed(y.names), kept, y_source.source)
    inputs = {}
    for name in _inputs_by_row(request, lookup):
        with faults.noted():
            inputs[name] = values = lookup.by_row(name)
            if values.shape[:-1] == kept.shape:
                kept = rows_with(values, name, kept, request.file)
    with faults.noted():
        design = x.features(request, kept, lookup.taken)
    faults.raise_any()
    kept[kept] = design.complete

    def cut(values: Array) -> Array:
        return values[kept] if values.shape[:1] == kept.shape and not kept.all() else values

    rows = lookup.rows.take(kept)
    values = _square(y.values, kept) if request.covariance else cut(y.values)
    inputs = {name: cut(each) for name, each in inputs.items()}
    if request.transform:
        values = _worked_out("--transform", request.transform, inputs | {"y": values}, rows)
    known = _stored_settings(x_source) | about_columns(request, lookup, design)
    if request.weights in inputs:
        known["weights"] = inputs[request.weights]
    elif request.weights:
        known["weights"] = _worked_out("--weights", request.weights, inputs | {"y": values}, rows)
    if request.noise_cov:
        known["noise_cov"] = _square(lookup.between_rows(request.noise_cov, "noise_cov"), kept)
    return Dataset(
        X=design.matrix,
        y=values,
        target_names=y.names,
        known=known,
        rows=rows,
        positions=np.flatnonzero(kept),
        width=None if x.has_names else x.shape[-1],
        transform=request.transform,
        coding=design.coding,
        target_levels=() if request.transform else y.levels,
        about_columns={} if isinstance(x, TableMatrix) else x.about_columns,
    )


def load_design(request: Request) -> tuple[Features, Lookup]:
    """Read X alone, as `load_dataset` would, and return what finds other arrays in its file."""
    source, selector = open_source(request.file, request.dialect)
    x = matrix_in(source, selector, request)
    design = x.features(request, np.ones(len(x.rows), bool), ())
    return design, Lookup([source], request.dialect, x.rows)


def _open(request: Request) -> tuple[Source, str | None, Source, Sequence[str]]:
    """Return the file of X and what picks X from it, and the same for y."""
    dialect = request.dialect
    hinted = replace(dialect, expected=[*request.target, *",".join(request.target).split(",")])
    own_file = request.y_file is None or request.y_file.startswith(":")
    x_dialect = replace(hinted if own_file else dialect, verbatim=request.factor)
    x_source, selector = open_source(request.file, x_dialect)
    y_source, y_selector = x_source, (request.y_file or "")[1:] or None
    if request.y_file and not own_file:
        if isinstance(x_source, Table) and not locate(request.y_file):
            _refuse_a_column(request.y_file, x_source)
        y_source, y_selector = open_source(request.y_file, hinted)
    if y_selector and request.target:
        raise InvalidOption(f"Both {request.y_file} and --target name y. Give one of them.")
    wanted = [y_selector] if y_selector else request.target
    if isinstance(x_source, Archive) and x_source.samples is not None:
        from sparsekit.io.formats.plink import as_phenotypes

        if own_file:
            y_source, wanted = x_source.samples, wanted or ["pheno1"]
        elif isinstance(y_source, Table):
            y_source = as_phenotypes(y_source, x_source.samples)
    return x_source, selector, y_source, wanted


def _refuse_a_column(name: str, table: Table) -> None:
    if key(name) in map(key, table.names):
        raise InvalidOption(f"{name} is a column, not a file. Write --target {shlex.quote(name)}.")


def _inputs_by_row(request: Request, lookup: Lookup) -> list[str]:
    """Return the names, apart from y, that the weights and the transform need a value of."""
    names = names_in(request.transform or "0")
    if request.weights and request.weights != "y" and lookup.has(request.weights):
        names.append(request.weights)
    elif request.weights and request.covariance:
        raise InvalidOption("With --covariance there is no y, so --weights cannot be a formula.")
    elif request.weights:
        names += names_in(request.weights)
    return [name for name in dict.fromkeys(names) if name != "y"]


def _square(matrix: Array, kept: Array) -> Array:
    return matrix[np.ix_(kept, kept)] if matrix.shape == (len(kept), len(kept)) else matrix


def _worked_out(option: str, formula: str, inputs: Mapping[str, Array], rows: Rows) -> Array:
    """Work out a formula with one row per row of y, or name the row where it has no value."""
    values = evaluate(formula, inputs.__getitem__)
    if values.shape[:-1] != inputs["y"].shape[:-1]:
        raise InvalidOption(f"{option} {formula!r} does not give a value for each row.")
    if len(faults := np.argwhere(~np.isfinite(values))):
        where = f"{rows.source}, {rows.describe(faults[0][-2])}"
        raise InvalidProblem(f"{where}: {option} {formula!r} is {values[tuple(faults[0])]}.")
    return values


def _stored_settings(source: Source) -> dict[str, Any]:
    """Return what the format implies, or what `sparsekit generate` recorded."""
    if not isinstance(source, Archive):
        return {}
    if not {"settings", "true_support"} <= set(source.variables):  # Then k may mean anything.
        return dict(source.settings)
    return {name: source.read(name).tolist() for name in DECLARED if name in source.variables}
