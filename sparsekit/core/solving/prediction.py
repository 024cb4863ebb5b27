"""Apply fitted coefficients to new rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, is_frame
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.forms import checked_matrix
from sparsekit.core.text import listed


def predicted(X: Any, coef: Array, intercept: Any, names: Sequence[str] | None) -> Array:
    """Return Xθ plus the intercept. Of a DataFrame, only the columns that are used are needed."""
    if coef.ndim == 3:
        raise InvalidProblem("With bands, multiply each dictionary by its own part of `coef`.")
    if names is not None and is_frame(X):
        used = np.flatnonzero(coef.reshape(len(coef), -1).any(axis=1)).tolist()
        places = {str(name): place for place, name in enumerate(X.columns)}
        if missing := [names[j] for j in used if names[j] not in places]:
            raise InvalidProblem(f"X lacks columns that the fit uses: {listed(missing)}.")
        if not used:
            return np.asarray(np.zeros((len(X), *coef.shape[1:])) + intercept)
        if len(set(names)) == len(names):
            X, coef = X.iloc[:, [places[names[j]] for j in used]], coef[used]
    matrix = checked_matrix(X).matrix
    if matrix.shape[1] != len(coef):
        raise InvalidProblem(f"X has {matrix.shape[1]} columns, but the fit has {len(coef)}.")
    return np.asarray(matrix.times(coef) + intercept)
