"""Pick solvers from a problem's shape and what is declared about it."""

import math
from dataclasses import replace
from itertools import cycle

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.joint.cov_ml import CovML
from sparsekit_builtin.solvers.joint.msbl import MSBL
from sparsekit_builtin.solvers.search.attempts import FIRST_WIDTH, Attempts
from sparsekit_builtin.solvers.search.findings import Findings, Search
from sparsekit_builtin.solvers.search.slabs import SHAPES

_SMALL = 1e7  # Multiply-adds in the product of X with itself.
_GREEDY_SHARE = 0.2  # Greedy steps rarely find more columns than this share of the rows.
_FEW_COLUMNS = 96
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
        complex=True, snapshots=True, bands=True, groups=True, unknown_k=True, randomized=True
    )

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        if problem.is_joint:
            return self._by_covariance(problem, rng, [])
        findings = Findings(problem, self.effort, self.seconds)
        if problem.alphabet is not None and problem.groups is None:
            _search_alphabet(Attempts(findings, rng))
        else:
            _search_continuous(Attempts(findings, rng))
        if _holds_neighbours(problem, findings.best):
            return self._by_covariance(problem, rng, findings.ran)
        return findings.estimate()

    def _by_covariance(
        self, problem: sk.Problem, rng: np.random.Generator, ran: list[str]
    ) -> sk.Estimate:
        estimate = CovML(max_iter=math.ceil(self.effort * CovML.max_iter)).run(problem, rng)
        support = np.asarray(estimate.support)
        if not _needs_second_opinion(problem, support):
            stats = {**estimate.stats, "ran": [*ran, "cov-ml"], "found_by": "cov-ml"}
            return replace(estimate, stats=stats)
        second = MSBL().run(problem, rng)
        assert second.scores is not None
        order = sk.ranking(problem, second.scores)[: problem.n_measurements - 1]
        path = [support, *(order[: size + 1] for size in range(len(order)))]
        stats = {"ran": ["cov-ml", "msbl"], "found_by": "the rule for unknown k"}
        return replace(second, path=path, noise_std=None, status=estimate.status, stats=stats)


def _needs_second_opinion(problem: sk.Problem, support: sk.Indices) -> bool:
    """With k and the noise unknown, tests on few snapshots can take most sources for noise."""
    is_plain = problem.coordinates is None and problem.groups is None and problem.n_bands == 1
    is_open = problem.k is None and problem.noise_std is None and problem.is_joint
    n = problem.n_measurements
    return is_plain and is_open and problem.n_snapshots < 2 * n and len(support) < 0.75 * n


def _search_continuous(attempts: Attempts) -> None:
    findings, problem = attempts.findings, attempts.findings.problem
    if _is_small(problem) or (problem.k or 0) <= _GREEDY_SHARE * problem.n_measurements:
        attempts.greedy()
    if problem.sign > 0 and (problem.k or problem.n_measurements <= _FEW_ROWS):
        attempts.from_nnls()
    is_tall = problem.n_measurements > problem.n_features
    if findings.is_open and findings.ran and not is_tall:
        attempts.prove(share=0.4)  # It runs only if every support can be listed.
    attempts.propagate("gaussian")
    if problem.groups is not None:
        attempts.follow(CovML(swaps=False))
    if findings.is_open and is_tall:
        attempts.prove(share=0.25)
    for turn, shape in enumerate(cycle(SHAPES)):
        if not findings.is_open:
            return
        attempts.propagate(shape, jitter=turn > 0, rounds=30)
        if turn % 4 == 1:
            attempts.restart()
        if turn % 4 == 3:
            attempts.anneal()


def _search_alphabet(attempts: Attempts) -> None:
    findings, problem = attempts.findings, attempts.findings.problem
    # On small problems propagation is as quick, and needs no compiling.
    if not _is_small(problem) and (problem.k or 0) <= _GREEDY_SHARE * problem.n_measurements:
        attempts.greedy()
    width = FIRST_WIDTH
    while findings.is_open:
        for _ in range(3 if problem.n_features > _FEW_COLUMNS else 0):
            attempts.propagate("gaussian", jitter="ep" in findings.ran, rounds=40)
        attempts.beam(width, jitter=width > 2**16)
        width *= 4


def _is_small(problem: sk.Problem) -> bool:
    return problem.X.size * min(problem.n_measurements, problem.n_features) <= _SMALL


def _holds_neighbours(problem: sk.Problem, fit: sk.Fit) -> bool:
    """Say whether a fit spent two adjacent grid points on what should count as one source."""
    if problem.coordinates is None or not len(fit.support):
        return False
    strengths = np.zeros(problem.n_features)
    strengths[fit.support] = np.abs(fit.coef) * problem.column_norms[fit.support]
    chosen = fit.support if problem.groups is None else np.unique(problem.groups[fit.support])
    return len(sk.ranking(problem, strengths)) < len(chosen)
