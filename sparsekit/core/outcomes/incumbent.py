"""The most probable support that a solver has come across under a family."""

from typing import Any

import numpy as np

from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.outcomes.moves import Moves
from sparsekit.core.outcomes.outcome import PROGRESS, Outcome, OutcomeFit
from sparsekit.core.solving.solver import Estimate, SizeTried


class OutcomeIncumbent:
    """Weighs fits by `Outcome.cost`. With k given, a fit nearer to that size always wins."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self._sizes = outcome, dict[int, SizeTried]()
        self.best = outcome.null
        self.offer(self.best)

    def k_of(self, fit: OutcomeFit) -> int:
        """Return the groups, or else the columns, of a fit."""
        return count_chosen(self.outcome.problem, fit.support)

    @property
    def sizes(self) -> list[SizeTried]:
        """With k unknown, the best support of each size."""
        return [] if self.outcome.problem.k else [self._sizes[k] for k in sorted(self._sizes)]

    def offer(self, fit: OutcomeFit) -> OutcomeFit:
        """Weigh a fit, and return it with its prior and dispersion learned."""
        outcome = self.outcome
        fit = outcome.learned(outcome.without_zeros(fit))
        self._record(SizeTried(self.k_of(fit), outcome.cost(fit), np.sort(fit.support)), fit)
        return fit

    def absorb(self, other: "OutcomeIncumbent") -> None:
        """Take over what another has seen."""
        self.offer(other.best)
        for each in other._sizes.values():
            self._record(each, None)

    def _record(self, tried: SizeTried, fit: OutcomeFit | None) -> None:
        k, best = tried.k, self.k_of(self.best)
        if k not in self._sizes or tried.cost < self._sizes[k].cost - PROGRESS:
            self._sizes[k] = tried
            wins = k >= best if self.outcome.problem.k else tried.cost <= self._sizes[best].cost
            if fit and wins:
                self.best = fit

    def estimate(self, **fields: Any) -> Estimate:
        """Return the best fit as a solver's answer, with any other `fields`."""
        coef = np.zeros(self.outcome.problem.n_features)
        coef[self.best.support] = self.best.coef
        own: dict[str, Any] = {"support": self.best.support, "coef": coef, "sizes": self.sizes}
        return Estimate(**own | fields)

    def offer_subsets(self, fit: OutcomeFit) -> None:
        """Weigh a fit cut down to k or, with k unknown, to ever fewer of its strongest members."""
        if k := self.outcome.problem.k:
            self.offer(self.cut_to(fit, k))
            return
        fit = self.offer(fit)
        while (size := self.k_of(fit)) > max(1, self.k_of(self.best) - 2):
            fit = self.offer(self.cut_to(fit, size - max(1, (size - self.k_of(self.best)) // 6)))

    def cut_to(self, fit: OutcomeFit, k: int) -> OutcomeFit:
        """Drop the weakest members until at most k are left."""
        while (spare := self.k_of(fit) - k) > 0:
            fit = self.outcome.changed(fit, Moves(self.outcome, fit).weakest((spare + 1) // 2))
        return fit
