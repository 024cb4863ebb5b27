"""Open any supported file, and read one array from it."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem, did_you_mean
from sparsekit.core.solving.result import column_name
from sparsekit.io import note
from sparsekit.io.archives import Archive, open_mtx, open_npy, open_npz
from sparsekit.io.cells import tidy
from sparsekit.io.dialect import Dialect
from sparsekit.io.features import build_features, informative, row_labels
from sparsekit.io.limits import reading
from sparsekit.io.table import Table, match_columns

Source = Archive | Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PICKLES = (".pkl", ".pickle", ".joblib", ".pt", ".pth")
_EXPECTED = {
    ".npy": "one array, from numpy.save",
    ".npz": "arrays from numpy.savez",
    ".mat": "MATLAB's binary format (in Octave, save -v7). Text from save -ascii must end in .txt",
    **dict.fromkeys(_WORKBOOKS, "a workbook with no password. Text must end in .csv or .txt"),
}


def locate(spec: str | Path) -> tuple[Path, str | None] | None:
    """Split "file.mat:A" into a file that exists and the name after it. Paths may hold colons."""
    text = str(spec)
    for cut in [len(text), *(at for at in reversed(range(1, len(text))) if text[at] == ":")]:
        path = Path(text[:cut]).expanduser()
        if _is_readable_kind(path):
            return path, text[cut + 1 :] or None
    return None


def _is_readable_kind(path: Path) -> bool:
    try:
        return path.is_file() or path.is_fifo()
    except OSError:  # A long formula is not even a possible name.
        return False


def open_source(spec: str | Path, dialect: Dialect) -> tuple[Source, str | None]:
    """Return a file's arrays or its table, and the variable or columns that `spec` names."""
    located = locate(spec)
    if located is None:
        path = Path(spec).expanduser()
        if path.is_dir():
            raise InvalidProblem(f"{spec} is a folder, not a file.")
        beside = (each.name for each in path.parent.glob("*"))
        raise InvalidProblem(f"There is no file {spec}.{did_you_mean(path.name, beside)}")
    path, selector = located
    suffix = path.suffix.lower()
    if suffix in _PICKLES:
        raise InvalidProblem(f"{path} is a pickle, which is never loaded. Save it as .npz or CSV.")
    with reading(path, _EXPECTED.get(suffix, "")):
        if suffix in (".npy", ".npz"):
            return (open_npy if suffix == ".npy" else open_npz)(path), selector
        if path.name.lower().endswith((".mtx", ".mtx.gz")):
            return open_mtx(path), selector
        if suffix == ".mat":
            from sparsekit.io.matlab import open_mat

            return open_mat(path), selector
        if suffix in _WORKBOOKS:
            from sparsekit.io.workbook import open_workbook

            return open_workbook(path, selector, dialect)
        from sparsekit.io.delimited import open_delimited

        return open_delimited(path, dialect), selector


def read_array(spec: str | Path, dialect: Dialect | None = None) -> Array:
    """Read one dense array from a text table, a spreadsheet, or an .npy, .npz, .mtx or .mat file.

    "file.mat:A" and "file.mat:data.avg" pick a variable, "book.xlsx:Sheet2" a sheet, and
    "table.csv:a,b" columns. Otherwise it is the array called X, or the only matrix. Of a table,
    labels are left out and factors become indicator columns.
    """
    return matrix_of(*open_source(spec, dialect or Dialect()))[0]


def matrix_of(
    source: Source, selector: str | None, *, exclude: Sequence[str] = (), transpose: bool = False
) -> tuple[Array, list[str] | None]:
    """Return the matrix that a selector picks from an open file, and its column names."""
    if isinstance(source, Table):
        left_out = [] if transpose else source.find(exclude)
        asked = source.find([selector]) if selector else range(len(source.names))
        columns = [j for j in asked if j not in left_out]
        design = build_features(source, columns if selector else informative(source, columns))
        if not transpose:
            return design.matrix, design.names if source.has_header or exclude else None
        matrix, names, where = design.matrix.T, row_labels(source), source.source
    else:
        matrix = source.read(selector or source.choose("X", lambda each: each.rank >= 2))
        matrix = matrix.swapaxes(-1, -2) if transpose and matrix.ndim > 1 else matrix
        where = str(source.path)
        names = stored_names(source, matrix.shape[-1]) if matrix.ndim > 1 else None
    if not exclude or matrix.ndim < 2:
        return matrix, names
    every = [column_name(names, j) for j in range(matrix.shape[-1])]
    kept = np.delete(np.arange(len(every)), match_columns(every, exclude, where))
    return matrix[..., kept], [every[j] for j in kept]


def stored_names(archive: Archive, n_features: int) -> list[str] | None:
    """Return the archive's feature_names, if it has one for each column."""
    name = archive.find("feature_names")
    if name is None:
        return None
    variable = archive.variables[name]
    if variable.dtype.hasobject:
        fault = "is a pickle, which is never loaded; save it after .astype(str)"
    elif variable.rank > 1 or max(variable.shape, default=1) != n_features:
        fault = f"has shape {variable.shape}, but there are {n_features} columns"
    else:
        return [text or f"x{j}" for j, text in enumerate(as_texts(archive.read(name)))]
    note(f"{archive.path}: {name} {fault}. Columns are called x0, x1, ... instead.")
    return None


def as_texts(values: Array) -> list[str]:
    """Return each entry as a name."""
    entries = values.ravel().tolist()
    if values.dtype.kind == "f":
        return [f"{each:.15g}" for each in entries]
    return [tidy(e.decode(errors="replace") if isinstance(e, bytes) else str(e)) for e in entries]
