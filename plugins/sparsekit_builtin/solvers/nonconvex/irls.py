"""Iteratively reweighted least squares."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.nonconvex.ridge import WeightedRidge
from sparsekit_builtin.solvers.tuning import BestCandidate, plausible_noise_levels


class IRLS(sk.Solver):
    """Iteratively reweighted least squares: minimise Σ|θ_j|^p by weighted minimum-norm solves.

    Each round minimises Σ w_j|θ_j|² subject to Xθ = y, with w_j = (|θ_j|² + ε²)^(p/2 − 1), and
    lets ε fall to 1/d^p of the (k + 1)-th largest |θ_j|. At p = 1 that is the paper's rule, and the
    limit is basis pursuit. With noise the constraint becomes a squared error, whose weight is
    chosen among a few by the fit of the k largest entries.

    Daubechies, DeVore, Fornasier and Güntürk, "Iteratively reweighted least squares minimization
    for sparse recovery", Communications on Pure and Applied Mathematics 63(1), 2010.
    """

    name = "irls"
    capabilities = sk.Capabilities(complex=True)
    p: Annotated[float, sk.Option("The exponent: 1 is convex, less is sparser.", ge=0, le=1)] = 0.1
    smoothing: Annotated[
        float, sk.Option("The largest ε, as a share of the (k + 1)-th largest size.", gt=0, le=10)
    ] = 0.25
    max_iterations: Annotated[int, sk.Option("Most reweighted solves.", ge=1)] = 300

    tolerance: Annotated[
        float,
        sk.Option(
            "Stop when no entry moves by this share of the gap below the k-th largest size.",
            ge=0,
            le=1,
        ),
    ] = 0.02

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        ridge, best, converged = WeightedRidge(problem), BestCandidate(problem), {}
        for noise in plausible_noise_levels(problem):
            coef, converged[noise] = self._reweighted(problem, ridge, noise)
            best.enter(coef, noise)
            if best.settled:
                break
        status = sk.Status.CONVERGED if converged[best.setting] else sk.Status.ITERATION_LIMIT
        return sk.Estimate(coef=best.coef, status=status)

    def _reweighted(
        self, problem: sk.StandardProblem, ridge: WeightedRidge, noise: float
    ) -> tuple[tk.Array, bool]:
        """Return the coefficients at one noise level, and whether they converged."""
        d, k = problem.n_features, problem.k
        assert k is not None
        typical = (problem.y_energy / k) ** 0.5
        # Near p = 1 the d entries of size ε would otherwise hold each other up.
        smoothing = min(self.smoothing, d**-self.p)
        coef, sizes, epsilon = np.zeros(d, problem.X.dtype), np.zeros(d), typical
        for _ in range(self.max_iterations):
            # 1/w, scaled to be the prior variance of an entry of that size.
            variances = typical**self.p * (sizes**2 + epsilon**2) ** (1 - self.p / 2)
            previous, coef = coef, ridge.solve(variances / noise**2)
            sizes, gap = np.abs(coef), 0.0
            if k < d:
                ordered = np.partition(sizes, -k - 1)
                gap = ordered[-k:].min() - ordered[-k - 1]
            negligible = 1e-3 * max(epsilon, 1e-2 * typical)
            if np.abs(coef - previous).max() <= max(self.tolerance * gap, negligible):
                return coef, True
            if k < d:
                epsilon = min(epsilon, smoothing * ordered[-k - 1])
        return coef, False
