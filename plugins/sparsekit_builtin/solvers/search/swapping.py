"""Local search over supports of single columns, with free or non-negative amplitudes."""

import math
from typing import TYPE_CHECKING

import numpy as np

from sparsekit import toolkit as tk
from sparsekit.toolkit import tableau
from sparsekit_builtin.solvers.greedy.ols import OLS
from sparsekit_builtin.solvers.search.budget import LARGEST_POOL, SLICE

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.search.state import SearchState

_CHEAP_GRAM = 2e5  # Work.
_SPARE_ROOM = 64  # Columns pooled beyond three for each that a descent may hold.
_KICKS = 24
_LONGEST_PURSUIT = 64  # Each step is a pass over X, and no time limit can stop it.


class Swapping:
    """Searches that move one column at a time within a pool of promising columns.

    Under an alphabet they search with free or one-signed amplitudes, and then round.

    Attributes:
        pool: The columns in play.
        gram: [A y]ᴴ[A y] for them, at unit norm.
    """

    def __init__(self, state: "SearchState") -> None:
        self._state, self._problem, self._budget = state, state.problem, state.budget
        problem, self._unit = state.problem, state.problem.matrix.unit()
        self._positive = problem.sign > 0
        if (limit := problem.k) is None:
            relaxed = problem.replace(amplitudes="nonnegative" if self._positive else "any")
            limit, self._criterion = tk.largest_k(relaxed), tk.Criterion(relaxed, trust_noise=True)
        self._limit = min(limit, len(problem.y), LARGEST_POOL)
        self.pool, self.gram, self._is_wide = tk.NO_COLUMNS, np.empty((0, 0)), False

    @property
    def is_complete(self) -> bool:
        """Whether every column is pooled."""
        return len(self.pool) == self._problem.n_features

    def from_nothing(self) -> tk.Fit:
        """Add the best column k times, then swap.

        On an easy problem a pursuit shows that no swap helps, for less than any Gram matrix costs.
        """
        state, problem = self._state, self._problem
        is_plain = problem.alphabet is None and not problem.is_complex and self._unit.stored
        is_short = 0 < (problem.k or 0) <= _LONGEST_PURSUIT
        # With no noise level, the search for collinear columns needs a narrow X's Gram matrix.
        needs_gram = not problem.noise_std and self._pools_all(0)
        if needs_gram or not (is_plain and is_short):
            return self.polish(tk.NO_COLUMNS)
        fit = state.keep(OLS().neighbourhood(problem)).fit
        return fit if fit.exact or state.is_decisive(fit) else self.polish(fit.support)

    def _pools_all(self, size: int) -> bool:
        """Say whether all of X costs little more than a pool for a descent from `size`."""
        d = self._problem.n_features
        return self._unit.cost(d) <= _CHEAP_GRAM or d <= min(3 * self._room(size), LARGEST_POOL)

    def polish(self, start: tk.Indices) -> tk.Fit:
        """Return a support that no single swap improves, starting from columns of any number."""
        state, problem = self._state, self._problem
        if self._pools_all(len(start)):
            self.widen()
        if self.is_complete:
            return state.fit(self._settle(start))
        # Correlations with the residual take one pass over X, and find most of what is missing.
        # Weighing every swap takes k passes, so that comes last.
        fit, is_first, thorough = state.fit(np.unique(start)), True, False
        stop = self._budget.spent + self._budget.total / 3
        while is_first or not (fit.exact or self._budget.is_late or self._budget.spent > stop):
            self._focus(fit.support, self._promise(fit, thorough), self._room(len(fit.support)))
            found = np.sort(self._settle(fit.support))
            before, fit = fit, fit if np.array_equal(found, fit.support) else state.fit(found)
            if is_first or self._cost_of(fit) < self._cost_of(before):
                tk.report(problem, fit.support, fit.coef, fit.rss)
                # With k unknown, even a decisive fit may lack columns that help only in pairs.
                is_known = problem.k or (fit is state.best and len(fit.support))
                if fit.exact or (is_known and state.is_decisive(fit)):
                    break
            elif thorough or not len(before.support) or state.is_decisive(before):
                return before
            else:
                fit, thorough = before, True
            is_first = False
        return fit

    def widen(self) -> None:
        """Pool all columns, or as many of the most promising as may be."""
        if not self._is_wide:
            best, d = self._state.best, self._problem.n_features
            promise = np.zeros(d) if d <= LARGEST_POOL else self._promise(best, thorough=False)
            size = LARGEST_POOL if d <= LARGEST_POOL else LARGEST_POOL // 2
            self._focus(best.support, promise, max(size, 3 * len(best.support)))
            self._is_wide = True

    def nonnegative_fit(self) -> tk.Indices:
        """Return the pooled columns that non-negative least squares uses, largest first."""
        from sparsekit_builtin._kernels.active_set import nonnegative_qp

        self.widen()
        most = int(max(self._budget.left / self.gram.size, tk.ALWAYS_TRIED))
        coef, _ = nonnegative_qp(self.gram[:-1, :-1], self.gram[:-1, -1], max_steps=most)
        self._budget.spend(self.gram.size * int(np.count_nonzero(coef)))
        return self.pool[np.argsort(-coef)[: np.count_nonzero(coef)]]

    def grow(self, start: tk.Indices, k: int) -> tk.Indices:
        """Return the k columns that descent from `start` reaches, whatever their cost."""
        self.widen()
        return self.pool[self._descend(self._table(max(k, len(start))), self._places(start), k)]

    def restart(self, rng: np.random.Generator) -> tk.Fit:
        """Descend from random columns; then keep replacing a few at random and descending again.

        This crosses the high barriers of coherent designs, where columns help only in pairs.
        """
        self.widen()
        k = self._problem.k or len(self._state.best.support) + int(rng.integers(1, 3))
        k = min(k, self._limit)
        table, best, lowest = self._table(k), tk.NO_COLUMNS, math.inf
        for _ in range(_KICKS):
            kept = rng.permuted(best)[int(rng.integers(2, 4 + k // 4)) :]
            fresh = rng.integers(len(self.pool), size=min(k - len(kept), 2) if len(best) else k)
            members = self._descend(table, np.concatenate([kept, fresh]), k)
            if table.outside[-1] < lowest:
                best, lowest = members, table.outside[-1]
            if self._budget.left <= 0:
                break
        return self.polish(self.pool[best])

    def _promise(self, fit: tk.Fit, thorough: bool) -> tk.Array:
        """Score each column as a newcomer to `fit`."""
        near = self._state.near(fit)
        if not thorough or fit.drop_costs is None:
            return near.strengths
        columns, rises, _ = near.best_swaps(0.0)
        promise: tk.Array = near.add_gains - fit.drop_costs.min()
        promise[columns] = -rises
        return promise

    def _focus(self, support: tk.Indices, promise: tk.Array, size: int) -> None:
        unit, d = self._unit, self._problem.n_features
        self.pool, self._is_wide = np.arange(d), False
        if size < d:
            pooled = np.zeros(d, bool)
            pooled[support] = pooled[promise.argpartition(-size)[-size:]] = True
            self.pool = pooled.nonzero()[0]
        self.gram = tableau.augmented_gram(unit, self.pool, self._problem.y)
        self._budget.spend(unit.cost(len(self.pool)) * len(self.pool) / d + self.gram.size)

    def _settle(self, start: tk.Indices) -> tk.Indices:
        """Return the best support that descent from `start` reaches within the pool."""
        members = self._places(start)
        if self._problem.k is not None:
            table = self._table(max(len(members), self._limit))
            return self.pool[self._descend(table, members, self._limit)]
        best, lowest, reach = members[:0], math.inf, self._reach(len(members))
        while lowest == math.inf or self._budget.left > 0:
            table = self._table(max(reach, len(members)))
            grown = self._descend(table, members, reach, may_swap=False)
            order, rss = np.empty(len(grown), np.intp), np.empty(len(grown) + 1)
            tableau.eliminate(table, order, rss)
            costs = [self._cost(order[:k], each) for k, each in enumerate(rss.tolist())]
            size, previous = int(np.argmin(costs)), lowest
            # Swaps can make a size that greedy steps passed over the best, such as the start's.
            starts = [order[:k] for k in (size - 1, size, size + 1) if 0 <= k <= len(order)]
            for each in starts if previous < math.inf else [*starts, members[: self._limit]]:
                found = self._descend(table, each, len(each))
                if (cost := self._cost(found, table.outside[-1])) < lowest - 1e-6:
                    best, lowest = found, cost
            would_repeat = lowest == previous or set(best) == set(grown[: len(best)])
            members, reach, reached = best, self._reach(len(best)), reach
            # A part of X may lack true columns, which ever more false ones would make up for.
            needs_new_pool = reach > reached and not self._is_wide
            if needs_new_pool or (would_repeat and reach <= reached):
                break
        return self.pool[best]

    def _room(self, size: int) -> int:
        """Return how many columns to pool for a descent from `size`."""
        return _SPARE_ROOM + 3 * self._reach(size)

    def _reach(self, size: int) -> int:
        """Return how many columns a descent from `size` may hold."""
        if self._problem.k is not None:
            return self._limit
        return min(self._limit, max(min(tk.ALWAYS_TRIED, self._limit // 2 + 8), 3 * size // 2))

    def _cost_of(self, fit: tk.Fit) -> float:
        return self._cost(fit.support, (fit.free or fit).rss)

    def _cost(self, support: tk.Indices, rss: float) -> float:
        if self._problem.k is not None:
            return rss
        return self._criterion(support, max(rss, tableau.ROUNDING * self._problem.y_energy))

    def _places(self, columns: tk.Indices) -> tk.Indices:
        """Return where in the pool those of `columns` are that it holds."""
        places = self.pool[:-1].searchsorted(columns)
        return np.asarray(places[self.pool[places] == columns])

    def _table(self, capacity: int) -> tableau.Tableau:
        return tableau.Tableau.empty(self.gram, max(capacity, 1), self._positive)

    def _descend(
        self, table: tableau.Tableau, start: tk.Indices, k: int, may_swap: bool = True
    ) -> tk.Indices:
        """Run the kernel in slices. Past the time limit, go on only to drop spare members."""
        move_work, budget = table.shares.nbytes / 8, self._budget
        most, moves_left = 1 + int(SLICE / move_work), 20 + 12 * len(table.members)
        for first in range(0, len(start) or 1, most):
            tableau.load(table, start[first : first + most].copy(), not first)
            if budget.is_late:
                break
        while True:
            moves = tableau.descend(table, k, may_swap, min(most, moves_left))
            budget.spend((moves + len(start) / 3) * move_work)
            moves_left -= moves
            if moves < most or not moves_left or (budget.is_late and table.size[0] <= k):
                return table.members[: table.size[0]].copy()
