"""Pick solvers from a problem's shape and what is declared about it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.greedy.ols import OLS
from sparsekit_builtin.solvers.greedy.omp import OMP
from sparsekit_builtin.solvers.joint.cov_ml import CovML
from sparsekit_builtin.solvers.joint.somp import SOMP
from sparsekit_builtin.solvers.large import stages as large
from sparsekit_builtin.solvers.outcomes import FAMILIES
from sparsekit_builtin.solvers.outcomes.search import most_probable
from sparsekit_builtin.solvers.search import beams, collinear, proof, stages
from sparsekit_builtin.solvers.search.base import Search
from sparsekit_builtin.solvers.search.budget import Budget
from sparsekit_builtin.solvers.search.schedule import Stage

_GLANCE = 0.02  # The effort that goes into looking for an exact linear fit.
_COVARIANCE_WORK = 2**32  # Multiply-adds for one round.
_PROOF = partial(proof.branch_and_bound, share=0.3)
_SHAKEN = Stage("ep", stages.shaken_propagation, stages.can_propagate, confirms=False, repeats=True)
_PURSUITS = [
    Stage(each.name, stages.following(each), stages.is_small, confirms=False)
    for each in (OMP(), OLS())
]

CONTINUOUS = (
    Stage("swap search", stages.swap_search, confirms=False),
    collinear.STAGE,
    Stage("branch and bound", _PROOF, proof.is_trivial, always=True),
    Stage("branch and bound", partial(proof.every_size, share=0.3), proof.can_weigh_every_size),
    *_PURSUITS,
    Stage("ep", stages.propagation, stages.can_propagate),
    Stage("vamp", large.message_passing, large.is_large_and_in_doubt),
    *[replace(stage, when=stages.is_larger_and_in_doubt) for stage in _PURSUITS],
    Stage("branch and bound", _PROOF, proof.might_finish, confirms=False),
    _SHAKEN,
    Stage("random restarts", stages.random_restarts, repeats=True),
    _SHAKEN,
    Stage("annealing", stages.annealing, repeats=True),
)

_BETWEEN_BEAMS = replace(_SHAKEN, when=beams.has_many_columns)

ON_ALPHABET = (
    Stage("swap search", stages.swap_search, confirms=False),
    Stage("ep", stages.propagation, beams.has_many_columns, confirms=False),
    Stage("beam", beams.wider_beam, confirms=False),
    Stage("beam", beams.wider_beam, confirms=False),
    *[_BETWEEN_BEAMS] * 3,
    Stage("beam", beams.wider_beam, repeats=True),
)


class Auto(Search):
    """Combine the solvers that suit the problem, and stop as soon as the evidence is decisive.

    For one vector it tries, cheapest first: forward selection with swaps, expectation propagation,
    branch and bound, then restarts and annealing; under an alphabet, ever wider beams. It keeps the
    answer with the least residual, or with k unknown the most probable, and learns an undeclared
    intercept and noise model. Snapshots, bands and covariances go to `cov-ml`. `stats["ran"]` lists
    what ran.
    A large sparse matrix or operator is searched by working sets and message passing.
    """

    name = "auto"
    capabilities = replace(
        Search.capabilities, snapshots=True, bands=True, learns_model=True, families=FAMILIES
    )

    def capabilities_for(self, problem: sk.Problem) -> sk.Capabilities:
        if _is_beyond_covariances(problem):
            return SOMP().capabilities_for(problem)
        return CovML.capabilities if problem.is_joint or problem.atoms else self.capabilities

    def assume(self, problem: sk.Problem) -> sk.Problem:
        """Take a y of two values as binomial, unless a few columns add up to it exactly."""
        if (binomial := tk.as_binomial(problem)) is None:
            return problem
        linear = problem.replace(family="gaussian", noise_model="gaussian")
        glance = replace(self, effort=_GLANCE)
        is_sum = (
            not problem.target_levels
            and sk.solve(linear, glance, refit=False).explained > 1 - tk.EXACT
        )
        return linear if is_sum else binomial

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        if problem.outcome:
            return most_probable(problem.outcome, Budget(problem, self.effort, self.seconds), rng)
        if _is_beyond_covariances(problem):
            return replace(SOMP().run(problem, rng), stats={"ran": ["somp"], "found_by": "somp"})
        if problem.is_joint or _may_be_off_grid(problem):
            return self._by_covariance(problem, rng, [])
        if large.needs_products(problem):
            return self.search(large.BY_PRODUCTS, problem, rng).estimate(problem)
        run = self.search(_schedule_for(problem), problem, rng)
        if _holds_neighbours(problem, run.state.best):
            return self._by_covariance(problem, rng, list(run.state.turns))
        return run.estimate(problem)

    def _by_covariance(
        self, problem: sk.StandardProblem, rng: np.random.Generator, ran: list[str]
    ) -> sk.Estimate:
        max_iter = math.ceil(self.effort * CovML.max_iter)
        solver = CovML(early_stop=True, max_iter=max_iter, seconds=self.seconds)
        estimate = solver.run(problem, rng)
        stats = {**estimate.stats, "ran": [*ran, solver.name], "found_by": solver.name}
        return replace(estimate, stats=stats)


def _schedule_for(problem: sk.StandardProblem) -> Sequence[Stage]:
    is_continuous = problem.alphabet is None or problem.groups is not None
    schedule = CONTINUOUS if is_continuous else ON_ALPHABET
    return schedule[:1] if problem.is_provisional else schedule


def _is_beyond_covariances(problem: sk.Problem) -> bool:
    """Say whether there are snapshots, and `cov-ml` on a dense copy of X would cost too much."""
    n, d = problem.matrix.shape
    return problem.is_joint and problem.matrix.is_large and n * d * max(n, 256) > _COVARIANCE_WORK


def _may_be_off_grid(problem: sk.StandardProblem) -> bool:
    """Say whether the atoms are known between the grid's points, or can be interpolated."""
    if problem.atoms is not None:
        return True
    is_dense = problem.coordinates is not None and problem.matrix.stored is not None
    return is_dense and problem.alphabet is None and tk.manifold_of(problem) is not None


def _holds_neighbours(problem: sk.StandardProblem, fit: tk.Fit) -> bool:
    """Say whether a fit spent two adjacent grid points on what should count as one source."""
    if problem.coordinates is None or not len(fit.support):
        return False
    strengths = np.zeros(problem.n_features)
    strengths[fit.support] = np.abs(fit.coef) * problem.column_norms[fit.support]
    chosen = fit.support if problem.groups is None else np.unique(problem.groups[fit.support])
    return len(tk.ranking(problem, strengths)) < len(chosen)
