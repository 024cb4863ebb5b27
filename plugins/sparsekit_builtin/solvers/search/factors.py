"""Factors of Hermitian matrices with a diagonal of about 1, without NumPy's overhead."""

import numpy as np
from scipy.linalg import get_lapack_funcs

from sparsekit import toolkit as tk

_RESCUES = (1e-10, 1e-7, 1e-4)


def cholesky(gram: tk.Array, ridge: float = 1e-12) -> tk.Array:
    """Return the lower factor of gram + ridge·I, with more ridge if rounding calls for it."""
    factorize = get_lapack_funcs("potrf", [gram])
    for rescue in (0.0, *_RESCUES):
        loaded = gram.copy()
        loaded.ravel()[:: len(gram) + 1] += ridge + rescue
        factor, failed = factorize(loaded, 1)
        if not failed:
            break
    return np.asarray(factor)


def triangular_inverse(lower: tk.Array) -> tk.Array:
    """Invert a lower triangle."""
    return np.asarray(get_lapack_funcs("trtri", [lower])(lower, 1)[0])


def inverse(gram: tk.Array, ridge: float) -> tk.Array:
    """Invert gram + ridge·I, so that the result stays positive definite."""
    root = triangular_inverse(cholesky(gram, ridge))
    return np.asarray(root.conj().T @ root)
