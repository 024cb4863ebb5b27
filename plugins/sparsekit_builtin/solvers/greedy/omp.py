"""Orthogonal matching pursuit."""

from sparsekit_builtin.solvers.greedy.pursuit import Pursuit


class OMP(Pursuit):
    """Orthogonal matching pursuit: add the column most correlated with the residual.

    Each step takes the largest |x_jᴴr| / ‖x_j‖ and refits y on the chosen columns.

    Tropp and Gilbert, "Signal recovery from random measurements via orthogonal matching
    pursuit", IEEE Transactions on Information Theory 53(12), 2007.
    """

    name = "omp"
    least_squares_rule = False
