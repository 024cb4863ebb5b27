"""The Gaussian half of expectation propagation: what the data say of each coefficient.

Given sites θ_j ~ N(a_j, t_j), let K = X diag(t) Xᴴ + s²I, S_j = x_jᴴK⁻¹x_j and
q_j = x_jᴴK⁻¹(y − Xa). Without its own site, θ_j is seen as a_j + q_j/S_j with variance 1/S_j − t_j.
"""

from functools import cached_property

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

_EXACT_UP_TO = 1.5e8  # Multiply-adds for one exact round.
_SINGLE_NOISE = 1e-5  # Of the trace of K: with less noise its factor needs double precision.
_LARGEST_SIDE = 3000  # An eigendecomposition cannot be interrupted, and this one takes a second.


def setup_work(problem: sk.StandardProblem) -> float:
    """Return the work before the first round, which needs X as a dense array."""
    (n, d), rank = problem.matrix.shape, min(problem.matrix.shape)
    if rank > _LARGEST_SIDE or problem.matrix.is_large:
        return np.inf
    return tk.MULTIPLY * rank**2 * (max(n, d) / 2 + 5 * rank) if rank**2 * d > _EXACT_UP_TO else 0.0


class Cavities:
    """Exact cavities, at the cost of a factorisation per round.

    Attributes:
        is_tied: Whether the problem is so large that all sites must share one variance. A round
            is then two passes over X after one eigendecomposition, as in vector approximate
            message passing (Rangan, Schniter and Fletcher, 2019).
        round_work: In the units of `Matrix.cost`.
    """

    def __init__(self, problem: sk.StandardProblem) -> None:
        self._n_rows, self._energies = problem.n_measurements, problem.column_norms**2
        problem = problem.in_fewest_rows()
        self._X, self._y = problem.X, problem.y
        rank, d = self._X.shape
        self.is_tied = rank * rank * d > _EXACT_UP_TO
        self.round_work = 100 * d + (2 * problem.matrix.cost(0 if self.is_tied else rank))
        if self.is_tied:
            from scipy.linalg import eigh

            rough = self._single  # Tying the sites loses far more than this.
            spectrum, basis = eigh(rough @ rough.conj().T, driver="evd")
            self._spectrum, self._basis = (
                spectrum.clip(0).astype(float),
                basis.astype(self._X.dtype),
            )
            del self._single

    def __call__(
        self, means: tk.Array, variances: tk.Array, noise: float
    ) -> tuple[tk.Array, tk.Array, float]:
        """Return each cavity's mean and variance, and a better estimate of the noise variance."""
        solve = self._tied if self.is_tied else self._exact
        precisions, weighted, trace = solve(variances, noise, self._y - self._X @ means)
        # MacKay's update: the posterior mean's residual, over the degrees of freedom left to it.
        spare = noise * trace + (self._n_rows - len(self._y))
        learned = noise**2 * tk.energy(weighted) / spare
        errors = np.maximum(1 / precisions - variances, noise / self._energies)
        return means + tk.correlate(self._X, weighted) / precisions, errors, learned

    def _exact(
        self, variances: tk.Array, noise: float, miss: tk.Array
    ) -> tuple[tk.Array, tk.Array, float]:
        """Return S, K⁻¹·miss and the trace of K⁻¹."""
        from scipy.linalg import get_blas_funcs

        trace = variances @ self._energies
        is_in_range = self._energies.min() > tk.DEPENDENT and noise * tk.DEPENDENT < 1
        is_rough = noise > _SINGLE_NOISE * trace and is_in_range
        X = self._single if is_rough else self._X  # Single precision is twice as fast.
        # X.T is in LAPACK's order as it stands, which makes these the conjugates of K and L⁻¹.
        gram, times = get_blas_funcs(("herk" if X.dtype.kind == "c" else "syrk", "trmm"), [X])
        K = gram(1.0, (X * np.sqrt(variances).astype(X.real.dtype)).T, trans=2, lower=1)
        K.flat[:: len(K) + 1] += noise
        root = tk.triangular_inverse(tk.cholesky(K))
        white = times(1.0, root, X.T, side=1, lower=1, trans_a=2)
        weighted = root.T @ (root @ miss.conj()).conj()
        return tk.column_norms(white.T).astype(float) ** 2, weighted, tk.energy(root.T)

    @cached_property
    def _single(self) -> tk.Array:
        return self._X.astype(np.complex64 if self._X.dtype.kind == "c" else np.float32)

    def _tied(
        self, variances: tk.Array, noise: float, miss: tk.Array
    ) -> tuple[tk.Array, tk.Array, float]:
        gains = 1 / (variances[0] * self._spectrum + noise)
        precisions = np.full(len(variances), self._spectrum @ gains / len(variances))
        return precisions, self._basis @ (gains * tk.correlate(self._basis, miss)), gains.sum()
