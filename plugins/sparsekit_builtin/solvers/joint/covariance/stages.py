"""The stages of `cov-ml`.

They run in order, and each is skipped once its question is settled: the noise level, the powers or
the support. When the time is up, each that remains takes only the step that it needs for an answer.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.covariance import choice, descent, multiplicative, shortcut
from sparsekit_builtin.solvers.joint.covariance.estimate import Choice, estimate
from sparsekit_builtin.solvers.joint.covariance.fitting import starting_point, with_noise
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.model import Model

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.joint.cov_ml import CovML


@dataclass
class State:
    """What the stages have found so far."""

    problem: sk.Problem
    options: "CovML"
    deadline: float
    chosen: Choice | None = None
    descent: "descent.Descent[Likelihood] | None" = None
    """The latest maximisation of the likelihood."""
    stopped_early: bool = False

    @cached_property
    def point(self) -> Likelihood:
        """The powers of all sources: at first, those of any chosen ones, or else a rough fit."""
        model = Model.of(self.problem, self.options.tolerance >= 1e-5, self.deadline)
        if self.chosen is None:
            return starting_point(model)
        _, powers, noise = self.chosen
        return Likelihood(model.with_noise(noise), np.append(powers, noise))


def pursuit(state: State) -> None:
    """Take the greedy support, if the data leave no doubt about it."""
    problem, options = state.problem, state.options
    if fit := shortcut.decisive_fit(problem, options.false_alarm, state.deadline):
        limits = options.tolerance, options.max_iter
        state.chosen, state.descent = shortcut.powers_on(problem, fit, *limits)
        state.stopped_early = options.early_stop


def noise_level(state: State) -> None:
    """Fix the noise at the level that a first choice of the support leaves."""
    rules = state.options.swaps, state.options.false_alarm
    state.point = with_noise(state.point, choice.noise_left(state.problem, state.point, *rules))


def all_powers(state: State) -> None:
    """Maximise the likelihood over the powers of all sources."""
    options = state.options
    minimize = descent.minimize if options.update == "exact" else multiplicative.minimize
    state.descent = minimize(state.point, options.tolerance, options.max_iter)
    state.point = state.descent.point


def support(state: State) -> None:
    """Choose the support from the powers."""
    rules = state.options.swaps, state.options.false_alarm
    state.chosen = choice.choose(state.problem, state.point, *rules)


class Stage(NamedTuple):
    """A step of the search, and when it is needed."""

    run: Callable[[State], None]
    when: Callable[[State], bool]


STAGES = (
    Stage(pursuit, when=lambda state: state.options.swaps),
    Stage(noise_level, when=lambda state: not state.chosen and state.problem.noise_std is None),
    Stage(all_powers, when=lambda state: not state.stopped_early),
    Stage(support, when=lambda state: not state.chosen),
)


def run_stages(problem: sk.Problem, options: "CovML") -> sk.Estimate:
    """Return the answer of `cov-ml`."""
    state = State(problem, options, options.deadline())
    for stage in STAGES:
        if stage.when(state):
            stage.run(state)
    chosen, found = state.chosen, state.descent
    assert chosen
    assert found
    stats = {
        "iterations": len(found.costs) - 1,
        "costs": found.costs,
        "k_rule": f"likelihood-ratio tests, false-alarm rate {options.false_alarm:g}",
    }
    powers = chosen.powers if state.stopped_early else found.point.powers
    status = sk.Status.TIME_LIMIT if found.point.model.is_late else found.status
    return estimate(problem, powers, found.point.noise, chosen, status=status, stats=stats)
