"""The Gaussian half of expectation propagation: what the data say of each coefficient.

Given sites θ_j ~ N(a_j, t_j), let K = X diag(t) Xᴴ + s²I, S_j = x_jᴴK⁻¹x_j and
q_j = x_jᴴK⁻¹(y − Xa). Without its own site, θ_j is seen as a_j + q_j/S_j with variance 1/S_j − t_j.
"""

from functools import cached_property

import numpy as np
from scipy.linalg import eigh, get_blas_funcs, get_lapack_funcs, solve_triangular

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search import factors

_EXACT_UP_TO = 1.5e8  # Multiply-adds for one exact round.
_SINGLE_FROM = 3e5  # Multiply-adds from which single precision, which is twice as fast, pays.
_SINGLE_NOISE = 1e-5  # Of the trace of K: with less noise its factor needs double precision.


class Cavities:
    """Exact cavities, at the cost of a factorisation per round.

    Attributes:
        is_tied: Whether the problem is so large that all sites must share one variance. A round
            is then two passes over X after one eigendecomposition, as in vector approximate
            message passing (Rangan, Schniter and Fletcher, 2019).
        setup_work, round_work: In the units of `Findings`.
    """

    def __init__(self, problem: sk.Problem) -> None:
        self._X, self._y, self._n_rows = problem.X, problem.y, problem.n_measurements
        self._energies, self._outside = problem.column_norms**2, 0.0
        rank, d = min(problem.X.shape), problem.n_features
        width = problem.X.itemsize / 8
        self.setup_work = 0.0
        if self._n_rows > d:  # d rows hold all that a tall X says.
            norms = problem.column_norms
            lower = factors.cholesky(self._X.conj().T @ self._X / np.outer(norms, norms))
            self._y = solve_triangular(lower, tk.correlate(self._X, self._y) / norms, lower=True)
            self._X = np.ascontiguousarray(lower.conj().T * norms)
            self._outside = max(tk.energy(problem.y) - tk.energy(self._y), 0.0)
        self._allows_single = rank * rank * d > _SINGLE_FROM and self._energies.min() > 1e-12
        self.is_tied = rank * rank * d > _EXACT_UP_TO
        self.round_work = 1.5e5 + 100 * d + 0.07 * rank * rank * d * width**2
        if self.is_tied:
            rough = _in_single_precision(self._X)  # Tying the sites loses far more than this.
            spectrum, basis = eigh(rough @ rough.conj().T, driver="evd")
            self._spectrum, self._basis = (
                spectrum.clip(0).astype(float),
                basis.astype(self._X.dtype),
            )
            self.round_work = 1.5e5 + 100 * d + rank * d * width
        if self.is_tied or self._n_rows > d:
            self.setup_work = (0.02 * problem.X.size * rank + 0.2 * rank**3) * width**2

    def __call__(
        self, means: tk.Array, variances: tk.Array, noise: float
    ) -> tuple[tk.Array, tk.Array, float]:
        """Return each cavity's mean and variance, and a better estimate of the noise variance."""
        solve = self._tied if self.is_tied else self._exact
        precisions, weighted, trace = solve(variances, noise, self._y - self._X @ means)
        # MacKay's update: the posterior mean's residual, over the degrees of freedom left to it.
        spare = noise * trace + (self._n_rows - len(self._y))
        learned = (noise**2 * tk.energy(weighted) + self._outside) / spare
        errors = np.maximum(1 / precisions - variances, noise / self._energies)
        return means + tk.correlate(self._X, weighted) / precisions, errors, learned

    def _exact(
        self, variances: tk.Array, noise: float, miss: tk.Array
    ) -> tuple[tk.Array, tk.Array, float]:
        """Return S, K⁻¹·miss and the trace of K⁻¹."""
        trace = variances @ self._energies
        X = self._single if self._allows_single and noise > _SINGLE_NOISE * trace else self._X
        # X.T is in LAPACK's order as it stands, which makes these the conjugates of K and L⁻¹.
        gram, times = get_blas_funcs(("herk" if X.dtype.kind == "c" else "syrk", "trmm"), [X])
        cholesky, invert = get_lapack_funcs(("potrf", "trtri"), [X])
        K = gram(1.0, (X * np.sqrt(variances).astype(X.real.dtype)).T, trans=2, lower=1)
        K.flat[:: len(K) + 1] += noise + 1e-13 * trace
        root = invert(cholesky(K, lower=1, overwrite_a=1)[0], lower=1, overwrite_c=1)[0]
        white = times(1.0, root, X.T, side=1, lower=1, trans_a=2)
        weighted = root.T @ (root @ miss.conj()).conj()
        return tk.column_norms(white.T).astype(float) ** 2, weighted, tk.energy(root.T)

    @cached_property
    def _single(self) -> tk.Array:
        return _in_single_precision(self._X)

    def _tied(
        self, variances: tk.Array, noise: float, miss: tk.Array
    ) -> tuple[tk.Array, tk.Array, float]:
        gains = 1 / (variances[0] * self._spectrum + noise)
        precisions = np.full(len(variances), self._spectrum @ gains / len(variances))
        return precisions, self._basis @ (gains * tk.correlate(self._basis, miss)), gains.sum()


def _in_single_precision(X: tk.Array) -> tk.Array:
    return X.astype(np.complex64 if X.dtype.kind == "c" else np.float32)
