"""Put together the arguments of a Problem from the files that a user has."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, as_numbers
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.solving.result import column_name
from sparsekit.core.text import counted, listed
from sparsekit.io import note, targets
from sparsekit.io.archives import Archive
from sparsekit.io.cells import key
from sparsekit.io.features import Features, build_features, informative
from sparsekit.io.request import Request
from sparsekit.io.side import Lookup, as_rows, inline_groups, per_column
from sparsekit.io.sources import Source, locate, matrix_of, open_source
from sparsekit.io.table import Table, match_columns
from sparsekit.io.targets import Targets


@dataclass(frozen=True)
class Dataset:
    """X and y, and what the files say about them."""

    X: Array
    y: Array
    """One column per target, or the sample covariance."""
    target_names: list[str]
    """One per column of `y`, or else one for all of them."""
    known: dict[str, Any]
    """Keyword arguments for `Problem`."""
    from_table: bool
    """Whether the columns of X were built from a table, and so are not numbered as in the file."""


def load_dataset(request: Request) -> Dataset:
    """Read everything that a request names, and say what was left out or recoded."""
    dialect = request.dialect
    hinted = replace(dialect, expected=[*request.target, *",".join(request.target).split(",")])
    own_file = request.y_file is None or request.y_file.startswith(":")
    x_source, selector = open_source(request.file, hinted if own_file else dialect)
    y_source, y_selector = x_source, (request.y_file or "")[1:]
    if request.y_file and not own_file:
        if isinstance(x_source, Table) and not locate(request.y_file):
            _refuse_a_column(request.y_file, x_source)
        y_source, chosen = open_source(request.y_file, hinted)
        y_selector = chosen or ""
    if y_selector and request.target:
        raise InvalidOption(f"Both {request.y_file} and --target name y. Give one of them.")
    wanted = [y_selector] if y_selector else request.target

    x: Table | _Matrix
    if isinstance(x_source, Table) and not request.transpose:
        x = x_source
        if isinstance(y_source, Table) and not own_file:
            y_source = targets.in_order_of(x_source, y_source)
    else:
        x = _Matrix.of(x_source, selector, request)

    if request.covariance:
        covariance = Lookup([x_source], dialect).array(request.covariance, "covariance")
        y, kept = Targets(covariance, ["the covariance"]), np.ones(len(x), bool)
    else:
        y = _targets(x, y_source, wanted, own_file)
        kept = _rows_with_targets(x, x_source, y, y_source)
    if not kept.all():
        rows, y = kept.nonzero()[0], replace(y, values=y.values[kept])
        if isinstance(y_source, Table) and len(y_source) == len(kept):
            y_source = y_source.take(rows)
        x = x.take(rows)
    lookup = Lookup([x if isinstance(x, Table) else x_source, y_source], dialect)

    values = y.values
    if request.transform:
        values = _finite("--transform", request.transform, lookup, values, kept)
    known = _stored_settings(x_source) | _noise(request, lookup, values, kept)
    if isinstance(x, Table):
        design, parents = _from_table(x, selector, request, {*y.columns, *lookup.taken})
    else:
        design, parents = x.features(request, y.columns)
    known |= _about_columns(request, lookup, design, parents)
    return Dataset(design.matrix, values, y.names, known, isinstance(x, Table))


def _refuse_a_column(name: str, table: Table) -> None:
    if key(name) in map(key, table.names):
        raise InvalidOption(f"{name} is a column, not a file. Write --target {shlex.quote(name)}.")


@dataclass(frozen=True)
class _Matrix:
    """X as an array. Its columns keep their numbers: one that is left out is set to zero."""

    values: Array
    names: list[str]
    variable: str | None
    source: str

    @classmethod
    def of(cls, source: Source, selector: str | None, request: Request) -> "_Matrix":
        variable = None
        if isinstance(source, Archive):
            variable = selector or source.choose("X", lambda each: each.rank >= 2)
            if len(source.variables) > 1 and not selector and variable not in ("X", "x"):
                note(f"{source.path}: took {variable} as X.")
            selector, variable = variable, source.find(variable)
        values, names = matrix_of(source, selector, transpose=request.transpose)
        if values.ndim < 2:
            values = values.reshape((1, -1) if request.transpose else (-1, 1))
        d = values.shape[-1]
        if request.names:
            names = _given_names(request.names, Lookup([source], request.dialect), d)
        return cls(values, [column_name(names, j) for j in range(d)], variable, request.file)

    def __len__(self) -> int:
        return int(self.values.shape[-2])

    def take(self, rows: Array) -> "_Matrix":
        return replace(self, values=self.values[rows])

    def features(self, request: Request, taken: Sequence[int]) -> tuple[Features, list[str]]:
        if request.factor:
            raise InvalidOption("--factor needs a table with one row per measurement.")
        used = np.zeros(len(self.names), bool)
        used[match_columns(self.names, request.features, self.source) or slice(None)] = True
        used[[*taken, *match_columns(self.names, request.exclude, self.source)]] = False
        if not used.any():
            raise InvalidProblem(f"No column of {self.source} is left to use.")
        values = self.values if used.all() else np.where(used, as_numbers("X", self.values), 0)
        return Features(values, self.names, list(range(len(used)))), self.names


def _given_names(spec: str, lookup: Lookup, n_features: int) -> list[str]:
    names = lookup.labels(spec, "feature_names", n_features)
    if len(names) != n_features:
        raise InvalidProblem(f"{spec} has {len(names)} names, but X has {n_features} columns.")
    return names


def _targets(x: Table | _Matrix, source: Source, wanted: Sequence[str], own_file: bool) -> Targets:
    if own_file and isinstance(x, Table):
        return targets.from_own_table(x, wanted)
    variable = None
    if own_file and isinstance(x, _Matrix):
        variable = x.variable
        if isinstance(source, Table) or (wanted and _names_columns(x, source, wanted)):
            columns = match_columns(x.names, wanted or ["y"], x.source)
            return Targets(
                as_numbers("y", x.values[..., columns]), [x.names[j] for j in columns], columns
            )
    if isinstance(source, Table):
        return targets.from_other_table(source, wanted, len(x))
    return targets.from_archive(source, wanted, len(x), variable)


def _names_columns(x: _Matrix, archive: Archive, wanted: Sequence[str]) -> bool:
    """Say whether the targets are columns of X, and not variables beside it."""
    if archive.find(wanted[0].split(",")[0].strip()):
        return False
    try:
        return bool(match_columns(x.names, wanted, x.source))
    except InvalidProblem:
        return len(archive.variables) == 1


def _rows_with_targets(x: Table | _Matrix, x_source: Source, y: Targets, y_source: Source) -> Array:
    """Return a mask of the rows to use. Only in a table is a missing target an everyday thing."""
    if y.values.shape[-2] != len(x):
        d = len(x.names)
        shape, advice = (len(x), d) if isinstance(x, Table) else x.values.shape, ""
        if len(shape) > 2:
            advice = " X needs two axes, or for bands the shape (B, n, d)."
        elif len(y.values) == d or (isinstance(x, Table) and len(y.values) == d - 1):
            advice = " X looks transposed: add --transpose."
        elif isinstance(x_source, Archive) and len(x_source.variables) > 1:
            advice = (
                f" {x_source.path} holds: {x_source.listing()}. "
                f"To choose X and y, write {x_source.path}:NAME :NAME."
            )
        elif abs(len(y.values) - len(x)) == 1:
            advice = " If a header was misjudged, settle it with --header."
        raise InvalidProblem(
            f"X has shape {shape} and y has shape {y.values.shape}: they need the same number "
            f"of rows.{advice}"
        )
    if not isinstance(y_source, Table):
        return np.ones(len(x), bool)
    kept = np.asarray(~np.isnan(y.values).any(axis=1))
    if not kept.any():
        raise InvalidProblem(f"No row has a value for {listed(y.names)}.")
    if not kept.all():
        count = counted(int((~kept).sum()), "row")
        note(f"{y_source.source}: left out {count} with no value for {listed(y.names)}.")
    return kept


def _finite(option: str, formula: str, lookup: Lookup, y: Array, kept: Array) -> Array:
    """Work out a formula with one row per row of y, or name the row where it has no value."""
    values = lookup.per_row(formula, y, kept)
    if values.shape[:-1] != y.shape[:-1]:
        raise InvalidOption(f"{option} {formula!r} does not give a value for each row.")
    faults = np.argwhere(~np.isfinite(values))
    if len(faults):
        row = kept.nonzero()[0][faults[0][-2]]
        raise InvalidProblem(
            f"{option} {formula!r} is {values[tuple(faults[0])]} for measurement {row} (0-based)."
        )
    return values


def _noise(request: Request, lookup: Lookup, y: Array, kept: Array) -> dict[str, Any]:
    known = {}
    if request.weights and request.weights != "y" and lookup.has(request.weights):
        known["weights"] = as_rows(lookup.array(request.weights, "weights"), kept)
    elif request.weights and request.covariance:
        raise InvalidOption("With --covariance there is no y, so --weights cannot be a formula.")
    elif request.weights:
        known["weights"] = _finite("--weights", request.weights, lookup, y, kept)
    if request.noise_cov:
        matrix = lookup.array(request.noise_cov, "noise_cov")
        whole = matrix.shape == (len(kept), len(kept))
        known["noise_cov"] = matrix[np.ix_(kept, kept)] if whole else matrix
    return known


def _from_table(
    table: Table, selector: str | None, request: Request, taken: set[int]
) -> tuple[Features, list[str]]:
    if request.names:
        raise InvalidOption("--names is for arrays. A table takes its names from its header.")
    asked = table.find([selector] if selector else request.features)
    factors = table.find(request.factor)
    left_out = taken.union(table.find(request.exclude))
    columns = [j for j in asked or range(len(table.names)) if j not in left_out]
    design = build_features(table, informative(table, columns, keep={*asked, *factors}), factors)
    return design, [table.names[j] for j in design.origins]


def _about_columns(
    request: Request, lookup: Lookup, design: Features, parents: list[str]
) -> dict[str, Any]:
    known: dict[str, Any] = {"names": design.names}
    if request.group:
        known["groups"] = inline_groups(request.group, design.names, parents, request.file)
    elif request.groups == "factors":
        known["groups"] = np.array(parents)
    elif request.groups:
        labels = lookup.labels(request.groups, "groups", len(set(design.origins)))
        known["groups"] = per_column(np.array(labels), design.origins)
    if request.coordinates:
        known["coordinates"] = lookup.array(request.coordinates, "coordinates").squeeze()
    return known


def _stored_settings(source: Source) -> dict[str, Any]:
    """Return what `sparsekit generate` recorded. In other files, a variable k may be anything."""
    if not isinstance(source, Archive) or not {"settings", "true_support"} <= set(source.variables):
        return {}
    names = [n for n in ("k", "noise_std", "amplitudes", "normalize") if n in source.variables]
    return {name: source.read(name).tolist() for name in names}
