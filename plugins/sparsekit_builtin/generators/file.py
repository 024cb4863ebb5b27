"""The user's own matrix as a design."""

import logging
import re
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


class File(sk.Design):
    """Your own matrix, from any file that `solve` reads: file:path=X.npy or file:path=data.mat:A.

    Signals are planted on all of its columns, and the noise level is in the units of its entries.
    With fewer measurements than it has rows, each trial takes some of the rows.
    """

    name = "file"
    path: Annotated[str, sk.Option("The file, and after a colon the variable in it.")]
    rows: Annotated[
        Literal["random", "first"], sk.Option("Which rows a trial takes, if not all.")
    ] = "random"
    scale: Annotated[
        bool, sk.Option("Give each column a mean square of 1, as the random designs have.")
    ] = False

    def fixed_matrix(self) -> tk.Array:
        return _read(self.path, self.scale, _stamp(self.path))

    def sample(self, n_measurements: int, n_features: int, rng: np.random.Generator) -> tk.Array:
        X = self.fixed_matrix()
        if n_measurements > len(X) or n_features != X.shape[1]:
            raise sk.InvalidProblem(
                f"{self.path} has {len(X)} rows and {X.shape[1]} columns, so it cannot give "
                f"{n_measurements} measurements of {n_features} features."
            )
        if self.rows == "first" or n_measurements == len(X):
            return X[:n_measurements]
        return X[np.sort(rng.choice(len(X), n_measurements, replace=False))]


def _stamp(spec: str) -> tuple[int, ...]:
    """Return something that changes when the file does, with or without a variable after it."""
    path = Path(spec).expanduser()
    while ":" in path.name and not path.exists():
        path = path.with_name(path.name.rpartition(":")[0] or "_")
    if not path.exists():
        return ()
    facts = path.stat()
    return facts.st_ino, facts.st_size, facts.st_mtime_ns


def _without_options(message: str) -> str:
    """Drop the sentences that advise an option of `solve`, which a sweep does not have."""
    sentences = re.split(r"(?<=[.?]) (?=[A-Z]|--)", re.sub(r" \(--[a-z-]+\)", "", message))
    return " ".join([sentences[0], *(s for s in sentences[1:] if not re.search("--[a-z]", s))])


def _read_array(spec: str) -> tk.Array:
    def reword(note: logging.LogRecord) -> bool:
        note.msg, note.args = _without_options(note.getMessage()), ()
        return True

    logger = logging.getLogger("sparsekit")
    logger.addFilter(reword)
    try:
        return sk.read_array(spec)
    except sk.SparsekitError as error:
        if (cause := _without_options(str(error))) == str(error):
            raise
        raise type(error)(
            f"{cause} For a design, correct the file, name its columns as in "
            "file:path=table.csv:a,b, or save the matrix as .npy."
        ) from None
    finally:
        logger.removeFilter(reword)


@lru_cache(maxsize=1)
def _read(spec: str, scale: bool, stamp: tuple[int, ...]) -> tk.Array:
    stored = _read_array(spec)
    if stored.ndim != 2:
        raise sk.InvalidProblem(f"{spec} has shape {stored.shape}, but a design is a matrix.")
    checked = sk.Problem(stored, np.zeros(len(stored)))
    if not scale:
        return checked.matrix.dense()
    sizes = checked.column_norms / np.sqrt(len(stored))
    scaled: tk.Array = checked.matrix.dense() / np.where(sizes > 0, sizes, 1)
    scaled.setflags(write=False)
    return scaled
