"""The k columns that leave the least residual."""

from dataclasses import replace
from functools import partial

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.outcomes import FAMILIES
from sparsekit_builtin.solvers.outcomes.search import least_deviance
from sparsekit_builtin.solvers.search import collinear, proof, stages
from sparsekit_builtin.solvers.search.base import Search
from sparsekit_builtin.solvers.search.beam import WIDENING
from sparsekit_builtin.solvers.search.budget import Budget
from sparsekit_builtin.solvers.search.schedule import Stage

_EFFORT = 3  # Times the budget of `auto`, to leave room for a proof.
_PROOF = partial(proof.branch_and_bound, share=0.7)
_FIRST = Stage("swap search", stages.swap_search, confirms=False)

CONTINUOUS = (
    _FIRST,
    collinear.STAGE,
    Stage("nnls", stages.from_nnls, stages.is_nonnegative, confirms=False),
    Stage("backward search", stages.backward_search, stages.rest_explains_more, confirms=False),
    Stage("annealing", stages.annealing, confirms=False),
    Stage("branch and bound", _PROOF, proof.might_finish, confirms=False, always=True),
    Stage("random restarts", stages.random_restarts, repeats=True),
    Stage("annealing", stages.annealing, repeats=True),
)


class BestSubset(Search):
    """Best-subset selection: proven by branch and bound if affordable, else by swap search.

    Minimises ‖y − Xθ‖² over θ with at most k non-zero columns (or groups), with θ ≥ 0 if that is
    declared. Forward selection and swaps give a first answer. Branch and bound then proves or
    improves it when there are more rows than columns, or few enough supports to list; the status
    is then "proven optimal". Otherwise swaps restart from random columns and by annealing. Under
    an alphabet θ is held to its values, ever wider beams follow the swaps, and no proof is claimed.
    Under the binomial or Poisson family it minimises the deviance.

    Furnival and Wilson, "Regressions by leaps and bounds", Technometrics 16(4), 1974.
    """

    name = "best-subset"
    capabilities = replace(Search.capabilities, families=FAMILIES)

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        if problem.outcome:
            return least_deviance(
                problem.outcome, Budget(problem, _EFFORT * self.effort, self.seconds), rng
            )
        is_continuous = problem.alphabet is None or problem.groups is not None
        schedule = CONTINUOUS if is_continuous else (_FIRST, *WIDENING)
        return self.search(schedule, problem, rng, effort=_EFFORT).estimate(problem)
