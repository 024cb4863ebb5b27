"""Expectation propagation, polished by swaps."""

from functools import partial
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.large import stages as large
from sparsekit_builtin.solvers.search import stages
from sparsekit_builtin.solvers.search.base import Search
from sparsekit_builtin.solvers.search.schedule import Stage


class EP(Search):
    """Expectation propagation with a spike-and-slab or alphabet prior, polished by swaps.

    Each coefficient's prior is replaced by a Gaussian site N(a_j, t_j). With
    K = X diag(t) Xᴴ + s²I, S_j = x_jᴴK⁻¹x_j and q_j = x_jᴴK⁻¹(y − Xa), the data and the other sites
    see θ_j as a_j + q_j/S_j with variance 1/S_j − t_j. The site is then moved to match the mean and
    variance that the true prior gives. The noise level, the sparsity and the size of the slab are
    learned when not given. It polishes once after three rounds, which settles an easy problem.
    Until the answer is decisive, it runs in full and restarts with other slabs and shaken odds.
    `scores` are the inclusion probabilities where the run stopped, plus 1 on the support.
    With `swaps=false` it is one plain run, whose likeliest columns are the answer.
    On an X too large for a dense copy all sites share one variance, which needs only products
    with X: this is vector approximate message passing.

    Minka, "Expectation propagation for approximate Bayesian inference", UAI 2001.
    """

    name = "ep"

    rounds: Annotated[int, sk.Option("The most rounds of one run.", ge=1)] = 60
    restarts: Annotated[int, sk.Option("The most further runs.", ge=0, le=10**6)] = 8
    swaps: Annotated[bool, sk.Option("Polish each run by swaps, and restart.")] = True

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        if problem.matrix.is_large:
            return self._by_products(problem, rng)
        if not self.swaps:
            state = self.search([], problem, rng).state
            beliefs = state.propagation.run(rounds=self.rounds)
            status = sk.Status.TIME_LIMIT if state.budget.is_late else sk.Status.FINISHED
            scores = np.zeros(problem.n_features)
            scores[beliefs.likeliest(len(scores))] = np.arange(len(scores), 0, -1)
            return sk.Estimate(scores=scores, status=status)
        restart = partial(stages.shaken_propagation, rounds=(self.rounds + 1) // 2)
        schedule = [
            Stage("ep", partial(stages.propagation, rounds=stages.GLANCE), confirms=False),
            Stage("ep", partial(stages.propagation, rounds=self.rounds)),
            *[Stage("ep", restart)] * self.restarts,
        ]
        run = self.search(schedule, problem, rng)
        assert run.state.beliefs is not None
        scores = run.state.beliefs.probabilities.copy()
        scores[run.state.best.support] += 1
        return run.estimate(problem, scores)

    def _by_products(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        passing = Stage("vamp", partial(large.message_passing, rounds=self.rounds), confirms=False)
        others = [stage for stage in large.BY_PRODUCTS if stage.name != "vamp" and self.swaps]
        return self.search([passing, *others], problem, rng).estimate(problem)
