"""Expectation propagation, polished by swaps."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.search.attempts import Attempts
from sparsekit_builtin.solvers.search.findings import Findings, Search
from sparsekit_builtin.solvers.search.slabs import SHAPES


class EP(Search):
    """Expectation propagation with a spike-and-slab or alphabet prior, polished by swaps.

    Each coefficient's prior is replaced by a Gaussian site N(a_j, t_j). With
    K = X diag(t) Xᴴ + s²I, S_j = x_jᴴK⁻¹x_j and q_j = x_jᴴK⁻¹(y − Xa), the data and the other sites
    see θ_j as a_j + q_j/S_j with variance 1/S_j − t_j. The site is then moved to match the mean and
    variance that the true prior gives. The noise level, the sparsity and the size of the slab are
    learned when not given. Until the answer is decisive, it restarts with other slabs and shaken
    prior odds. `scores` are the inclusion probabilities, plus 1 on the support.

    Minka, "Expectation propagation for approximate Bayesian inference", UAI 2001.
    """

    name = "ep"
    capabilities = sk.Capabilities(complex=True, groups=True, unknown_k=True, randomized=True)

    rounds: Annotated[int, sk.Option("The most rounds of one run.", ge=1)] = 60
    restarts: Annotated[int, sk.Option("The most further runs.", ge=0)] = 8

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        findings = Findings(problem, self.effort, self.seconds)
        attempts = Attempts(findings, rng)
        attempts.propagate("gaussian", rounds=self.rounds)
        for restart in range(self.restarts):
            if not findings.is_open:
                break
            shape = SHAPES[restart % len(SHAPES)]
            attempts.propagate(shape, jitter=True, rounds=(self.rounds + 1) // 2)
        if findings.is_open:
            findings.verdict = sk.Status.FINISHED
        assert attempts.beliefs is not None
        scores = attempts.beliefs.probabilities.copy()
        scores[findings.best.support] += 1
        return findings.estimate(scores)
