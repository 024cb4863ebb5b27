"""What the stages of `cov-ml` share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance import choice, descent, shortcut
from sparsekit_builtin.solvers.joint.covariance.estimate import Choice, estimate
from sparsekit_builtin.solvers.joint.covariance.fitting import starting_point
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.model import Model

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.joint.cov_ml import CovML


@dataclass
class State:
    """What the stages have found so far."""

    problem: sk.StandardProblem
    options: "CovML"
    deadline: float
    chosen: Choice | None = None
    descent: "descent.Descent[Likelihood] | None" = None
    """The latest maximisation of the likelihood."""
    located: tk.Sources | None = None
    notes: Sequence[str] = ()
    is_off_grid: bool = False
    is_settled: bool = False
    """Whether the support is beyond doubt."""

    @cached_property
    def model(self) -> Model:
        """All sources, with the noise free unless it is declared."""
        return Model.of(self.problem, self.options.tolerance, self.deadline)

    @cached_property
    def point(self) -> Likelihood:
        """The powers of all sources, at first roughly."""
        return starting_point(self.model)

    def choose(self, problem: sk.Problem) -> Choice:
        """Return the support that the powers point to."""
        return choice.choose(problem, self.point, self.options.swaps, self.options.false_alarm)

    @cached_property
    def greedy_fits(self) -> list[tk.Fit]:
        """The answers of greedy pursuit."""
        return choice.greedy_fits(self.problem)

    @cached_property
    def rivals(self) -> list[tk.Indices]:
        """The sources that `somp` and `music` choose."""
        problem = self.problem
        supports = [np.unique(tk.candidates_of(problem, fit.support)) for fit in self.greedy_fits]
        supports += [choice.subspace_support(problem)] if problem.is_joint else []
        return list({each.tobytes(): each for each in supports}.values())

    def settle_on(self, fit: tk.Fit) -> None:
        """Take a least-squares fit that leaves no doubt."""
        limits = self.options.tolerance, self.options.max_iter
        self.chosen, self.descent = shortcut.powers_on(self.problem, fit, *limits)
        self.is_settled = True

    def adopt(self, located: tk.Sources) -> None:
        """Take the columns nearest to these sources."""
        params = self.model.noise_alone()
        params[located.points] = 1 / max(len(located.points), 1)
        self.chosen = choice.on_sources(Likelihood(self.model, params), located.points)
        self.located = located

    @property
    def wants_all_powers(self) -> bool:
        """Whether the support is still open, or the user is owed a power for every source."""
        if self.is_off_grid:
            return self.chosen is not None
        return not (self.is_settled and self.options.early_stop)

    @property
    def is_open(self) -> bool:
        """Whether a better support may be looked for."""
        return self.options.swaps and not self.is_settled and perf_counter() < self.deadline

    @property
    def has_room(self) -> bool:
        """Whether the support leaves rows to spare, as least squares needs."""
        assert self.chosen
        return bool(self.model.sizes[self.chosen.sources].sum() < self.model.n_measurements)

    def estimate(self) -> sk.Estimate:
        """Return the answer, once the stages have run."""
        chosen, found, located = self.chosen, self.descent, self.located
        stats: dict[str, Any] = {
            "k_rule": f"likelihood-ratio tests, false-alarm rate {self.options.false_alarm:g}"
        }
        fields: dict[str, Any] = {
            "stats": stats,
            "status": sk.Status.CONVERGED,
            "notes": self.notes,
        }
        if located:
            stats["sources"] = located.model
            fields["sources"] = located if self.is_off_grid else None
        if found:
            stats |= {"iterations": len(found.costs) - 1, "costs": found.costs}
            fields["status"] = found.status
        if perf_counter() > self.deadline:
            fields["status"] = sk.Status.TIME_LIMIT
        if not (chosen and found):
            assert located
            return sk.Estimate(support=tk.columns_of(self.problem, located.points), **fields)
        powers = (
            found.point.powers if len(found.point.powers) == len(chosen.powers) else chosen.powers
        )
        return estimate(self.problem, powers, found.point.noise, chosen, **fields)
