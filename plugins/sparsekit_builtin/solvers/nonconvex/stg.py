"""Feature selection by stochastic gates."""

import math
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.nonconvex.ridge import weighted_ridge
from sparsekit_builtin.solvers.tuning import Contest, plausible_noise_levels

_CLOSED = -4.0  # In gate deviations. Beyond it a gate all but never opens, and is left out.


class STG(sk.Solver):
    """Stochastic gates: learn for each column the mean of a noisy gate between 0 and 1.

    With gates z_j = clip(μ_j + τ·ε_j, 0, 1) and normal ε, it minimises
    E‖y − X(θ ∘ z)‖² + λ·Σ P(z_j > 0). For a linear model that depends on the gates' first two
    moments alone, so nothing is sampled: θ has a closed form, and μ descends along the exact
    gradient. λ is chosen among a few by the fit of the largest entries of θ ∘ E z.

    Yamada, Lindenbaum, Negahban and Kluger, "Feature selection using stochastic gates",
    arXiv:1810.04247. Jana, Li, Yamada and Lindenbaum, "Support recovery with stochastic gates:
    theory and application for linear models", arXiv:2110.15960.
    """

    name = "stg"
    capabilities = sk.Capabilities(complex=True, unknown_k=True)
    steps: Annotated[int, sk.Option("Gradient steps for each λ.", ge=1)] = 100
    rate: Annotated[float, sk.Option("The largest step of a mean, in units of τ.", gt=0, le=10)] = (
        1.0
    )
    gate_std: Annotated[float, sk.Option("τ, the noise in a gate.", ge=0.01, le=10)] = 1.0

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        contest = Contest(problem)
        for noise in plausible_noise_levels(problem):
            price = noise**2 * math.log(problem.n_features + 1)
            contest.enter(self._train(problem, price), price)
            if contest.exact:
                break
        return sk.Estimate(coef=contest.coef)

    def _train(self, problem: sk.Problem, price: float) -> sk.Array:
        X, y, energies = problem.X, problem.y, problem.column_norms**2
        columns, means = np.arange(problem.n_features), np.full(problem.n_features, 0.5)
        coef = np.zeros(problem.n_features, X.dtype)
        for _ in range(self.steps):
            gated, gradient = loss_gradient(X, y, energies, means, self.gate_std, price)
            coef[:] = 0
            coef[columns] = gated
            # One step size for all gates lets the strongest open first; a separate one for each,
            # as in Adam, opens more gates than there are rows, and they never close again.
            means -= self.rate * self.gate_std * gradient / (np.abs(gradient).max() or 1.0)

            alive = means > _CLOSED * self.gate_std
            if not alive.any():
                break
            if not alive.all():
                X, energies, columns = X[:, alive], energies[alive], columns[alive]
                means = means[alive]
        return coef


def loss_gradient(
    X: sk.Array, y: sk.Array, energies: sk.Array, means: sk.Array, std: float, price: float
) -> tuple[sk.Array, sk.Array]:
    """Return β = θ ∘ E z at the best θ, and the gradient of the loss in the gates' means.

    The loss is ‖y − Xβ‖² + Σ ‖x_j‖²|β_j|²·Var z_j / (E z_j)² + price·Σ P(z_j > 0).
    """
    from scipy.special import ndtr

    edges = np.array([means, means - 1]) / std
    above_0, above_1 = ndtr(edges)
    density_0, density_1 = np.exp(-(edges**2) / 2) / math.sqrt(2 * math.pi)
    between = above_0 - above_1  # Also the derivative of E z.
    inner = means * between + std * (density_0 - density_1)  # E[z; z < 1], half that of E z².
    first = inner + above_1
    second = means * inner + std**2 * between - std * density_1 + above_1
    gated = weighted_ridge(X, y, 1 / (energies * np.maximum(second / first**2 - 1, 1e-12)))
    slope = 2 * (inner * first - second * between) / first**3
    return gated, energies * np.abs(gated) ** 2 * slope + price * density_0 / std
