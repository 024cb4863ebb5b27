"""Open any supported file, and read one array from it."""

from collections.abc import Callable
from pathlib import Path

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem, did_you_mean
from sparsekit.core.notices import note
from sparsekit.core.tables.cells import spelling
from sparsekit.core.tables.columns import informative
from sparsekit.core.tables.design import Coded, code_features, described
from sparsekit.core.tables.gaps import without_gaps
from sparsekit.core.tables.table import Table
from sparsekit.io.formats.archives import Archive, Variable, open_mtx, open_npy, open_npz
from sparsekit.io.formats.dialect import Dialect
from sparsekit.io.limits import reading
from sparsekit.io.tables.rows import some_rows
from sparsekit.io.tables.summaries import summary_rows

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
        if Path(f"{path}.bed").is_file():  # PLINK names its three files without an ending.
            return open_source(f"{path}.bed", dialect)
        if path.is_dir():
            raise InvalidProblem(f"{spec} is a folder, not a file.")
        beside = (each.name for each in path.parent.glob("*"))
        raise InvalidProblem(f"There is no file {spec}.{did_you_mean(path.name, beside)}")
    path, selector = located
    suffix = path.suffix.lower()
    if suffix in _PICKLES:
        raise InvalidProblem(f"{path} is a pickle, which is never loaded. Save it as .npz or CSV.")
    with reading(path, _EXPECTED.get(suffix, "")):
        if suffix in _WORKBOOKS:
            from sparsekit.io.formats.workbook import open_workbook

            sheet, selector = open_workbook(path, selector, dialect)
            return _data_rows(sheet, dialect), selector
        source = _open(path, suffix, dialect)
    return _data_rows(source, dialect) if isinstance(source, Table) else source, selector


def _open(path: Path, suffix: str, dialect: Dialect) -> Source:
    """Each format's libraries are imported only for a file that needs them."""
    if suffix in (".npy", ".npz"):
        return (open_npy if suffix == ".npy" else open_npz)(path)
    if path.name.lower().endswith((".mtx", ".mtx.gz")):
        return open_mtx(path)
    if suffix == ".mat":
        from sparsekit.io.formats.matlab import open_mat

        return open_mat(path)
    if suffix in (".bed", ".bim", ".fam"):
        from sparsekit.io.formats.plink import open_plink

        return open_plink(path)
    if suffix in (".parquet", ".pq", ".dta"):
        from sparsekit.io.formats.frames import open_parquet, open_stata

        return (open_stata if suffix == ".dta" else open_parquet)(path)
    from sparsekit.io.formats.decoding import as_utf8
    from sparsekit.io.formats.delimited import parse_table
    from sparsekit.io.formats.libsvm import is_libsvm, open_libsvm

    with as_utf8(path, dialect.encoding) as text:
        if dialect.delimiter is None and is_libsvm(text):
            return open_libsvm(text, path)
        return parse_table(text, dialect, str(path))


def _data_rows(table: Table, dialect: Dialect) -> Table:
    if dialect.all_rows or not (skipped := summary_rows(table)).any():
        return table
    note(
        f"{table.source}: skipped {some_rows(table.frame.index[skipped])} of totals, means or "
        "remarks. --all-rows reads them as data."
    )
    return table.take(~skipped)


def read_array(spec: str | Path, dialect: Dialect | None = None) -> Array:
    """Read one dense array from any file that `sparsekit solve` reads.

    "file.mat:A" and "file.mat:data.avg" pick a variable, "book.xlsx:Sheet2" a sheet, and
    "table.csv:a,b" columns. Otherwise it is the array called X, or the only matrix. Of a table,
    labels are left out and factors become indicator columns.
    """
    source, selector = open_source(spec, dialect or Dialect())
    return array_in(source, selector, "X", lambda each: each.rank >= 2)


def array_in(
    source: Source,
    selector: str | None,
    role: str,
    suits: Callable[[Variable], bool] = lambda _: True,
) -> Array:
    """Return what a selector names: by default a whole table, or the variable for a role."""
    if isinstance(source, Table):
        return without_gaps(source, coded_columns(source, selector))
    return source.read(selector or source.choose(role, suits))


def coded_columns(table: Table, selector: str | None) -> Coded:
    """Return the columns that a selector names, or else all that are not labels."""
    columns = table.find([selector]) if selector else informative(table, range(len(table.names)))
    return described(table, code_features(table, columns))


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
    return list(map(spelling, values.ravel().tolist()))
