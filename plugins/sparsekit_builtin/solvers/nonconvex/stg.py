"""Feature selection by stochastic gates."""

import math
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.nonconvex.ridge import WeightedRidge
from sparsekit_builtin.solvers.tuning import BestCandidate, plausible_noise_levels

_DECIDED = 4.0  # A gate whose mean lies this many τ outside [0, 1] all but never changes again.


class STG(sk.Solver):
    """Stochastic gates: learn for each column the mean of a noisy gate between 0 and 1.

    With gates z_j = clip(μ_j + τ·ε_j, 0, 1) and normal ε, it minimises
    E‖y − X(θ ∘ z)‖² + λ·Σ P(z_j > 0). For a linear model that depends on the gates' first two
    moments alone, so nothing is sampled: θ has a closed form, and μ descends along the exact
    gradient. λ is chosen among a few by the fit of the largest entries of θ ∘ E z.

    Yamada, Lindenbaum, Negahban and Kluger, "Feature selection using stochastic gates",
    arXiv:1810.04247. For its form in linear models, see arXiv:2110.15960.
    """

    name = "stg"
    capabilities = sk.Capabilities(complex=True, unknown_k=True)
    steps: Annotated[int, sk.Option("Most gradient steps for each λ.", ge=1)] = 100
    rate: Annotated[float, sk.Option("The largest step of a mean, in units of τ.", gt=0, le=10)] = (
        1.0
    )
    gate_std: Annotated[float, sk.Option("τ, the noise in a gate.", ge=0.01, le=10)] = 1.0

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        ridge, best = WeightedRidge(problem), BestCandidate(problem)
        for noise in plausible_noise_levels(problem):
            price = noise**2 * math.log(problem.n_features + 1)
            best.enter(self._train(problem, ridge, price), price)
            if best.settled:
                break
        return sk.Estimate(coef=best.coef)

    def _train(self, problem: sk.StandardProblem, ridge: WeightedRidge, price: float) -> tk.Array:
        """Return β = θ ∘ E z after gradient descent on the means, with θ at its best throughout.

        The loss is ‖y − Xβ‖² + Σ ‖x_j‖²|β_j|²·Var z_j / (E z_j)² + price·Σ P(z_j > 0).
        """
        d, std = problem.n_features, self.gate_std
        live, means = np.arange(d), np.full(d, 0.5)
        for _ in range(self.steps):
            spread, spread_slope, opening_slope = gate_moments(means, std)
            energies, freedom = problem.column_norms[live] ** 2, np.zeros(d)
            freedom[live] = 1 / (energies * spread)
            coef = ridge.solve(freedom)
            gradient = energies * np.abs(coef[live]) ** 2 * spread_slope + price * opening_slope
            # One step size for all gates lets the strongest open first; a separate one for each,
            # as in Adam, opens more gates than there are rows, and they never close again.
            means -= self.rate * std / (np.abs(gradient).max() or 1.0) * gradient

            in_play = means > -_DECIDED * std
            live, means = live[in_play], means[in_play]
            if means.min(initial=np.inf) > 1 + _DECIDED * std:
                break
        return coef


def gate_moments(means: tk.Array, std: float) -> tuple[tk.Array, tk.Array, tk.Array]:
    """Return Var z / (E z)², its derivative in the mean, and that of P(z > 0)."""
    from scipy.special import ndtr

    edges = np.array([means, means - 1]) / std
    above_0, above_1 = ndtr(edges)
    density_0, density_1 = np.exp(-(edges**2) / 2) / math.sqrt(2 * math.pi)
    between = above_0 - above_1  # Also the derivative of E z.
    inner = means * between + std * (density_0 - density_1)  # E[z; z < 1], half that of E z².
    first = inner + above_1
    second = means * inner + std**2 * between - std * density_1 + above_1
    slope = 2 * (inner * first - second * between) / first**3
    return np.maximum(second / first**2 - 1, 1e-12), slope, density_0 / std
