"""Local and exhaustive search over whole groups, on the columns and not on their Gram matrix.

Without groups each column is its own, and this is the slow but precise form of the swap search.
"""

import itertools
from typing import TYPE_CHECKING

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.search.state import SearchState

_TRIED = 4  # Under constrained amplitudes a gain is only a bound, so a few of the best are fitted.


class GroupSwapping:
    """Searches that move one group at a time."""

    def __init__(self, state: "SearchState") -> None:
        self._state, self._problem, self._budget = state, state.problem, state.budget
        problem, self._improves = state.problem, state.incumbent.improves
        self._free, self._unit = problem.replace(amplitudes="any"), problem.matrix.unit()
        self._groups = np.arange(problem.n_features) if problem.groups is None else problem.groups
        self._limit, self._nothing = problem.k or tk.largest_k(problem), self._fit([])
        sizes, order = np.bincount(self._groups), self._groups.argsort(kind="stable")
        starts = sizes.cumsum() - sizes
        # Groups of one size are stacked, so that one batched solve weighs them all.
        self._stacks = []
        for size in np.unique(sizes) if problem.groups is not None else ():
            labels = np.flatnonzero(sizes == size)
            columns = order[starts[labels, None] + np.arange(size)]
            ridge = tk.UNRESOLVED**1.5 * np.eye(size)  # A group may hold dependent columns.
            self._stacks.append(
                (labels, columns, np.array([*map(self._unit.gram, columns)]) + ridge)
            )

    def polish(self, start: tk.Indices) -> tk.Fit:
        """Return a support that no single swap improves, starting from the leading columns."""
        chosen = list(dict.fromkeys(self._groups[start].tolist()))[: self._limit]
        best = fit = self._fit(chosen)
        reach = self._problem.k or min(self._limit, max(tk.ALWAYS_TRIED // 4, 3 * len(chosen) // 2))
        while len(chosen) < reach and not fit.exact and not (chosen and self._budget.is_late):
            newcomer, fit = self._best_addition(chosen, fit.rss)
            if newcomer is None:
                break
            chosen.append(newcomer)
            if self._improves(fit, best):
                best = fit
                reach = min(self._limit, max(reach, 2 * len(chosen)))
        changed = True
        while changed and not best.exact and not self._budget.is_late:
            changed = False
            for leaving in self._chosen(best):
                others = [group for group in self._chosen(best) if group != leaving]
                options = [self._best_addition(others, best.rss)[1]]
                for option in options if self._problem.k else [*options, self._fit(others)]:
                    if self._improves(option, best):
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
        problem, budget = self._problem, self._budget
        best, stop = self._state.best, budget.spent + allowance
        others = np.argsort(-self._gains(self._chosen(best))[1]).tolist()
        stack: list[tuple[list[int], list[int]]] = [
            ([], list(dict.fromkeys(self._chosen(best) + others)))
        ]
        while stack and budget.spent < stop and not budget.is_late:
            chosen, free = stack.pop()
            if len(chosen) + len(free) < k:
                continue
            if len(chosen) == k - 1:
                _, fit = self._best_addition(chosen, best.rss, free)
                best = fit if fit.rss < best.rss else best
                continue
            everything = self._columns(chosen + free)
            if (
                len(everything) >= problem.n_measurements
                or self._state.fit(everything).rss < best.rss
            ):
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
        free, columns = self._free, self._columns(chosen)
        near = tk.Neighbourhood(free, sk.fit_support(free, columns))
        self._budget.spend(2 * self._unit.cost(len(columns)) + 500 * free.n_candidates)
        gains = np.empty(free.n_candidates) if self._stacks else near.add_gains
        inside = self._unit.correlate(near.basis) if self._stacks else None
        for labels, members, grams in self._stacks:
            assert inside is not None
            blocks, correlations = inside[members], near.correlations[members, None]
            steps = np.linalg.solve(grams - blocks @ blocks.conj().mT, correlations)
            gains[labels] = (correlations.conj() * steps).real.sum(axis=(1, 2))
        gains[chosen] = -np.inf
        return near.fit.rss, gains

    def _chosen(self, fit: tk.Fit) -> list[int]:
        return list(np.unique(self._groups[fit.support]).tolist())

    def _columns(self, chosen: list[int]) -> tk.Indices:
        wanted = np.zeros(self._problem.n_candidates, bool)
        wanted[chosen] = True
        return np.flatnonzero(wanted[self._groups])

    def _fit(self, chosen: list[int]) -> tk.Fit:
        return self._state.fit(self._columns(chosen))
