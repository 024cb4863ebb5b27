"""Run a table of stages until the stopping rule is met."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.state import SearchState

_AGREEMENTS = 3
_UNEXPLAINED = 0.2  # The share of y that may well be a dense signal which nothing has found yet.
_WIDEST = 16  # Columns a row. Past it, the first attempts find all that more could.
_SIZES_BEYOND = 3


@dataclass(frozen=True)
class Stage:
    """One kind of attempt, and when it is made."""

    name: str
    attempt: Callable[[SearchState], tk.Fit | None]
    when: Callable[[SearchState], bool] = lambda _: True
    confirms: bool = True
    """It could well end elsewhere, so ending on the best fit counts as agreement."""
    repeats: bool = False
    """It takes turns with the others that repeat, after the rest have run."""
    always: bool = False
    """It runs even if the search would stop, since it is cheap and sees what the rule cannot."""


class Run:
    """A search stops at an exact fit, at a proof, when its budget is spent, or when enough attempts
    have agreed with the best fit. Enough is none if that fit is decisive and what it leaves is
    known to be noise, one if it is only decisive or all of y is noise, and else three; six while
    much is unexplained, and no number while more than a declared noise level is.
    """

    def __init__(self, state: SearchState) -> None:
        self.state, self._found_by = state, ""
        self._agreements, self._needed = 0, self._agreements_needed()

    def follow(self, schedule: Sequence[Stage]) -> None:
        """Make the attempts of a schedule, and then of its repeating stages, while they are due."""
        for stage in self._in_order(schedule):
            is_due = self.is_open or (stage.always and self._may_go_on)
            if is_due and stage.when(self.state) and (fit := stage.attempt(self.state)):
                self._report(stage, fit)

    def _in_order(self, schedule: Sequence[Stage]) -> Iterator[Stage]:
        yield from (stage for stage in schedule if not stage.repeats)
        before = None
        while self.is_open and self.state.turns != before:
            before = dict(self.state.turns)
            yield from (stage for stage in schedule if stage.repeats)

    @property
    def is_open(self) -> bool:
        """Whether another attempt is called for. The first always is."""
        return self._may_go_on and self._agreements < self._needed and not self.state.certainty

    @property
    def _may_go_on(self) -> bool:
        state = self.state
        return not state.best.exact and (state.budget.left > 0 or not state.turns)

    def _report(self, stage: Stage, fit: tk.Fit) -> None:
        state, before = self.state, self.state.best
        state.turns[stage.name] = state.turns.get(stage.name, 0) + 1
        state.least_rss = min(state.least_rss, fit.rss)
        if stage.name != "ep" or 2 * len(fit.support) >= len(state.latest):
            state.latest = fit.support  # Annealing goes on from a dense guess that fell apart.
        fit = state.incumbent.offer(fit)
        if state.best is not before:
            self._found_by, self._agreements = stage.name, 0
            self._needed = self._agreements_needed()
        elif sum(state.turns.values()) == 1 and not len(before.support) and _is_all_noise(state):
            self._needed = 1
        elif stage.confirms and not state.incumbent.improves(before, fit):
            self._agreements += 1

    def _agreements_needed(self) -> float:
        state, problem, best = self.state, self.state.problem, self.state.best
        if len(best.support) and not best.exact and state.is_decisive(best):
            return 0 if problem.k or _leaves_nothing_to_find(state) else 1
        if not may_hide_more(state):
            return _AGREEMENTS
        return math.inf if problem.noise_std else 2 * _AGREEMENTS

    def estimate(self, problem: sk.StandardProblem, scores: tk.Array | None = None) -> sk.Estimate:
        """Return the best fit of the `problem` that the search was given."""
        state, budget = self.state, self.state.budget
        if problem.k is None and not (state.best.exact or state.best.is_large):
            # Show how the cost rises past the answer.
            strengths = state.near(state.best).strengths.copy()
            strengths[state.best.support] = 0
            strengths = strengths if problem.groups is None else strengths * 0
            extra = np.argsort(-strengths)[: min(_SIZES_BEYOND, np.count_nonzero(strengths))]
            state.incumbent.offer(state.fit(np.union1d(state.best.support, extra)))
        best, status = state.best, state.certainty
        if best.exact:
            status = sk.Status.EXACT_FIT
        elif not status and budget.is_late:
            status = sk.Status.TIME_LIMIT
        elif not status and self._agreements >= self._needed:
            status = sk.Status.CONVERGED
        elif not status:
            status = sk.Status.FINISHED if budget.left > 0 else sk.Status.ITERATION_LIMIT
        coef = np.zeros(problem.n_features, best.coef.dtype)
        coef[best.support] = best.coef
        used = float(budget.spent / budget.total)
        return sk.Estimate(
            support=best.support,
            fit=best if state.problem is problem else None,
            coef=coef,
            scores=scores,
            status=status,
            rivals=[] if len(best.support) and not best.exact and state.is_decisive(best) else None,
            sizes=state.incumbent.sizes,
            stats={"ran": list(state.turns), "found_by": self._found_by, "budget_used": used},
        )


def may_hide_more(state: SearchState) -> bool:
    """Say whether a dense signal may be left. It explains nothing until most of it is found."""
    problem, best = state.problem, state.best
    is_within_reach = not state.is_tall and problem.n_features <= _WIDEST * problem.n_measurements
    if problem.k or not is_within_reach or tk.is_noise(problem, len(best.support), best.rss):
        return False
    return bool(problem.noise_std or best.rss > _UNEXPLAINED * problem.y_energy)


def _is_all_noise(state: SearchState) -> bool:
    """Say whether k is unknown, and all columns together explain no more than chance."""
    return not state.problem.k and bool(state.leaves_only_noise())


def _leaves_nothing_to_find(state: SearchState) -> bool:
    """With k unknown a large support may overfit, and what looks like noise may be many entries."""
    problem, best, n = state.problem, state.best, state.problem.n_measurements
    if 2 * len(best.support) > n and not state.is_tall:
        return False
    return bool(problem.noise_std or state.leaves_only_noise())
