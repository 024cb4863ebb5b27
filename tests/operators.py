"""Operators and planted problems that the tests and benchmarks of large matrices share."""

import numpy as np
from scipy import fft, sparse
from scipy.sparse.linalg import LinearOperator


class Counted(LinearOperator):
    """An operator that counts its products."""

    def __init__(self, shape, forward, backward, dtype=float):
        super().__init__(np.dtype(dtype), shape)
        self.forward, self.backward, self.products = forward, backward, 0

    def _matvec(self, coef):
        self.products += 1
        return self.forward(coef.ravel())

    def _rmatvec(self, vector):
        self.products += 1
        return self.backward(vector.ravel())


def partial_transform(n, d, rng, gains=1.0, fourier=False):
    """Random signs, a DCT or a DFT, then random rows, each times its gain."""
    signs, rows = rng.choice([-1.0, 1.0], d), np.sort(rng.choice(d, n, replace=False))
    there, back = (fft.fft, fft.ifft) if fourier else (fft.dct, fft.idct)

    def backward(vector):
        full = np.zeros(d, vector.dtype)
        full[rows] = gains * vector
        return signs * back(full, norm="ortho")

    def forward(coef):
        return gains * there(signs * coef, norm="ortho")[rows]

    return Counted((n, d), forward, backward, complex if fourier else float)


def ricker(width, half_length=None):
    """The wavelet whose zero crossings are `width` samples from its peak."""
    half_length = half_length or int(6 * width)
    times = np.arange(-half_length, half_length + 1) / width
    return (1 - times**2) * np.exp(-(times**2) / 2)


def convolution(length, kernel):
    """Convolution with a centred kernel of odd length."""
    return Counted(
        (length, length),
        lambda coef: np.convolve(coef, kernel, "same"),
        lambda vector: np.correlate(vector, kernel, "same"),
        kernel.dtype,
    )


def random_sparse(n, d, density, rng):
    """Compressed columns with standard normal entries at random places."""
    starts = np.append(0, rng.binomial(n, density, d).cumsum()).astype(np.int32)
    rows = rng.integers(n, size=starts[-1], dtype=np.int32)
    X = sparse.csc_matrix((rng.standard_normal(starts[-1]), rows, starts), (n, d))
    X.sum_duplicates()
    return X


def plant(X, k, noise, rng, signs=(-1, 1)):
    """Return y, the support and θ, whose entries have sizes from 0.5 to 2."""
    support, coef = np.sort(rng.choice(X.shape[1], k, replace=False)), np.zeros(X.shape[1])
    coef[support] = rng.uniform(0.5, 2, k) * rng.choice(signs, k)
    return X @ coef + noise * rng.standard_normal(X.shape[0]), support, coef


def n_wrong(found, support):
    """Count the entries that are missed or false."""
    return len(np.setxor1d(found, support))
