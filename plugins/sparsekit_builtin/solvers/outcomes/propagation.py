"""Expectation propagation for a generalised linear model with a spike-and-slab prior.

Each coefficient and each row has a Gaussian site. A row's site is matched to its likelihood by
quadrature, so any family serves. After Hernández-Lobato, Hernández-Lobato and Suárez, "Expectation
propagation for microarray data classification", Pattern Recognition Letters 31(12), 2010.
"""

import numpy as np
from scipy.special import expit

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.slabs import Slab

_ROUNDS = 15  # The swaps that follow need only a rough order of the columns.
_DAMPING = 0.6  # The share of each update that is taken.
_NODES, _NODE_WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


def work_of_run(outcome: tk.Outcome) -> float:
    """Return the work of one run."""
    n, d = outcome.matrix.shape
    return _ROUNDS * (3e5 + tk.MULTIPLY * (2 * n * n * d + n**3) + 3 * n * d)


def likeliest_columns(outcome: tk.Outcome, best: tk.OutcomeFit, bias: tk.Array) -> tk.Indices:
    """Return a few more than k columns. `best` suggests the prior; `bias` shifts its log odds."""
    problem, X = outcome.problem, outcome.matrix.columns(np.arange(len(bias)))
    count = problem.k or min(max(1.5 * len(best.support), len(X) / 20), len(bias) / 2)
    slab = Slab.of(problem, "gaussian")
    power = 4 * max(best.variance, best.least_variance)  # A wrong support understates it.
    odds = np.log(count / max(len(bias) - count, 1)) + bias
    centre = outcome.covariates @ best.mode.coef[: best.n_covariates]
    means, variances = np.zeros(len(bias)), np.full(len(bias), power * count / len(bias))
    precisions, pulls = _row_sites(best, centre, np.zeros(len(X)), np.square(X) @ variances)
    for _ in range(_ROUNDS):
        # K = X·diag(variances)·Xᵀ + diag(1/precisions) gives both kinds of cavity.
        scaled = X * np.sqrt(variances)
        root = tk.triangular_inverse(tk.cholesky(scaled @ scaled.T + np.diag(1 / precisions)))
        dual = root.T @ (root @ (pulls / precisions - X @ means))
        seen, own = tk.column_norms(root @ X) ** 2, tk.column_norms(root) ** 2
        spread = np.maximum(1 / seen - variances, 1e-9 * power)
        scores, new = _coefficient_sites(slab, power, means + dual @ X / seen, spread, odds)
        odds += np.log(count / max(expit(scores).sum(), 1e-3)).clip(-1, 1)
        precision, pull = _damped(new, (1 / variances, means / variances))
        means, variances = pull / precision, 1 / precision
        cavities = pulls / precisions - dual / own, np.maximum(1 / own - 1 / precisions, 1e-9)
        precisions, pulls = _damped(_row_sites(best, centre, *cavities), (precisions, pulls))
    return np.argsort(-scores)[: min(int(4 * count / 3) + 1, len(X) - 1)]


def _damped(new: tuple[tk.Array, ...], old: tuple[tk.Array, ...]) -> list[tk.Array]:
    return [_DAMPING * a + (1 - _DAMPING) * b for a, b in zip(new, old, strict=True)]


def _site(
    mean: tk.Array, variance: tk.Array, cavity: tk.Array, spread: tk.Array, least: float
) -> tuple[tk.Array, tk.Array]:
    """Return the precision and pull that give a cavity these moments, as far as `least` allows."""
    precision = np.maximum(1 / variance - 1 / spread, least)
    return precision, mean * (precision + 1 / spread) - cavity / spread


def _coefficient_sites(
    slab: Slab, power: float, cavity: tk.Array, spread: tk.Array, odds: tk.Array
) -> tuple[tk.Array, tuple[tk.Array, tk.Array]]:
    """Return each column's log odds, and its site."""
    ratios, values, squares = slab.observe(cavity, spread, power)
    chances = expit(odds + ratios)
    mean = chances * values
    variance = np.maximum(chances * squares - mean**2, 0) + 1e-6 * np.minimum(spread, power)
    return odds + ratios, _site(mean, variance, cavity, spread, 0.3 / power)


def _row_sites(
    best: tk.OutcomeFit, centre: tk.Array, cavity: tk.Array, spread: tk.Array
) -> tuple[tk.Array, tk.Array]:
    """Return each row's site. The nodes follow the narrower of its cavity and its likelihood."""
    family, y, weights = best.observed
    guess = family.guess(y)
    sharp = weights * family.information(guess)
    sharp *= sharp * spread > 1
    width = 1 / (1 / spread + sharp / 2)
    middle = width * (cavity / spread + sharp / 2 * (guess - centre))
    points = middle + np.sqrt(width) * _NODES[:, None]
    logs = _NODES[:, None] ** 2 - (points - cavity) ** 2 / spread
    logs -= weights * family.deviances(y, points + centre)
    mass = _NODE_WEIGHTS[:, None] * np.exp((logs - logs.max(axis=0)) / 2)
    mass /= mass.sum(axis=0)
    mean = (mass * points).sum(axis=0)
    variance = np.maximum((mass * (points - mean) ** 2).sum(axis=0), 0.02 * width)
    return _site(mean, variance, cavity, spread, 1e-3 / spread.max())
