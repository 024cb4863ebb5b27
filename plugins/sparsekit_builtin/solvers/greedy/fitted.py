"""Pass on the coefficients that a pursuit found along the way, where a refit would agree."""

import sparsekit as sk
from sparsekit import toolkit as tk

_LEAST_DETERMINANT = 0.01  # Its reciprocal bounds every variance inflation, and so the digits lost.
_LEAST_VALUE = 1e4 * tk.EXACT  # The refit of an exact fit drops the columns that it does not need.


def solved_by_pursuit(
    problem: sk.StandardProblem, order: tk.Indices, values: tk.Array, determinant: float
) -> tk.Solved | None:
    """Take the coefficients of unit columns, whose Gram matrix has this determinant."""
    if determinant < _LEAST_DETERMINANT or not len(order):
        return None
    sizes = tk.row_sizes(values)
    if sizes[sizes.argmin()] < _LEAST_VALUE:
        return None
    places = order.argsort()
    support = order[places]
    return tk.Solved(problem, support, (values[places].T / problem.column_norms[support]).T)
