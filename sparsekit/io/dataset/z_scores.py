"""A study's summary statistics: a z-score for each variant, and the variants' correlations."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sparsekit.core.arrays import Array, as_numbers
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.tables.cells import key
from sparsekit.core.tables.columns import holds_quantities
from sparsekit.core.tables.design import code_targets
from sparsekit.core.tables.table import Table
from sparsekit.core.text import column_name, counted, listed
from sparsekit.io.dataset.columns import about_columns
from sparsekit.io.dataset.load import Z_SCORES, Dataset
from sparsekit.io.dataset.lookup import Lookup
from sparsekit.io.dataset.matrices import Features, wanted_columns
from sparsekit.io.dataset.request import Request
from sparsekit.io.formats.archives import Archive
from sparsekit.io.sources import Source, as_texts, locate, open_source, stored_names
from sparsekit.io.tables.rows import Rows

# What association programs call each column, the likeliest first.
_Z = ("z", "zscore", "z-score", "zstat", "tstat")
_EFFECT = ("beta", "bhat", "b", "effect")
_ERROR = ("se", "shat", "stderr", "standarderror", "sebeta")
_NAME = ("snp", "rsid", "rs", "id", "variant", "variantid", "markername", "marker")
_SAMPLES = ("n", "obsct", "samplesize")
_ABOUT = {
    "chromosome": ("chr", "chrom", "#chrom", "chromosome"),
    "position": ("pos", "bp", "position", "basepairlocation"),
}


@dataclass(frozen=True)
class _Study:
    """The columns of a table, or the arrays of an archive, by any of their usual names."""

    source: Source

    def find(self, usual: Sequence[str]) -> str | None:
        source = self.source
        names = source.names if isinstance(source, Table) else list(source.variables)
        by_key = {key(name): name for name in names}
        return next((by_key[each] for each in usual if each in by_key), None)

    def numbers(self, name: str) -> Array:
        if isinstance(self.source, Table):
            return code_targets(self.source, self.source.find([name])).matrix[:, 0]
        return as_numbers(name, self.source.read(name)).ravel()

    def texts(self, name: str) -> list[str]:
        if isinstance(self.source, Table):
            return as_texts(self.source.frame[self.source.find([name])[0]].to_numpy())
        return as_texts(self.source.read(name))


def load_z_scores(request: Request) -> Dataset:
    """Return R as X and z as y, for the variants that have both."""
    source, selector = open_source(request.file, replace(request.dialect, all_rows=True))
    study = _Study(source)
    z = _z_scores(study, selector or next(iter(request.target), None), request.file)
    own = _variant_names(study, len(z))
    R, theirs = _correlations(request, source)
    places = _places(request, own, theirs, len(z), R)
    names = [column_name(own or theirs, j) for j in range(len(z))]

    used = wanted_columns(names, request)
    is_usable = np.isfinite(z) & (places >= 0) & (R.diagonal()[places].real > 0)
    if lost := [names[j] for j in np.flatnonzero(used & ~is_usable)]:
        what = f"{counted(len(lost), 'variant')} with no z-score or no LD"
        note(f"{request.file}: left out {what}: {listed(lost, most=5)}.")
    if not len(kept := np.flatnonzero(used & is_usable)):
        raise InvalidProblem(f"No variant of {request.file} is left to use.")

    names, R = [names[j] for j in kept], R[np.ix_(places[kept], places[kept])]
    rows = Rows.of_array(request.file, len(kept))
    design = Features(R, names, names, np.arange(len(kept)), used)
    about = {title: study.find(usual) for title, usual in _ABOUT.items()}
    return Dataset(
        X=R,
        y=z[kept],
        target_names=[Z_SCORES],
        known=about_columns(request, Lookup([source], request.dialect, rows), design),
        rows=rows,
        positions=kept,
        about_columns={t: np.array(study.texts(n))[kept] for t, n in about.items() if n},
        n_samples=request.samples or _sample_size(study, request.file),
    )


def _places(
    request: Request, own: list[str] | None, theirs: list[str] | None, count: int, R: Array
) -> Array:
    """Return the row of R for each of `count` variants, or -1, given the names in both files."""
    if own and theirs and own != theirs:
        known = {name: place for place, name in enumerate(theirs)}
        if known.keys() & own:
            if len(known) < len(theirs):
                raise InvalidProblem(f"{request.ld} repeats names, so variants cannot be matched.")
            return np.array([known.get(name, -1) for name in own])
        if not request.by_position:
            raise InvalidProblem(
                f"{request.file} has {own[0]!r} where {request.ld} has {theirs[0]!r}, and they "
                "share no name. Add --by-position if the variants are in the same order."
            )
    if len(R) != count:
        raise InvalidProblem(
            f"{request.file} has {count:,} z-scores, but {request.ld} has shape {R.shape}."
        )
    return np.arange(count)


def _z_scores(study: _Study, named: str | None, file: str) -> Array:
    source = study.source
    if name := named or study.find(_Z):
        return study.numbers(name)
    if (effect := study.find(_EFFECT)) and (error := study.find(_ERROR)):
        note(f"{file}: took {effect} / {error} as the z-scores.")
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.asarray(study.numbers(effect) / study.numbers(error))
    if isinstance(source, Archive):
        return study.numbers(source.choose("z", lambda each: each.rank == 1))
    numeric = [j for j in range(len(source.names)) if holds_quantities(source, j)]
    if len(numeric) == 1:
        return study.numbers(source.names[numeric[0]])
    raise InvalidOption(
        f"{file} has no column called z, nor beta and se. Name the z-scores with --target. Its "
        f"columns: {listed(source.names, most=30)}."
    )


def _variant_names(study: _Study, count: int) -> list[str] | None:
    if name := study.find(_NAME):
        return study.texts(name)
    if isinstance(study.source, Archive):
        return stored_names(study.source, count)
    return _row_names(study.source)


def _row_names(table: Table) -> list[str] | None:
    """Return the labels of the rows, unless those are only numbers."""
    rows = Rows.of_table(table)
    labels = [rows.label(row) or "" for row in range(len(rows))]
    return labels if all(labels) and not all(map(str.isdecimal, labels)) else None


def _correlations(request: Request, study: Source) -> tuple[Array, list[str] | None]:
    """Return the square matrix, and its variants' names if it has any."""
    spec, names = request.ld or "", None
    if locate(spec) is None and isinstance(study, Archive):
        R = study.read(spec.removeprefix(":"))
    else:
        # A row of correlations can look like a header, but the shape tells.
        dialect = replace(request.dialect, header=1, all_rows=True)
        source, selector = open_source(spec, dialect)
        if isinstance(source, Table):
            R, names = _from_table(source)
            if len(R) + 1 == R.shape[1] and 0 not in source.unnamed:
                source = open_source(spec, replace(dialect, header=0))[0]
                R, names = _from_table(source) if isinstance(source, Table) else (R, names)
        else:
            R = source.read(selector or source.choose("R", lambda each: each.rank == 2))
    if R.ndim != 2 or R.shape[0] != R.shape[1]:
        raise InvalidProblem(f"{spec} has shape {R.shape}, but an LD matrix is square.")
    return as_numbers("The LD matrix", R), names


def _from_table(table: Table) -> tuple[Array, list[str] | None]:
    columns = [j for j in range(len(table.names)) if holds_quantities(table, j)]
    columns = [j for j in columns if j not in table.unnamed or not table.has_header]
    columns = [j for j in columns if j < len(table) or table.frame[j].notna().any()]
    header = [table.names[j] for j in columns]
    is_named = table.has_header and header[0] not in ("0", "1", "V1", "X1")  # Not only counted.
    return code_targets(table, columns).matrix, header if is_named else _row_names(table)


def _sample_size(study: _Study, file: str) -> int:
    if (name := study.find(_SAMPLES)) and np.isfinite(sizes := study.numbers(name)).any():
        return round(float(np.nanmedian(sizes)))
    raise InvalidOption(f"{file} does not say how many samples the study had. Add --samples.")
