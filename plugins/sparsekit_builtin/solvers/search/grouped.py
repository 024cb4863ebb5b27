"""Local and exhaustive search over supports of whole groups."""

import itertools

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.findings import Findings

_RIDGE = 1e-10  # A group may hold dependent columns.
_TRIED = 4  # Under constrained amplitudes a gain is only a bound, so a few of the best are fitted.
_FIRST_REACH = 12
_WORK_PER_CALL = 2e5


class GroupSwapping:
    """Searches that move one group at a time."""

    def __init__(self, findings: Findings) -> None:
        self.findings, problem = findings, findings.problem
        assert problem.groups is not None
        self._problem, self._groups = problem, problem.groups
        self._limit = problem.k or tk.largest_k(problem)
        self._nothing = self._fit([])
        sizes, order = np.bincount(self._groups), self._groups.argsort(kind="stable")
        starts = sizes.cumsum() - sizes
        # Groups of one size are stacked, so that one batched solve weighs them all.
        self._stacks = []
        for size in np.unique(sizes):
            labels = np.flatnonzero(sizes == size)
            columns = order[starts[labels, None] + np.arange(size)]
            ridge = _RIDGE * problem.column_norms[columns, None] ** 2 * np.eye(size)
            self._stacks.append((labels, columns, _grams(problem.X, columns) + ridge))

    def polish(self, start: tk.Indices) -> tk.Fit:
        """Return a support that no single swap improves, starting from the leading columns."""
        chosen = list(dict.fromkeys(self._groups[start].tolist()))[: self._limit]
        best = fit = self._fit(chosen)
        reach = self._problem.k or min(self._limit, max(_FIRST_REACH, 3 * len(chosen) // 2))
        while len(chosen) < reach and not fit.exact and not (chosen and self.findings.is_late):
            newcomer, fit = self._best_addition(chosen, fit.rss)
            if newcomer is None:
                break
            chosen.append(newcomer)
            if self.findings.improves(fit, best):
                best = fit
                reach = min(self._limit, max(reach, 2 * len(chosen)))
        changed = True
        while changed and not best.exact and not self.findings.is_late:
            changed = False
            for leaving in self._chosen(best):
                others = [group for group in self._chosen(best) if group != leaving]
                options = [self._best_addition(others, best.rss)[1]]
                for option in options if self._problem.k else [*options, self._fit(others)]:
                    if self.findings.improves(option, best):
                        best, changed = option, True
        return best

    def restart(self, rng: np.random.Generator) -> tk.Fit:
        """Descend from a few random groups."""
        size = min(int(rng.integers(1, 4)), self._limit)
        return self.polish(rng.integers(self._problem.n_features, size=size))

    def anneal(self, start: tk.Indices, rng: np.random.Generator) -> tk.Fit:
        """Descend from a random half of the groups of `start`."""
        kept = rng.permutation(np.unique(self._groups[start]))
        return self.polish(np.flatnonzero(np.isin(self._groups, kept[: len(kept) // 2])))

    def prove(self, k: int, allowance: float) -> tuple[tk.Fit, bool]:
        """Return the best k groups by branch and bound, and whether the search was completed."""
        problem, findings = self._problem, self.findings
        best, stop = findings.best, findings.spent + allowance
        others = np.argsort(-self._gains(self._chosen(best))[1]).tolist()
        stack: list[tuple[list[int], list[int]]] = [
            ([], list(dict.fromkeys(self._chosen(best) + others)))
        ]
        while stack and findings.spent < stop:
            chosen, free = stack.pop()
            if len(chosen) + len(free) < k:
                continue
            if len(chosen) == k - 1:
                _, fit = self._best_addition(chosen, best.rss, free)
                best = fit if fit.rss < best.rss else best
                continue
            everything = self._columns(chosen + free)
            if len(everything) >= problem.n_measurements or findings.fit(everything).rss < best.rss:
                stack += [(chosen, free[1:]), ([*chosen, free[0]], free[1:])]
        return best, not stack

    def _best_addition(
        self, chosen: list[int], to_beat: float, among: list[int] | None = None
    ) -> tuple[int | None, tk.Fit]:
        """Return the group that brings the RSS furthest below `to_beat`, and the fit with it.

        Without one, the fit is the empty one. `among` asks for a complete search of those groups.
        """
        rss, gains = self._gains(chosen)
        candidates = np.arange(len(gains)) if among is None else np.array(among)
        ranked = candidates[np.argsort(-gains[candidates], kind="stable")].tolist()
        newcomer, best = None, self._nothing
        for group in itertools.islice(ranked, _TRIED if among is None else None):
            if group in chosen or rss - gains[group] >= to_beat * (1 + 1e-6):
                break
            fit = self._fit([*chosen, group])
            # Under an alphabet, k groups are due even if the last one makes the fit worse.
            if fit.rss < to_beat or (newcomer is None and self._problem.alphabet is not None):
                newcomer, best, to_beat = group, fit, fit.rss
        return newcomer, best

    def _gains(self, chosen: list[int]) -> tuple[float, tk.Array]:
        """Return the unconstrained RSS of `chosen`, and how much each other group lowers it."""
        problem, columns = self._problem, self._columns(chosen)
        A = problem.X.take(columns, axis=1) / problem.column_norms[columns]
        spectrum, rotation = np.linalg.eigh(A.conj().T @ A)
        spanning = spectrum > _RIDGE
        basis = A @ (rotation[:, spanning] / np.sqrt(spectrum[spanning]))
        residual = problem.y - basis @ tk.correlate(basis, problem.y)
        inside, slopes = basis.conj().T @ problem.X, tk.correlate(problem.X, residual)
        gains = np.empty(problem.n_candidates)
        for labels, members, grams in self._stacks:
            pulls = slopes[members, None]
            steps = np.linalg.solve(grams - _grams(inside, members), pulls)
            gains[labels] = (pulls.conj() * steps).real.sum(axis=(1, 2))
        gains[chosen] = -np.inf
        self.findings.spent += _WORK_PER_CALL + problem.X.size * (0.5 + 0.1 * len(columns))
        self.findings.spent += 500 * len(gains)
        return tk.energy(residual), gains

    def _chosen(self, fit: tk.Fit) -> list[int]:
        return list(np.unique(self._groups[fit.support]).tolist())

    def _columns(self, chosen: list[int]) -> tk.Indices:
        wanted = np.zeros(self._problem.n_candidates, bool)
        wanted[chosen] = True
        return np.flatnonzero(wanted[self._groups])

    def _fit(self, chosen: list[int]) -> tk.Fit:
        return self.findings.fit(self._columns(chosen))


def _grams(matrix: tk.Array, columns: tk.Array) -> tk.Array:
    """Return the Gram matrix of the columns in each row of `columns`."""
    blocks = matrix.T[columns]
    return np.asarray(blocks.conj() @ blocks.swapaxes(1, 2))
