"""Pick solvers from a problem's shape and what is declared about it."""

import math
from dataclasses import replace
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.cov_ml import CovML
from sparsekit_builtin.solvers.search.base import SHAPES, Search

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.search.attempts import Attempts

_SMALL = 1e7  # Multiply-adds in the product of X with itself.
_FEW_ROWS = 256  # With k unknown, NNLS leaves up to a column per row to sort through.


class Auto(Search):
    """Combine the solvers that suit the problem, and stop as soon as the evidence is decisive.

    For one vector it tries, cheapest first: forward selection with swaps, non-negative least
    squares, expectation propagation, branch and bound, then restarts and annealing; under an
    alphabet, ever wider beams. It keeps the answer with the least residual, or with k unknown the
    most probable. Snapshots, bands and covariances go to `cov-ml`. `stats["ran"]` lists what ran.
    """

    name = "auto"
    capabilities = sk.Capabilities(
        complex=True,
        snapshots=True,
        bands=True,
        groups=True,
        unknown_k=True,
        randomized=True,
        raw_columns=True,
    )

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        if problem.is_joint:
            return self._by_covariance(problem, rng, [])
        from sparsekit_builtin.solvers.search.attempts import Attempts

        attempts = Attempts(problem, rng, self.effort, self.seconds)
        findings = attempts.findings
        if problem.alphabet is None or problem.groups is not None:
            _search_continuous(attempts)
        else:
            if attempts.may_be_easy:
                attempts.greedy()
            attempts.widen_beams(propagates=True)
        if _holds_neighbours(problem, findings.best):
            return self._by_covariance(problem, rng, findings.ran)
        return findings.estimate()

    def _by_covariance(
        self, problem: sk.Problem, rng: np.random.Generator, ran: list[str]
    ) -> sk.Estimate:
        max_iter = math.ceil(self.effort * CovML.max_iter)
        solver = CovML(early_stop=True, max_iter=max_iter, seconds=self.seconds)
        estimate = solver.run(problem, rng)
        stats = {**estimate.stats, "ran": [*ran, solver.name], "found_by": solver.name}
        return replace(estimate, stats=stats)


def _search_continuous(attempts: "Attempts") -> None:
    findings, problem = attempts.findings, attempts.findings.problem
    if attempts.may_be_easy or problem.X.size * min(problem.X.shape) <= _SMALL:
        attempts.greedy()
    if problem.sign > 0 and (problem.k or problem.n_measurements <= _FEW_ROWS):
        attempts.from_nnls()
    attempts.from_all()
    # With k and the noise unknown, a proof at a size that is far too small must not end the search.
    if findings.is_open and findings.ran and not findings.is_tall and findings.is_sized:
        attempts.prove(share=0.4)  # It runs only if every support can be listed.
    attempts.propagate("gaussian")
    if problem.groups is not None:
        attempts.follow(CovML(swaps=False))
    if findings.is_open and findings.is_tall:
        attempts.prove(share=0.25)
    for turn, shape in enumerate(cycle(SHAPES)):
        if not findings.is_open:
            return
        attempts.propagate(shape, jitter=turn > 0, rounds=30)
        if turn % 4 == 1:
            attempts.restart()
        if turn % 4 == 3:
            attempts.anneal()


def _holds_neighbours(problem: sk.Problem, fit: tk.Fit) -> bool:
    """Say whether a fit spent two adjacent grid points on what should count as one source."""
    if problem.coordinates is None or not len(fit.support):
        return False
    strengths = np.zeros(problem.n_features)
    strengths[fit.support] = np.abs(fit.coef) * problem.column_norms[fit.support]
    chosen = fit.support if problem.groups is None else np.unique(problem.groups[fit.support])
    return len(tk.ranking(problem, strengths)) < len(chosen)
