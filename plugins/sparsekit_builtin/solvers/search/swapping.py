"""Local search over supports of single columns, with free or non-negative amplitudes."""

import math

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin._kernels import swaps
from sparsekit_builtin._kernels.swaps import Tableau
from sparsekit_builtin.solvers.search.findings import Findings

LARGEST_POOL = 2048
_CHEAP_GRAM = 4e6  # Multiply-adds.
# With k unknown, a descent holds at least this many columns. Many equal entries explain nothing
# until most are in, and nor do two similar columns of opposite sign until both are.
_FIRST_REACH = 48
_SPARE_ROOM = 64  # Columns pooled beyond three for each that a descent may hold.
_KICKS = 24
_WORK_PER_CALL = 3e4

# Tuned near the recovery threshold of Gaussian designs. Temperatures are in units of 2·RSS/n.
_RIDGE, _HOT, _COLD, _SWEEPS = 0.02, 1.1, 0.8, 250


class Swapping:
    """Searches that move one column at a time within a pool of promising columns.

    Under an alphabet they search with free or one-signed amplitudes, and then round.
    """

    def __init__(self, findings: Findings) -> None:
        self.findings = findings
        problem = findings.problem
        self._positive, self._total = problem.sign > 0, tk.energy(problem.y)
        self._relaxed = problem.replace(amplitudes="nonnegative" if self._positive else "any")
        self._limit = min(problem.k or tk.largest_k(self._relaxed), problem.n_measurements)
        self._pool: tk.Indices = np.empty(0, np.intp)
        self._gram: tk.Array = np.empty((0, 0))
        self._is_wide = False

    def polish(self, start: tk.Indices) -> tk.Fit:
        """Return a support that no single swap improves, starting from columns of any number."""
        findings, problem = self.findings, self.findings.problem
        d, room = problem.n_features, self._room(len(start))
        if problem.X.size * d <= _CHEAP_GRAM or d <= min(3 * room, LARGEST_POOL):
            self.widen()
        if len(self._pool) == d:
            return findings.fit(self._settle(start))
        # Correlations with the residual take one pass over X, and find most of what is missing.
        # Weighing every swap takes k passes, so that comes last.
        fit, is_first, thorough = findings.fit(np.sort(start)), True, False
        stop = findings.spent + findings.budget / 3
        while is_first or not (fit.exact or findings.is_late or findings.spent > stop):
            self._focus(fit.support, self._promise(fit, thorough), self._room(len(fit.support)))
            found = np.sort(self._settle(fit.support))
            before, is_same = fit, np.array_equal(found, fit.support)
            fit = before if is_same else findings.fit(found)
            if is_first or self._cost_of(fit) < self._cost_of(before):
                # With k unknown, even a decisive fit may lack columns that help only in pairs.
                if fit.exact or (problem.k and findings.is_decisive(fit)):
                    break
                thorough = thorough and len(np.setdiff1d(fit.support, before.support)) < 2
            elif thorough or not len(before.support) or findings.is_decisive(before):
                return before
            else:
                fit, thorough = before, True
            is_first = False
        return fit

    def widen(self) -> tk.Array:
        """Pool all columns, or the most promising; return [A y]ᴴ[A y] for them at unit norm."""
        if not self._is_wide:
            best, d = self.findings.best, self.findings.problem.n_features
            promise = np.zeros(d) if d <= LARGEST_POOL else self._promise(best, thorough=False)
            size = LARGEST_POOL if d <= LARGEST_POOL else LARGEST_POOL // 2
            self._focus(best.support, promise, max(size, 3 * len(best.support)))
            self._is_wide = True
        return self._gram

    def nonnegative_fit(self) -> tk.Indices:
        """Return the pooled columns that non-negative least squares uses, largest first."""
        from sparsekit_builtin._kernels.active_set import nonnegative_qp

        gram = self.widen()
        coef, _ = nonnegative_qp(gram[:-1, :-1], gram[:-1, -1])
        self.findings.spent += gram.size * (10 + np.count_nonzero(coef))
        return self._pool[np.argsort(-coef)[: np.count_nonzero(coef)]]

    def grow(self, start: tk.Indices, k: int) -> tk.Indices:
        """Return the k columns that descent from `start` reaches, whatever their cost."""
        self.widen()
        tableau = self._tableau(max(k, len(start)))
        return self._pool[self._descend(tableau, self._positions(start), k)]

    def restart(self, rng: np.random.Generator) -> tk.Fit:
        """Descend from random columns; then keep replacing a few at random and descending again.

        This crosses the high barriers of coherent designs, where columns help only in pairs.
        """
        width = len(self.widen()) - 1
        k = self.findings.problem.k or len(self.findings.best.support) + int(rng.integers(1, 3))
        k = min(k, self._limit)
        tableau, best, lowest = self._tableau(k), np.empty(0, np.intp), math.inf
        for _ in range(_KICKS):
            kept = rng.permutation(best)[int(rng.integers(2, 4 + k // 4)) :]
            fresh = rng.integers(width, size=min(k - len(kept), 2) if len(best) else k)
            members = self._descend(tableau, np.concatenate([kept, fresh]), k)
            if tableau.room[-1] < lowest:
                best, lowest = members, tableau.room[-1]
            if self.findings.allowance <= 0:
                break
        return self.polish(self._pool[best])

    def anneal(self, start: tk.Indices, rng: np.random.Generator) -> tk.Fit:
        """Wander from `start` among supports of its size, at a falling temperature.

        A ridge penalty smooths the landscape, which crosses the many low barriers met near the
        recovery threshold.
        """
        problem, gram = self.findings.problem, self.widen().copy()
        width, k = len(gram) - 1, min(max(len(start), 1), self._limit)
        gram[range(width), range(width)] += _RIDGE
        tableau = Tableau.empty(gram, max(k, len(start)), self._positive)
        best = self._descend(tableau, self._positions(start), k)
        if len(best):
            step_work = width * (4 + 0.25 * k) * gram.itemsize / 8
            steps = int(min(_SWEEPS * k, self.findings.allowance / step_work))
            unit = (1 if problem.is_complex else 2) / problem.n_measurements
            swaps.wander(tableau, rng.random(max(steps, 1)), _HOT * unit, _COLD * unit, best)
            self.findings.spent += max(steps, 1) * step_work + gram.size
        return self.polish(self._pool[best])

    def _promise(self, fit: tk.Fit, thorough: bool) -> tk.Array:
        """Score each column as a newcomer to `fit`."""
        if not (thorough and len(fit.support)):
            self.findings.spent += 0.5 * self.findings.problem.X.size
            return self.findings.survey(fit).pulls
        columns, rises, _ = self.findings.swaps(fit)
        promise = self.findings.survey(fit).gains - self.findings.survey(fit).losses.min()
        promise[columns] = -rises
        return np.asarray(promise)

    def _focus(self, support: tk.Indices, promise: tk.Array, size: int) -> None:
        problem = self.findings.problem
        A, self._pool, self._is_wide = problem.X, np.arange(problem.n_features), False
        if size < problem.n_features:
            pooled = np.zeros(problem.n_features, bool)
            pooled[support] = pooled[promise.argpartition(-size)[-size:]] = True
            self._pool = pooled.nonzero()[0]
            A = A.take(self._pool, axis=1)
        norms = problem.column_norms[self._pool]
        slopes = tk.correlate(A, problem.y) / norms
        gram = self._gram = np.empty((len(norms) + 1, len(norms) + 1), A.dtype)
        np.divide(A.conj().T @ A, norms, out=gram[:-1, :-1])
        gram[:-1, :-1] /= norms[:, None]
        gram[:-1, -1], gram[-1, :-1], gram[-1, -1] = slopes, slopes.conj(), self._total
        self.findings.spent += A.size * (3 + 0.03 * A.shape[1])
        if len(norms) == problem.n_features:
            self.findings.gram = gram[:-1, :-1]

    def _settle(self, start: tk.Indices) -> tk.Indices:
        """Return the best support that descent from `start` reaches within the pool."""
        members = self._positions(start)
        if self.findings.problem.k is not None:
            tableau = self._tableau(max(len(members), self._limit))
            return self._pool[self._descend(tableau, members, self._limit)]
        best, lowest, reach = members[:0], math.inf, self._reach(len(members))
        while lowest == math.inf or self.findings.allowance > 0:
            tableau = self._tableau(max(reach, len(members)))
            grown = self._descend(tableau, members, reach, most_swaps=0)
            order, rss = np.empty(len(grown), np.intp), np.empty(len(grown) + 1)
            swaps.dismantle(tableau, order, rss)
            costs = [self._cost(order[:k], each) for k, each in enumerate(rss.tolist())]
            self.findings.spent += 1e4 * len(costs)
            size, previous = int(np.argmin(costs)), lowest
            # Swaps can make a size that greedy steps passed over the best, such as the start's.
            starts = [order[:k] for k in (size - 1, size, size + 1) if 0 <= k <= len(order)]
            for each in starts if previous < math.inf else [*starts, members[: self._limit]]:
                found = self._descend(tableau, each, len(each))
                cost = self._cost(found, tableau.room[-1])
                if cost < lowest - 1e-6:
                    best, lowest = found, cost
            would_repeat = lowest == previous or set(best) == set(grown[: len(best)])
            members, reach, reached = best, self._reach(len(best)), reach
            # A part of X may lack true columns, which ever more false ones would make up for.
            needs_new_pool = reach > reached and not self._is_wide
            if needs_new_pool or (would_repeat and reach <= reached):
                break
        return self._pool[best]

    def _room(self, size: int) -> int:
        """Return how many columns to pool for a descent from `size`."""
        return _SPARE_ROOM + 3 * self._reach(size)

    def _reach(self, size: int) -> int:
        """Return how many columns a descent from `size` may hold."""
        if self.findings.problem.k is not None:
            return self._limit
        return min(self._limit, max(min(_FIRST_REACH, self._limit // 2 + 8), 3 * size // 2))

    def _cost_of(self, fit: tk.Fit) -> float:
        return self._cost(fit.support, self.findings.survey(fit).rss)

    def _cost(self, support: tk.Indices, rss: float) -> float:
        if self._relaxed.k is not None:
            return rss
        rss = max(rss, swaps.ROUNDING * self._total)
        return sk.support_cost(self._relaxed, support, rss, trust_noise=True)

    def _positions(self, columns: tk.Indices) -> tk.Indices:
        """Return where in the pool those of `columns` are that it holds."""
        positions = self._pool[:-1].searchsorted(columns)
        return np.asarray(positions[self._pool[positions] == columns])

    def _tableau(self, capacity: int) -> Tableau:
        return Tableau.empty(self._gram, max(capacity, 1), self._positive)

    def _descend(
        self, tableau: Tableau, start: tk.Indices, k: int, most_swaps: int | None = None
    ) -> tk.Indices:
        swaps.load(tableau, start)
        moves = swaps.descend(tableau, k, 20 + 10 * k if most_swaps is None else most_swaps)
        self.findings.spent += (
            _WORK_PER_CALL + (len(start) + 3 * moves) * tableau.shares.nbytes / 24
        )
        return tableau.members[: tableau.size[0]].copy()
