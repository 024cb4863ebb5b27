"""What the stages of one search share."""

import weakref
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.budget import LARGEST_POOL, Budget

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.search.grouped import GroupSwapping
    from sparsekit_builtin.solvers.search.propagation import Beliefs, Propagation
    from sparsekit_builtin.solvers.search.swapping import Swapping

SAMPLED = 8
"""The columns that show how alike neighbours are. Each costs one row of the Gram matrix."""


class SearchState:
    """The best fit so far, the budget, and the engines, each of which is loaded at first use.

    Attributes:
        problem: The problem, with real rows if its amplitudes are real.
        latest: The support on which the last attempt ended.
        least_rss: Of any attempt, whatever its size.
        certainty: The status that an attempt has earned for the best fit by its own means.
        beliefs: From the latest run of propagation that led to the best fit, or else the first.
        turns: How often each kind of attempt has been made, in order of first use.
    """

    def __init__(
        self,
        problem: sk.StandardProblem,
        rng: np.random.Generator,
        effort: float = 1.0,
        seconds: float | None = None,
    ) -> None:
        self.problem, self.rng = problem.with_real_rows(), rng
        self.budget = Budget(self.problem, effort, seconds)
        self.incumbent = tk.Incumbent(self.problem)
        self.latest, self.least_rss = tk.NO_COLUMNS, np.inf
        self.certainty: sk.Status | None = None
        self.beliefs: Beliefs | None = None
        self.turns: dict[str, int] = {}
        self._near: list[tk.Neighbourhood] = []
        self._judged: tuple[tk.Fit | None, bool] = None, False

    @property
    def best(self) -> tk.Fit:
        """The fit of the least RSS or, with k unknown, of the lowest cost."""
        return self.incumbent.fit

    @property
    def is_tall(self) -> bool:
        """Whether there are more rows than columns."""
        return self.problem.n_measurements > self.problem.n_features

    def fit(self, support: tk.Indices, start: tk.Array | None = None) -> tk.Fit:
        """Fit a support in any order, with the values to start from under an alphabet."""
        order = support.argsort()
        if self.problem.alphabet is None and support[order].tolist() == self.best.support.tolist():
            return self.best  # With all that is known of it.
        self.budget.spend(2 * tk.MULTIPLY * len(self.problem.y) * len(support) ** 2)
        return sk.fit_support(self.problem, support[order], None if start is None else start[order])

    def near(self, fit: tk.Fit) -> tk.Neighbourhood:
        """Return a fit's neighbourhood, with whatever has been worked out for it lately."""
        for known in self._near:
            if known.fit is fit:
                return known
        return self.keep(tk.Neighbourhood(self.problem, fit))

    def keep(self, near: tk.Neighbourhood) -> tk.Neighbourhood:
        """Pay for a neighbourhood, and hold it among the latest."""
        self.budget.spend(self.problem.matrix.cost(near.fit.columns.shape[1]))
        self._near = [near, *self._near[:2]]
        return near

    def is_decisive(self, fit: tk.Fit) -> bool:
        """Say whether no change of a few columns comes within chance of this fit."""
        if fit is not self._judged[0]:
            self._judged = fit, tk.is_decisive(self.near(fit))
        return self._judged[1]

    def leaves_only_noise(self) -> bool | None:
        """Say whether all other columns together add only noise; None if rows are too few."""
        problem, d = self.problem, self.problem.n_features
        if problem.n_measurements < 1.25 * d + 16 or d > LARGEST_POOL:
            return None
        self.swapping.widen()
        others = np.delete(np.arange(d), self.best.support)
        self.budget.spend(d**3 * tk.MULTIPLY)
        return not tk.explain_together(self.near(self.best), others)

    @cached_property
    def cosines(self) -> tk.Array:
        """Those that are not zero, of the `SAMPLED` columns most like y, if X `is_local`."""
        unit = self.problem.matrix.unit()
        likest = np.argsort(-np.abs(unit.correlate(self.problem.y)))[:SAMPLED]
        return np.asarray(unit.neighbours(likest).data)

    @cached_property
    def propagation(self) -> "Propagation":
        from sparsekit_builtin.solvers.search.propagation import Propagation

        return Propagation(self.problem, self.budget)

    @cached_property
    def swapping(self) -> "Swapping":
        from sparsekit_builtin.solvers.search.swapping import Swapping

        return Swapping(weakref.proxy(self))  # A cycle would hold X until the next collection.

    @cached_property
    def grouped(self) -> "GroupSwapping":
        from sparsekit_builtin.solvers.search.grouped import GroupSwapping

        return GroupSwapping(weakref.proxy(self))

    @property
    def local(self) -> "Swapping | GroupSwapping":
        """The local search that suits the problem."""
        return self.swapping if self.problem.groups is None else self.grouped
