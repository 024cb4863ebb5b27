"""Pass on the coefficients that a pursuit found along the way, where a refit would agree."""

from typing import Any

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

_LEAST_VOLUME = 0.01  # No variance inflation is above one over this.
_LEAST_VALUE = 1e4 * tk.EXACT  # The refit of an exact fit drops the columns that it does not need.


def fitted_estimate(
    problem: sk.StandardProblem, support: tk.Indices, values: tk.Array, volume: float, **rest: Any
) -> sk.Estimate:
    """Return the estimate for unit columns with these `values` and this Gram determinant."""
    if volume < _LEAST_VOLUME or problem.amplitudes != "any" or not len(support):
        return sk.Estimate(support=support, **rest)
    sizes = tk.row_sizes(values)
    if sizes[sizes.argmin()] < _LEAST_VALUE:
        return sk.Estimate(support=support, **rest)
    coef = np.zeros((problem.n_features, *values.shape[1:]), values.dtype)
    coef[support] = (values.T / problem.column_norms[support]).T
    return sk.Estimate(support=support, coef=coef, is_fitted=True, **rest)
