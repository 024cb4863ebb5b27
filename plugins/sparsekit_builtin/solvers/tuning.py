"""Choose among a method's answers at several settings, without seeing the truth."""

import math

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


def typical_size(coef: tk.Array) -> float:
    """Return Σθ² / Σ|θ|: the size of the entries that matter, however many small ones there are."""
    return tk.energy(coef) / (float(np.abs(coef).sum()) or 1.0)


def plausible_noise_levels(problem: sk.StandardProblem) -> list[float]:
    """Return falling noise levels to tune over: around the declared one, or else a wide range."""
    rms = (problem.y_energy / problem.n_measurements) ** 0.5
    if problem.noise_std is None:
        return [rms * share for share in (0.4, 0.2, 0.1, 0.05, 0.01, 1e-4)]
    # Some slack helps even without noise: it keeps early, wrong weights from locking in.
    level = min(max(problem.noise_std, 1e-5 * rms), rms)
    return [max(2 * level, 0.1 * rms), level, level / 2]


def _cheapest_prefix(
    problem: sk.StandardProblem, order: tk.Indices
) -> tuple[tk.Indices, float, float]:
    """Return the leading part of `order` of the lowest `support_cost`, that cost, and its RSS."""
    free = problem.replace(amplitudes="any")
    order = order[: min(tk.largest_k(free), len(problem.y))]
    if not problem.matrix.can_gather(len(order)):
        fit = tk.pruned(
            free, sk.fit_support(free, tk.columns_of(problem, order[: len(problem.y) // 2]))
        )
        return fit.support, tk.Criterion(free, trust_noise=True)(fit.support, fit.rss), fit.rss
    ends = np.arange(len(order) + 1)
    if problem.groups is not None:
        members = [tk.columns_of(problem, order[[place]]) for place in range(len(order))]
        order, ends = np.concatenate([tk.NO_COLUMNS, *members]), np.cumsum([0, *map(len, members)])
    ends = ends[ends <= len(problem.y)]
    stacked = np.column_stack([problem.matrix.columns(order[: ends[-1]]), problem.y])
    gains = tk.column_norms(np.asarray(np.linalg.qr(stacked, "r"))[:, ends[-1] :].T) ** 2
    rss = np.append(np.cumsum(gains[::-1])[::-1], 0.0)
    criterion = tk.Criterion(free, trust_noise=True)
    cost, size = min((criterion(order[:size], rss[size]), size) for size in ends.tolist())
    return order[:size], cost, float(rss[size])


def _is_unrivalled(problem: sk.StandardProblem, fit: tk.Fit) -> bool:
    """Say whether k columns leave only noise, and every swap of one fits far worse."""
    size, spare = len(fit.support), problem.n_measurements - len(fit.support)
    if problem.is_joint or fit.drop_costs is None or spare < 1:
        return False
    near = tk.Neighbourhood(problem, fit)
    if problem.groups is not None:
        return tk.is_decisive(near)
    if size != problem.k or (problem.noise_std and not tk.is_noise(problem, size, fit.rss)):
        return False
    # Far worse is beyond the luck of any pair of columns, one leaving and one entering.
    statistic = tk.luck(problem.n_features**2) / (spare * (2 if problem.is_complex else 1))
    bar = max(fit.rss, spare * (problem.noise_std or 0) ** 2) * math.expm1(statistic)
    return bool(fit.drop_costs.min() > bar and near.best_swaps(bar)[1].min(initial=np.inf) > bar)


class BestCandidate:
    """Keeps the coefficients whose strongest entries make the best support.

    With k given, that is the least residual of the k strongest columns after a refit. Otherwise
    it is the lowest `support_cost` of any number of them.

    Attributes:
        coef: The winner so far.
        setting: What was entered with it.
        size: The k of its support.
        exact: Whether they explain y to rounding error, so that nothing can do better.
        decisive: The winner's fit, if k is given and no swap comes near it.
        idle: How many entries since the winner have failed to beat it.
    """

    def __init__(self, problem: sk.StandardProblem) -> None:
        self._problem, self._cost = problem, np.inf
        self.coef: tk.Array = np.zeros(problem.n_features)
        self.setting, self.size, self.idle = 0.0, 0, 0
        self.exact = False
        self.decisive: tk.Fit | None = None

    @property
    def settled(self) -> bool:
        """Whether further entries would be wasted."""
        return self.exact or self.decisive is not None

    def enter(self, coef: tk.Array, setting: float) -> None:
        """Judge one answer. Ties go to the earlier."""
        problem = self._problem
        order = tk.ranking(problem, tk.contributions(problem, coef))
        fit = None
        if problem.k is None:
            support, cost, rss = _cheapest_prefix(problem, order)
        else:
            support = tk.columns_of(problem, order[: problem.k])
            fit = sk.fit_support(problem, support)
            cost = rss = fit.rss
        self.idle += 1
        if self._cost == np.inf or cost < self._cost - 1e-9 * abs(self._cost):
            self.coef, self.setting, self._cost, self.idle = coef, setting, cost, 0
            self.size = tk.count_chosen(problem, support)
            tk.report(problem, np.sort(support), rss=rss)
            self.exact = rss <= tk.EXACT**2 * problem.y_energy
            self.exact &= len(support) < problem.n_measurements
            self.decisive = fit if fit and not self.exact and _is_unrivalled(problem, fit) else None
