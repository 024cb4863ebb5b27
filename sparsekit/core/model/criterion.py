"""The cost of a support under white Gaussian noise: −2 log of its posterior probability."""

import math

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.model.prior import (
    ABOUT_AS_LIKELY,
    DECISIVE,
    evidence_cost,
    faint_credit,
    size_costs,
)
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.factors import DEPENDENT
from sparsekit.core.subsets.fit import EXACT, Fit

RULE = "most probable size (g-prior evidence with a multiplicity penalty)"

_NOISE_UNDERSTATED = 1e-4  # The prior chance of it.


def candidates_of(problem: Problem, columns: Indices | None = None) -> Indices:
    """Return the group of each column, or without groups the column. By default, for all."""
    columns = np.arange(problem.n_features) if columns is None else columns
    return columns if problem.groups is None else problem.groups[columns]


def count_chosen(problem: Problem, support: Indices) -> int:
    """Return the k of a support: its groups, or else its columns."""
    return len(support) if problem.groups is None else len(set(problem.groups[support].tolist()))


def largest_k(problem: Problem) -> int:
    """Return the largest size worth trying: beyond it, fits say nothing about the support."""
    rows, candidates = problem.n_measurements // problem.n_bands, problem.n_candidates
    if problem.amplitude_kind == "alphabet":
        return min(candidates, 2 * rows)
    if problem.n_features <= rows:
        return candidates
    return min(candidates, max(1, int(0.75 * rows * candidates / problem.n_features)))


def spare_rows(problem: Problem, size: int) -> int:
    """Return the degrees of freedom of the residual of `size` columns."""
    fitted = 0 if problem.amplitude_kind == "alphabet" else size * problem.n_bands
    return problem.n_measurements - fitted


def is_noise(problem: Problem, size: int, rss: float) -> bool:
    """Say whether the declared noise alone could leave this RSS after fitting `size` columns."""
    if not problem.noise_std:
        return False
    spare = max(spare_rows(problem, size), 1)
    spread = 4 * math.sqrt(2 / spare / problem.n_snapshots)
    expected: float = problem.noise_std**2 * spare * problem.snapshots.shape[1]
    return rss <= expected * (1 + spread)


def noise_level(problem: Problem, fit: Fit) -> float | None:
    """Return the declared noise level, or else the residual's; None if no rows are spare."""
    if problem.noise_std is not None:
        return problem.noise_std
    spare = spare_rows(problem, len(fit.support)) * problem.snapshots.shape[1]
    return math.sqrt(fit.rss / spare) if spare > 0 else None


def plausible_rise(problem: Problem, fit: Fit) -> float:
    """Return the largest rise in RSS that leaves a fit about as likely."""
    if (noise := noise_level(problem, fit)) is None:
        return math.inf
    rise = ABOUT_AS_LIKELY * noise**2 / (2 if problem.is_complex else 1)
    return max(rise, DEPENDENT * problem.y_energy)


def chance_of_gain(problem: Problem, gain: float, rss: float, n_added: int, size: int) -> float:
    """Return the p-value (F-test) of a gain from `n_added` of `size` columns, which leave `rss`."""
    from scipy.special import fdtrc

    spare = problem.n_measurements - size
    if spare < 1:
        return 1.0
    ratio = gain / n_added / max(rss / spare, EXACT**2 * (rss + gain))
    parts = problem.snapshots.shape[1] * (2 if problem.is_complex else 1)
    return float(fdtrc(n_added * parts, spare * parts, max(ratio, 0)))


class Criterion:
    """Weighs supports of one problem: their deviance, plus their cost under the prior.

    Unlike BIC it stays finite as a support nears n columns, so it also works when d > n.

    A declared noise level has a small chance of being too low. Otherwise such a level would be met
    by adding columns until they interpolate. `trust_noise` rules that chance out, which suits a
    search that is under way: the columns not yet found would pass for more noise.
    """

    def __init__(self, problem: Problem, *, trust_noise: bool = False) -> None:
        self.problem, self._total = problem, problem.y_energy
        self._size_costs = size_costs(problem.n_candidates)
        # Each snapshot, and each part of a complex number, repeats the evidence of a row.
        self._repeats = problem.n_snapshots * (2 if problem.is_complex else 1)
        self._n_values = 0 if problem.alphabet is None else len(problem.alphabet)
        # A declared 0 is left to the residual, since such data are still rounded, often to float32.
        variance = (problem.noise_std or 0) ** 2 * problem.snapshots.shape[1]
        self._variance = variance and max(variance, EXACT**2 * self._total)
        self._doubt = self._cost_of_doubt() if variance and not trust_noise else None

    def _cost_of_doubt(self) -> float:
        """Return the cost of supposing that the declared noise level is too low."""
        n, cost = self.problem.n_measurements, -2 * math.log(_NOISE_UNDERSTATED)
        if (spare := n - self.problem.n_features) < 0:
            return cost
        # Only spare rows tell a dense signal from louder noise. Without them, it is the likelier.
        told = spare * math.log1p(self._total / max(n * self._variance, EXACT**2))
        return max(cost, self._size_costs[-1] + DECISIVE - told)

    def __call__(self, support: Indices, rss: float, drop_costs: Array | None = None) -> float:
        """Return the cost of a support. With `drop_costs`, faint columns earn no credit."""
        k = count_chosen(self.problem, support)
        rss = max(rss, EXACT**2 * self._total)
        cost = self._given_level(self._variance, k, len(support), rss, drop_costs)
        if self._doubt is not None and not is_noise(self.problem, len(support), rss):
            cost = min(cost, self._doubt + self._given_level(0, k, len(support), rss, drop_costs))
        return cost + float(self._size_costs[k])

    def of_fit(self, fit: Fit) -> float:
        """Return the cost of a fitted support."""
        problem = self.problem
        one_by_one = problem.groups is None and len(fit.support) < problem.n_measurements
        return self(fit.support, fit.rss, fit.drop_costs if one_by_one else None)

    def _given_level(
        self, declared: float, k: int, n_columns: int, rss: float, drop_costs: Array | None
    ) -> float:
        problem, total, repeats = self.problem, self._total, self._repeats
        n, size = problem.n_measurements, n_columns * problem.n_bands
        if self._n_values:
            noise = declared or rss / n
            values = 2 * size * problem.n_snapshots * math.log(self._n_values)
            return values + repeats * (n * math.log(noise) + rss / noise)
        spare = n - size
        if problem.noise_std == 0 and not spare and n_columns == problem.n_features:
            n, spare = 2 * n, n  # With no noise a square system has one solution, however dense.
        cost = evidence_cost(n, size, spare, total, rss, declared)
        if drop_costs is None or problem.is_joint or spare < 1:
            return repeats * cost
        drops = sorted(drop_costs.tolist())
        strengths = (
            repeats * (drop / declared if declared else spare * math.log1p(drop / rss))
            for drop in drops
        )
        average = repeats * sum(drops) / size / (declared or rss / spare)
        return repeats * cost + faint_credit(strengths, average, problem.n_candidates - k)


def support_cost(
    problem: Problem,
    support: Indices,
    rss: float,
    losses: Array | None = None,
    *,
    trust_noise: bool = False,
) -> float:
    """Return −2 log of the posterior probability of a support, up to a constant.

    This is the rule by which k is chosen. `losses` holds the rise in RSS from dropping each
    column; with it, faint columns earn no credit for what they explain. `trust_noise` rules out
    that the declared noise level is too low.
    """
    return Criterion(problem, trust_noise=trust_noise)(support, rss, losses)
