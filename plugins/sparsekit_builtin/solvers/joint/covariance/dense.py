"""Dense linear algebra, real or complex, without the overhead of NumPy's general wrappers."""

import numpy as np

from sparsekit import toolkit as tk

_WELL_CONDITIONED = 1e-6  # With less noise than this share of the energy, Σ is never formed.
_INDEPENDENT = 1e-3  # With less of a column's energy outside the earlier ones, QR is needed.
_BLOCK = 2**18  # Entries.


def gram(rows: tk.Array) -> tk.Array:
    """Return rows·rowsᴴ."""
    return rows @ rows.conj().T


def real_product(A: tk.Array, B: tk.Array) -> tk.Array:
    """Return Re(A∘B̄)."""
    return A.real * B.real + A.imag * B.imag if A.dtype.kind == "c" else A * B


def row_products(A: tk.Array, B: tk.Array) -> tk.Array:
    """Return the real part of the inner product of each row of A with that of B."""
    real = A.real.dtype
    products: tk.Array = np.vecdot(A.view(real), B.view(real))
    return products


def row_blocks(rows: tk.Array) -> list[tk.Array]:
    """Split a matrix into views that are large enough for BLAS, and small beside a large X."""
    count = max(256, _BLOCK // rows.shape[1])
    return [rows[start : start + count] for start in range(0, len(rows), count)]


def triangular_factor(Y: tk.Array) -> tk.Array:
    """Return a lower triangular F with F·Fᴴ = Y·Yᴴ, without squaring the condition number."""
    packed = tk.lapack("geqrf", Y.dtype.char)(Y.T, lwork=32 * len(Y))[0]
    return np.asarray(np.triu(packed[: len(Y)]).T)


def root_of_covariance(scaled: tk.Array, noise: float) -> tk.Array:
    """Return a lower triangular C with C·Cᴴ = scaled·scaledᴴ + noise·I."""
    n, herk = len(scaled), tk.blas("herk", scaled.dtype.char)
    if not scaled.size:
        return np.diag(np.full(n, noise**0.5, scaled.dtype))
    if noise < _WELL_CONDITIONED * tk.energy(scaled.ravel("K")):
        return triangular_factor(np.concatenate([scaled, np.sqrt(noise) * np.eye(n)], axis=1))
    if scaled.flags.f_contiguous:
        covariance = herk(1.0, scaled, lower=1)
    else:  # This spares BLAS a transposed copy.
        covariance = herk(1.0, scaled.T, trans=2, lower=1).conj()
    covariance.T.flat[:: n + 1] += noise
    return np.asarray(tk.lapack("potrf", scaled.dtype.char)(covariance, lower=1, overwrite_a=1)[0])


def onto_range(X: tk.Array, Y: tk.Array) -> tuple[tk.Array, tk.Array, float]:
    """Return a tall X and Y in an orthonormal basis of X's range, and the energy of Y outside."""
    trsm, products = tk.blas("trsm", X.dtype.char), X.conj().T @ X
    triangle, failed = tk.lapack("potrf", X.dtype.char)(products)
    if failed or (triangle.diagonal().real ** 2 < _INDEPENDENT * products.diagonal().real).any():
        basis, triangle = np.linalg.qr(X)
        inside = tk.correlate(basis, Y)
        return triangle, inside, tk.energy(Y - basis @ inside)
    inside = trsm(1.0, triangle, tk.correlate(X, Y), trans_a=2)
    return triangle, inside, tk.energy(Y - X @ trsm(1.0, triangle, inside))
