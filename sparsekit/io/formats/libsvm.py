"""The libsvm or svmlight format: on each line a target, then index:value for what is not zero."""

import codecs
import re
from itertools import chain, islice
from pathlib import Path

import numpy as np

from sparsekit.core.memory import check_sparse_fits
from sparsekit.io.formats.archives import Archive, Variable
from sparsekit.io.limits import needs_extra

_LINE = re.compile(rb"[-+.,\deE]+(\s+qid:\d+)?(\s+\d+:[-+.\w]+)*")


def is_libsvm(text: Path) -> bool:
    """Say whether the first lines of a UTF-8 file are in this format, which has no usual ending."""
    with text.open("rb") as stream:
        lines = (line.removeprefix(codecs.BOM_UTF8).partition(b"#")[0].strip() for line in stream)
        head = list(islice(filled := filter(None, lines), 20))
        if not all(map(_LINE.fullmatch, head)):
            return False
        # A row of zeros is a target alone, and a sparse file may start with many.
        first = next((line for line in chain(head, islice(filled, 10_000)) if b":" in line), b"")
    return _LINE.fullmatch(first) is not None


def open_libsvm(text: Path, path: Path) -> Archive:
    """Read `text`, the plain form of `path`. Each column is named after its index in the file."""
    with needs_extra("libsvm", f"Reading {path}"):
        from sklearn.datasets import load_svmlight_file

    with text.open("rb") as stream:
        if stream.read(3) != codecs.BOM_UTF8:
            stream.seek(0)
        X, y = load_svmlight_file(stream, zero_based=True)
    check_sparse_fits(str(path), X.shape, X.nnz)
    first = int(X.indices.all())  # Most files count from 1.
    names = np.strings.add("feature", np.arange(first, X.shape[1]).astype("U10"))
    arrays = {"X": X[:, first:], "y": y, "feature_names": names}
    variables = {name: Variable.holding(array) for name, array in arrays.items()}
    return Archive(path, variables, settings={"intercept": True}, sole_target="libsvm")
