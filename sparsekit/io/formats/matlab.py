"""MATLAB files of every version. Fields of structs are variables too: data.avg."""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from scipy.io import matlab
from scipy.sparse import csc_array

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.memory import check_fits
from sparsekit.io.formats.archives import Archive, Variable

_INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
_NUMERIC = {"double": float, "single": np.float32, "logical": bool, "sparse": float}
_NUMERIC |= {name: np.dtype(name).type for name in _INTEGERS}
_CONTAINERS = ("struct", "cell", "char")
_OBJECTS = (matlab.MatlabOpaque, matlab.MatlabFunction, matlab.MatlabObject)

_Entry = tuple[str, tuple[int, ...], str]
"""A variable's name, shape and MATLAB class."""


def open_mat(path: Path) -> Archive:
    """Open a .mat file. Its plain arrays are loaded when asked for, in MATLAB's orientation."""
    is_hdf5 = h5py.is_hdf5(path)
    variables, unread = {}, {}
    for name, shape, kind in _hdf5_entries(path) if is_hdf5 else _entries(path):
        load = partial(_load_hdf5 if is_hdf5 else _load, path, name)
        if kind in _NUMERIC:
            variables[name] = Variable(shape, np.dtype(_NUMERIC[kind]), load, kind == "sparse")
        elif kind in _CONTAINERS:
            try:
                variables.update(_flattened(name, load()))
            except InvalidProblem as refusal:  # It must not keep the other variables from use.
                unread[name] = str(refusal)
        else:
            unread[name] = (
                f"{path}:{name} is a MATLAB object, which only MATLAB can read. Save it as plain "
                "arrays and cell arrays of char, or with writetable."
            )
    return Archive(path, variables, unread=unread)


def _entries(path: Path) -> list[_Entry]:
    try:
        entries = matlab.whosmat(path)
    except TypeError:  # SciPy cannot list an object such as a table, so ask about each variable.
        with path.open("rb") as stream:
            entries = [_entry(*part) for part in matlab.varmats_from_mat(stream)]
    return [
        (name, tuple(map(int, shape)), kind)
        for name, shape, kind in entries
        if name and not name.startswith("__")
    ]


def _entry(name: str, file: Any) -> Any:
    try:
        return matlab.whosmat(file)[0]
    except TypeError:
        return name, (), "object"


def _load(path: Path, name: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # About objects, which are passed over.
        return _plain(matlab.loadmat(path, variable_names=[name], squeeze_me=True)[name])


def _plain(value: Any) -> Any:
    """Return structs as dictionaries, cells as lists, and objects as None."""
    if isinstance(value, _OBJECTS):
        return None
    if isinstance(value, np.ndarray) and value.dtype.names:
        return {field: _plain(value[field]) for field in value.dtype.names}
    if isinstance(value, np.ndarray) and value.dtype.hasobject:
        return [*map(_plain, value)] if value.ndim else _plain(value.item())
    return value


def _class_of(node: Any) -> str:
    if "MATLAB_sparse" in node.attrs:
        return "sparse"
    return str(np.asarray(node.attrs.get("MATLAB_class", "double")).astype(str))


def _hdf5_entries(path: Path) -> list[_Entry]:
    with h5py.File(path) as file:
        names = [name for name in file if not name.startswith("#")]
        return [(name, _shape(file[name]), _class_of(file[name])) for name in names]


def _shape(node: Any) -> tuple[int, ...]:
    if "MATLAB_sparse" in node.attrs:
        return int(node.attrs["MATLAB_sparse"]), len(node["jc"]) - 1
    return (0, 0) if "MATLAB_empty" in node.attrs else getattr(node, "shape", ())[::-1]


def _load_hdf5(path: Path, name: str) -> Any:
    with h5py.File(path) as file:
        if _class_of(file[name]) in (*_CONTAINERS, "sparse"):  # These are loaded whole.
            check_fits(f"{path}:{name}", (_size(file[name]),))
        return _from_hdf5(file[name])


def _size(node: Any) -> int:
    if isinstance(node, h5py.Group):
        return sum(map(_size, node.values()))
    if node.dtype.hasobject:
        check_fits(node.name, node.shape)
        return sum(_size(node.file[reference]) for reference in node[()].flat)
    return int(math.prod(node.shape))


def _from_hdf5(node: Any) -> Any:
    """Return what `_plain` does for the older versions."""
    kind = _class_of(node)
    if kind == "sparse":
        if "data" not in node:
            return csc_array(_shape(node))
        return csc_array((_numbers(node["data"]), node["ir"][()], node["jc"][()]), _shape(node))
    if "MATLAB_empty" in node.attrs:
        return np.empty(0)
    if kind not in (*_NUMERIC, *_CONTAINERS):
        return None
    if isinstance(node, h5py.Group):
        return {field: _from_hdf5(child) for field, child in node.items()}
    if node.dtype.hasobject:
        entries = [_from_hdf5(node.file[reference]) for reference in node[()].flat]
        return entries[0] if len(entries) == 1 else entries
    values = _numbers(node).T.squeeze()
    if kind != "char":
        return values
    lines = [row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(values)]
    return lines[0] if len(lines) == 1 else lines


def _numbers(node: Any) -> Array:
    values: Array = node[()]
    return values["real"] + 1j * values["imag"] if values.dtype.names else values


def _flattened(name: str, value: Any) -> Iterator[tuple[str, Variable]]:
    if isinstance(value, dict):
        for field in sorted(value):
            yield from _flattened(f"{name}.{field}", value[field])
        return
    if isinstance(value, list) and any(isinstance(entry, str) for entry in value):
        value = ["" if getattr(entry, "size", 1) == 0 else entry for entry in value]
    if isinstance(value, list) and not (
        all(isinstance(entry, str) for entry in value) or all(map(_is_one_number, value))
    ):
        for position, entry in enumerate(value, start=1):
            yield from _flattened(f"{name}.{position}", entry)
        return
    array = value if hasattr(value, "toarray") else np.asarray(value)
    if array.dtype.kind == "U":  # The rows of a char matrix are padded with spaces.
        array = np.asarray(np.strings.rstrip(array))
    if not array.dtype.hasobject and all(array.shape):
        yield name, Variable.holding(array)


def _is_one_number(value: Any) -> bool:
    return isinstance(value, int | float | complex) or getattr(value, "shape", None) == ()
