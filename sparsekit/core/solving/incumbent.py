"""The best fit so far. This is the one place where k is chosen."""

import math

from sparsekit.core.arrays import Indices
from sparsekit.core.model.criterion import Criterion, count_chosen
from sparsekit.core.problem import NO_COLUMNS, StandardProblem
from sparsekit.core.solving.solver import SizeTried
from sparsekit.core.solving.watch import report
from sparsekit.core.subsets.elimination import eliminate
from sparsekit.core.subsets.factors import DEPENDENT
from sparsekit.core.subsets.fit import Fit, fit_support

_TIE = 1e-6  # Costs this close are equal.


class Incumbent:
    """Keeps the fit of the least RSS or, with k unknown, of the lowest cost.

    With k unknown it also takes each offer apart by backward elimination, and remembers the
    cheapest support of each size.

    Attributes:
        fit: The best so far, at first the empty one.
        promising_k: The size that would be best if the declared noise level were beyond doubt.
    """

    def __init__(self, problem: StandardProblem) -> None:
        self.problem, self.fit, self.promising_k = problem, fit_support(problem, NO_COLUMNS), 0
        self._by_size: dict[int, SizeTried] = {}
        if problem.k is None:
            self._criterion = Criterion(problem)
            self._trusting, self._trusted_cost = Criterion(problem, trust_noise=True), math.inf
            self._best_within: dict[bytes, Fit] = {}
            self._cheapest_within: dict[bytes, SizeTried] = {}
            self._cost = self._record(self.fit)

    def improves(self, fit: Fit, other: Fit) -> bool:
        """Say whether `fit` beats `other` by more than rounding."""
        if self.problem.k is None:
            return self._criterion.of_fit(fit) < self._criterion.of_fit(other) - _TIE
        if fit.exact and other.exact:
            return len(fit.support) < len(other.support)
        return fit.rss < other.rss * (1 - DEPENDENT)

    def offer(self, fit: Fit, *, with_subsets: bool = True) -> Fit:
        """Keep the best of `fit` and its subsets if that is the best so far, and return it."""
        if self.problem.k is not None:
            if self.improves(fit, self.fit):
                self._make_best(fit)
            return fit
        key = fit.support.tobytes()
        if with_subsets and key in self._best_within and self._best_within[key].rss <= fit.rss:
            return self._best_within[key]
        cost = self._record(fit)
        for support in self._likeliest_subsets(fit, cost) if with_subsets else ():
            is_best = support.tobytes() == self.fit.support.tobytes()
            smaller = self.fit if is_best else fit_support(self.problem, support)
            if (lower := self._record(smaller)) < cost:
                fit, cost = smaller, lower
        if cost < self._cost - _TIE:
            self._cost = cost
            self._make_best(fit)
        if with_subsets and self.problem.alphabet is None:  # An alphabet fit is a local search.
            self._best_within[key] = fit
        return fit

    @property
    def sizes(self) -> list[SizeTried]:
        """The cheapest support of each size that was weighed, in order of size."""
        return [
            self._by_size[k]
            for k in sorted(self._by_size)
            if self._by_size[k].cost > self._cost - _TIE
        ]

    def _likeliest_subsets(self, fit: Fit, cost: float) -> list[Indices]:
        """Weigh the subsets that backward elimination meets, and return those worth a refit."""
        free = self.problem.replace(amplitudes="any")
        steps = eliminate(free, fit)
        next(steps, None)
        if self.problem.alphabet is not None:
            # Free values are a poor guide, and may write off the whole signal as noise. So the
            # cheapest subset if the noise level is trusted is refitted too.
            met, rules = list(steps), (Criterion(free), Criterion(free, trust_noise=True))
            best = (min(met, key=lambda step: rule(*step[:3])) for rule in rules if met)
            return [NO_COLUMNS, *{step.support.tobytes(): step.support for step in best}.values()]
        cheapest, met_in_turn = self._by_size[0], []
        for step in steps:
            if known := self._cheapest_within.get(step.support.tobytes()):
                cheapest = known  # From here on the steps are those of an earlier offer.
                break
            met_in_turn.append(
                SizeTried(
                    count_chosen(free, step.support), self._criterion(*step[:3]), step.support
                )
            )
            if not self.problem.sign or step.positive:
                self._keep(met_in_turn[-1])
        for seen in [*reversed(met_in_turn), SizeTried(0, cost, fit.support)]:
            cheapest = seen if seen.cost <= cheapest.cost else cheapest
            self._cheapest_within[seen.support.tobytes()] = cheapest
        return [cheapest.support] if cheapest.cost < cost else []

    def _make_best(self, fit: Fit) -> None:
        self.fit = fit
        report(self.problem, fit.support, fit.coef, fit.rss, is_best=True)

    def _record(self, fit: Fit) -> float:
        seen = SizeTried(
            count_chosen(self.problem, fit.support), self._criterion.of_fit(fit), fit.support
        )
        self._keep(seen)
        if (
            self.problem.noise_std
            and (cost := self._trusting(fit.support, fit.rss)) < self._trusted_cost
        ):
            self._trusted_cost, self.promising_k = cost, seen.k
        return seen.cost

    def _keep(self, seen: SizeTried) -> None:
        if seen.k not in self._by_size or seen.cost < self._by_size[seen.k].cost:
            self._by_size[seen.k] = seen
