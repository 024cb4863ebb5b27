"""Choose among a method's answers at several settings, without seeing the truth."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


def typical_size(coef: tk.Array) -> float:
    """Return Σθ² / Σ|θ|: the size of the entries that matter, however many small ones there are."""
    return tk.energy(coef) / (float(np.abs(coef).sum()) or 1.0)


def plausible_noise_levels(problem: sk.Problem) -> list[float]:
    """Return falling noise levels to tune over: around the declared one, or else a wide range."""
    rms = (tk.energy(problem.y) / problem.n_measurements) ** 0.5
    if problem.noise_std is None:
        return [rms * share for share in (0.4, 0.2, 0.1, 0.05, 0.01, 1e-4)]
    # Some slack helps even without noise: it keeps early, wrong weights from locking in.
    level = min(max(problem.noise_std, 1e-5 * rms), rms)
    return [max(2 * level, 0.1 * rms), level, level / 2]


def _cheapest_prefix(problem: sk.Problem, order: tk.Indices) -> tuple[tk.Indices, float, float]:
    """Return the leading part of `order` of the lowest `support_cost`, that cost, and its RSS."""
    free = problem.replace(amplitudes="any")
    order = order[: tk.largest_k(free)]
    stacked = np.column_stack([problem.X.take(order, axis=1), problem.y])
    triangle = np.asarray(np.linalg.qr(stacked, "r"))
    rss = np.append(np.cumsum(np.abs(triangle[::-1, -1]) ** 2)[::-1], 0.0)
    costs = [
        sk.support_cost(free, order[:size], rss[size], trust_noise=True)
        for size in range(len(order) + 1)
    ]
    best = int(np.argmin(costs))
    return order[:best], costs[best], float(rss[best])


def _is_unrivalled(problem: sk.Problem, fit: tk.Fit) -> bool:
    """Say whether k columns leave only noise, and every swap of one fits far worse."""
    spare = problem.n_measurements - len(fit.support)
    if len(fit.support) != problem.k or spare < 1:
        return False
    if problem.noise_std and not tk.is_noise(problem, problem.k, fit.rss):
        return False
    bar = max(fit.rss, spare * (problem.noise_std or 0) ** 2) * tk.beyond_chance(problem, problem.k)
    if fit.losses is None or fit.losses.min() <= bar:
        return False
    rivals = sk.possible_rivals(problem, fit, margin=bar)
    return not len(rivals) or bool(tk.swap_losses(problem, fit, rivals).min() > bar)


class Contest:
    """Keeps the coefficients whose strongest entries make the best support.

    With k given, that is the least residual of the k strongest columns after a refit. Otherwise
    it is the lowest `support_cost` of any number of them.

    Attributes:
        coef: The winner so far.
        setting: What was entered with it.
        size: The number of columns in its support.
        exact: Whether they explain y to rounding error, so that nothing can do better.
        unrivalled: The winner's fit, if k is given and no swap of a column comes near it.
        idle: How many entries since the winner have failed to beat it.
    """

    def __init__(self, problem: sk.Problem) -> None:
        self._problem, self._cost = problem, np.inf
        self.coef: tk.Array = np.zeros(problem.n_features)
        self.setting, self.size, self.idle = 0.0, 0, 0
        self.exact = False
        self.unrivalled: tk.Fit | None = None

    @property
    def settled(self) -> bool:
        """Whether further entries would be wasted."""
        return self.exact or self.unrivalled is not None

    def enter(self, coef: tk.Array, setting: float) -> None:
        """Judge one answer. Ties go to the earlier."""
        problem = self._problem
        order = tk.ranking(problem, tk.contributions(problem, coef))
        fit = None
        if problem.k is None:
            support, cost, rss = _cheapest_prefix(problem, order)
        else:
            support = np.sort(order[: problem.k])
            fit = sk.fit_support(problem, support)
            cost = rss = fit.rss
        self.idle += 1
        if self._cost == np.inf or cost < self._cost - 1e-9 * abs(self._cost):
            self.coef, self.setting, self._cost, self.idle = coef, setting, cost, 0
            self.size = len(support)
            self.exact = rss <= tk.EXACT**2 * tk.energy(problem.y)
            self.exact &= self.size < problem.n_measurements
            is_unrivalled = fit and not self.exact and _is_unrivalled(problem, fit)
            self.unrivalled = fit if is_unrivalled else None
