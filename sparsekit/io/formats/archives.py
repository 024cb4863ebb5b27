"""Files of arrays: .npy, .npz and .mtx. Shapes are known before any data is loaded."""

import gzip
import zipfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import IO, Any, Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem, did_you_mean
from sparsekit.core.memory import check_fits, check_sparse_fits
from sparsekit.core.tables.table import Table
from sparsekit.core.text import listed
from sparsekit.io.limits import reading


@dataclass(frozen=True)
class Variable:
    """One array in a file."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    load: Callable[[], Any]
    is_sparse: bool = False

    @classmethod
    def holding(cls, array: Any) -> Self:
        """Return the variable of an array that is already loaded."""
        return cls(array.shape, array.dtype, lambda: array, hasattr(array, "toarray"))

    @property
    def is_numeric(self) -> bool:
        """Whether it holds numbers."""
        return self.dtype.kind in "biufc"

    @property
    def rank(self) -> int:
        """The number of axes longer than 1: MATLAB stores scalars and vectors as matrices."""
        return sum(length > 1 for length in self.shape)


@dataclass(frozen=True)
class Archive:
    """The arrays of one file, by name."""

    path: Path
    variables: dict[str, Variable]
    unread: Mapping[str, str] = field(default_factory=dict)
    """The variables that cannot be used, each with the reason."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """The keyword arguments for `Problem` that the format implies."""
    samples: Table | None = None
    """The labels and targets of X's rows, if they come as a table."""
    about_columns: Mapping[str, Array] = field(default_factory=dict)
    sole_target: str = ""
    """The name of the format, if it has one target and that is no column of X."""

    def find(self, name: str) -> str | None:
        """Return the variable of this name, or else the only one that differs in letter case.

        In a file that holds nothing but one struct, a field needs no prefix.
        """
        if name in self.variables:
            return name
        roots = {known.partition(".")[0] for known in self.variables}
        wanted = {name.casefold(), f"{roots.pop()}.{name}".casefold() if len(roots) == 1 else None}
        alike = [known for known in self.variables if known.casefold() in wanted]
        return alike[0] if len(alike) == 1 else None

    def read(self, name: str) -> Array:
        """Load one variable as a dense array."""
        values = self.load(name)
        if isinstance(values, np.ndarray):
            return values
        check_fits(f"{self.path}:{name}", values.shape)
        return np.asarray(values.toarray())

    def load(self, name: str) -> Any:
        """Load one variable in its own type. A sparse matrix stays sparse."""
        found = self.find(name)
        if found is None and name.partition(".")[0] in self.unread:
            raise InvalidProblem(self.unread[name.partition(".")[0]])
        if found is None:
            raise InvalidProblem(
                f"{self.path} has no array called {name!r}.{did_you_mean(name, self.variables)} "
                f"It holds: {self.listing()}."
            )
        variable, what = self.variables[found], f"{self.path}:{found}"
        if variable.dtype.hasobject:
            raise InvalidProblem(
                f"{what} holds Python objects (a pickle), which are never loaded. "
                "Save plain arrays: use .astype(float), .astype(str) or .toarray() first, and "
                "numpy.savez(file, **arrays) for a dictionary."
            )
        if variable.dtype.names:
            raise InvalidProblem(
                f"{what} holds records with named fields. Save it as a table: "
                "pandas.DataFrame(records).to_csv(file)."
            )
        if variable.is_sparse:
            check_sparse_fits(what, variable.shape, 0)
        else:
            check_fits(what, variable.shape, variable.dtype.itemsize)
        with reading(self.path):
            value = variable.load()
            if hasattr(value, "tocsc"):
                return value.tocsc() if value.ndim == 2 else value.toarray()
            return np.asarray(value).reshape(variable.shape)

    def choose(self, role: str, suits: Callable[[Variable], bool] = lambda _: True) -> str:
        """Return the variable called `role`, or else the only numeric one that suits."""
        if len(self.variables) == 1:
            return next(iter(self.variables))
        found = self.find(role)
        if found and (found == role or suits(self.variables[found])):  # x is often the signal.
            return found
        suited = [name for name, each in self.variables.items() if each.is_numeric and suits(each)]
        if len(suited) == 1:
            return suited[0]
        raise InvalidProblem(
            f"It is unclear which array in {self.path} is {role}. Name it, as in "
            f"{self.path}:{(suited or ['NAME'])[0]}. The candidates: {self.listing(suited)}."
        )

    def listing(self, names: Sequence[str] = ()) -> str:
        """Return some or all variables with their shapes."""
        described = [f"{name} {self.variables[name].shape}" for name in names or self.variables]
        unread = " (MATLAB objects, such as tables and strings, cannot be read)"
        return (listed(described, most=30) or "nothing") + (unread if self.unread else "")


def open_npy(path: Path) -> Archive:
    """Open a single NumPy array."""
    with path.open("rb") as stream:
        variable = Variable(*_header(stream), partial(np.load, path, allow_pickle=False))
    return Archive(path, {path.stem: variable})


def open_npz(path: Path) -> Archive:
    """Open several NumPy arrays, or one matrix from `scipy.sparse.save_npz`."""

    def load(name: str) -> Any:
        with np.load(path, allow_pickle=False) as arrays:
            return arrays[name]

    variables = {}
    with zipfile.ZipFile(path) as zipped:
        for member in zipped.namelist():
            if member.endswith(".npy"):
                with zipped.open(member) as stream:
                    variables[member[:-4]] = Variable(*_header(stream), partial(load, member))
    archive = Archive(path, variables)
    if {"format", "shape", "data"} <= variables.keys():
        from scipy.sparse import load_npz

        check_fits(f"{path}:data", variables["data"].shape)
        shape = tuple(archive.read("shape").tolist())
        matrix = Variable(shape, variables["data"].dtype, partial(load_npz, path), True)
        return Archive(path, {path.stem: matrix})
    return archive


def _header(stream: IO[bytes]) -> tuple[tuple[int, ...], np.dtype[Any]]:
    first_version = np.lib.format.read_magic(stream) == (1, 0)
    layout = np.lib.format
    read = layout.read_array_header_1_0 if first_version else layout.read_array_header_2_0
    shape, _, dtype = read(stream)
    return shape, dtype


def open_mtx(path: Path) -> Archive:
    """Open a Matrix Market file."""
    from scipy.io import mminfo, mmread

    def load() -> Any:
        # SciPy would read 1,5 as 1 and Fortran's 1.5D+02 as 1.5.
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            entries = dropwhile(lambda line: line.lstrip()[:1] in (b"%", b""), stream)
            for block in chain(islice(entries, 1), iter(lambda: stream.read(2**16), b"")):
                if b"," in block or b"d" in block.lower():
                    raise InvalidProblem(f"{path}: numbers must be written as 1.5 or 1.5e+02.")
        return mmread(path)

    rows, columns, n_stored, layout, kind, _ = mminfo(path)
    if is_sparse := layout == "coordinate":
        check_sparse_fits(str(path), (rows, columns), n_stored)
    dtype = np.dtype(complex if kind == "complex" else float)
    return Archive(path, {path.stem: Variable((rows, columns), dtype, load, is_sparse)})
