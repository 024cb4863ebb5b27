"""Expectation propagation with a spike-and-slab prior."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.base import Shape
from sparsekit_builtin.solvers.search.budget import Budget
from sparsekit_builtin.solvers.search.cavities import Cavities, setup_work
from sparsekit_builtin.solvers.search.slabs import Slab

LEAST_NOISE = 1e-6
"""Of the variance of y. Messages are rounding error below it, and polishing does the rest."""

_FIRST_NOISE = 0.02
# Of the slab's mean square. The upper end stands in for negative precision.
_SITE_RANGE = (1e-6, 2.0)
_DECIDED = 0.1  # The variance of the number of non-zeros at which nothing is in doubt.
_STILL = 2e-3
_DAMPING = 0.6
_MOST_POWER = 1.5  # Of what uncorrelated columns would need to make up y.


@dataclass(frozen=True)
class Beliefs:
    """Where propagation ended."""

    means: tk.Array
    variances: tk.Array
    """With `means`, the Gaussian site that stands in for each coefficient's prior."""
    probabilities: tk.Array
    """For each column, the probability that it is in the support."""
    log_odds: tk.Array
    values: tk.Array
    """Each coefficient's expected value, if it is not zero."""
    count: float
    """The expected number of non-zero columns (or groups)."""

    def likeliest(self, size: int) -> tk.Indices:
        """Return the `size` likeliest columns, best first."""
        return np.lexsort((-self.log_odds, -self.probabilities.round(6)))[:size]


class Propagation:
    """Runs of expectation propagation on one problem."""

    def __init__(self, problem: sk.StandardProblem, budget: Budget) -> None:
        self._problem, self._budget, self._cavities = problem, budget, Cavities(problem)
        budget.spend(min(setup_work(problem), budget.total))

    def run(
        self,
        shape: Shape = "gaussian",
        *,
        rounds: int = 60,
        bias: tk.Array | None = None,
        count: float | None = None,
        noise: float | None = None,
        offset: tk.Array | None = None,
    ) -> Beliefs:
        """Iterate from the prior. `bias` is added to the log-odds of each column (or group).

        The number of non-zeros and the noise variance are learned, unless the problem or the
        arguments give them. So is the size of the slab, unless it is an alphabet. With an `offset`,
        the beliefs are about θ − offset.
        """
        problem, shift = self._problem, 0.0 if offset is None else offset
        n, d, groups = problem.n_measurements, problem.n_features, problem.groups
        slab, candidates = Slab.of(problem, shape), problem.n_candidates
        total, most = problem.y_energy, min(tk.largest_k(problem), candidates - 0.5)
        if offset is not None:
            total = tk.energy(problem.y - problem.matrix.times(offset))
        if noise is None and problem.noise_std is not None:
            noise = problem.noise_std**2
        learns_noise, learns_count = noise is None, not (count or problem.k)
        noise = max(_FIRST_NOISE * total / n if noise is None else noise, LEAST_NOISE * total / n)
        count = min(count or problem.k or _first_count(problem), candidates - 0.5)
        prior = math.log(count / (candidates - count))

        share, power = count / candidates, 1.0
        plain_power = total * candidates / tk.energy(problem.column_norms)
        if problem.alphabet is None:
            power = max(1 - n * noise / total, 0.1) * plain_power / count
        centre = 0.0 if problem.alphabet is None else share * problem.alphabet.mean()
        means = np.full(d, centre, problem.matrix.dtype)
        spread = power if problem.alphabet is None else np.mean(np.abs(problem.alphabet) ** 2)
        variances = np.full(d, share * spread - abs(centre) ** 2)
        average: tk.Array = np.zeros(d)

        for done in range(rounds):
            seen, errors, learned = self._cavities(means + shift, variances, noise)
            seen -= shift
            self._budget.spend(self._cavities.round_work)
            ratios, values, squares = slab.observe(seen, errors, power)
            ratios = ratios if groups is None else np.bincount(groups, ratios)
            ratios = ratios if bias is None else ratios + bias
            if learns_count:
                count = min(max(float(expit(ratios + prior).sum()), 0.5), most)
                prior = math.log(count / (candidates - count))
            else:
                prior = _balanced(ratios, prior, count)
            log_odds = ratios + prior if groups is None else (ratios + prior)[groups]
            chances = expit(log_odds)

            mean = chances * values
            variance = np.maximum(chances * squares - np.abs(mean) ** 2, 1e-12 * power)
            if self._cavities.is_tied:
                variance[:], errors[:] = variance.mean(), errors.mean()
            least, largest = (power * each for each in _SITE_RANGE)
            new_variances = 1 / np.clip(1 / variance - 1 / errors, 1 / largest, 1 / least)
            # Damping variances, not precisions, keeps a wrongly dismissed column within reach.
            means += _DAMPING * (mean + (mean - seen) * new_variances / errors - means)
            variances += _DAMPING * (new_variances - variances)
            if problem.alphabet is None:
                power += _DAMPING * ((chances @ squares + power) / (chances.sum() + 1) - power)
                # Oscillating rounds overstate the coefficients, which would feed on itself.
                power = min(power, _MOST_POWER * plain_power / count)
            if learns_noise:
                noise = max(noise * (learned / noise) ** _DAMPING, LEAST_NOISE * total / n)

            # An average over recent rounds still means something when the rounds oscillate.
            is_still = np.abs(chances - average).max() < _STILL
            average += max(0.25, 1 / (done + 1)) * (chances - average)
            if is_still or (done > 3 and chances @ (1 - chances) < _DECIDED):
                average = chances
                break
            if self._budget.is_late:
                break
        return Beliefs(means, variances, average, log_odds, values, count)


def _first_count(problem: sk.StandardProblem) -> float:
    """Guess k on the high side, where propagation sheds columns more easily than it finds them."""
    guess = 0.3 * problem.n_measurements * problem.n_candidates / problem.n_features
    if problem.alphabet is not None:
        each = np.mean(np.abs(problem.alphabet) ** 2) * np.mean(problem.column_norms**2)
        guess = min(3 * guess, float(problem.y_energy / each))
    return max(min(guess, problem.n_candidates / 2), 0.5)


def _balanced(ratios: tk.Array, prior: float, count: float) -> float:
    """Move the prior log-odds towards those at which `count` entries are expected."""
    for _ in range(2):
        chances = expit(ratios + prior)
        step = float((count - chances.sum()) / (chances @ (1 - chances) + 1e-3))
        prior += min(max(step, -1.0), 1.0)
    return prior
