"""Orthogonal least squares."""

from sparsekit_builtin.solvers.greedy.pursuit import Pursuit


class OLS(Pursuit):
    """Orthogonal least squares (forward selection): add the column that lowers the residual most.

    Each step takes the largest |x_jᴴr| / ‖P·x_j‖, where P projects out the chosen columns. This
    is the method that SPAMS calls `omp`.
    """

    name = "ols"
    least_squares_rule = True
