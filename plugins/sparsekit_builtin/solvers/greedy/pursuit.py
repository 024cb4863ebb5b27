"""What OMP and OLS share: they differ only in how the next column is scored."""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.greedy.batch import pursue_each
from sparsekit_builtin.solvers.greedy.fitted import solved_by_pursuit
from sparsekit_builtin.solvers.greedy.picks import FIRST_STEPS, pick


class Pursuit(sk.Solver):
    """Add one column at a time, and refit on all that are chosen."""

    capabilities = sk.Capabilities(complex=True, unknown_k=True, any_matrix=True)
    least_squares_rule: ClassVar[bool]

    def capabilities_for(self, problem: sk.Problem) -> sk.Capabilities:
        # The residual that a pursuit follows is that of free amplitudes on single columns.
        is_free = problem.amplitudes == "any" and problem.groups is None
        if problem.max_residual is None or not is_free:
            return self.capabilities
        return replace(self.capabilities, max_residual=True)

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        if problem.k is None and problem.max_residual is None:
            return sk.Estimate(steps=self._growing_supports(problem))
        picks = pick(problem, problem.k or problem.n_features, self.least_squares_rule)
        slopes, overlaps = picks.slopes, picks.overlaps
        return sk.Estimate(
            support=picks.order,
            solved=solved_by_pursuit(problem, picks.order, picks.values, picks.determinant),
            rivals=lambda fit: sk.possible_rivals(problem, fit, np.abs(slopes), overlaps),
        )

    def neighbourhood(self, problem: sk.StandardProblem) -> tk.Neighbourhood:
        """Take k steps, and return the fit with what they showed of the other columns."""
        picks = pick(problem, problem.k or problem.n_features, self.least_squares_rule)
        fit = sk.fit_support(problem, np.sort(picks.order))
        # The refit may drop a column, and the slopes are then those of another residual.
        bounds = np.abs(picks.slopes), picks.overlaps
        return tk.Neighbourhood(
            problem, fit, bounds if len(fit.support) == len(picks.order) else None
        )

    def _growing_supports(self, problem: sk.StandardProblem) -> Iterator[tk.Indices]:
        """Yield the support after each step, taking few more steps than are asked for."""
        done, steps = 0, FIRST_STEPS
        while done < tk.largest_k(problem):
            order = pick(problem, steps, self.least_squares_rule).order
            yield from (order[:size] for size in range(done + 1, len(order) + 1))
            if len(order) < steps:
                return
            done, steps = steps, 3 * steps

    def run_each(
        self, problem: sk.StandardProblem, rng: np.random.Generator, refit: bool
    ) -> Iterator[sk.BatchEstimate]:
        return pursue_each(problem, self.least_squares_rule)
