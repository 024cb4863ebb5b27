"""The k columns that leave the least residual."""

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.search.attempts import Attempts
from sparsekit_builtin.solvers.search.findings import Findings, Search


class BestSubset(Search):
    """Best-subset selection: proven by branch and bound if affordable, else by swap search.

    Minimises ‖y − Xθ‖² over θ with at most k non-zero columns (or groups), with θ ≥ 0 if that is
    declared. Forward selection and swaps give a first answer. Branch and bound then proves or
    improves it when there are more rows than columns, or few enough supports to list; the status
    is then "proven optimal". Otherwise swaps restart from random columns and by annealing. Under
    an alphabet it finds the support with continuous amplitudes, and claims no proof.

    Furnival and Wilson, "Regressions by leaps and bounds", Technometrics 16(4), 1974.
    """

    name = "best-subset"
    capabilities = sk.Capabilities(
        complex=True, groups=True, unknown_k=True, randomized=True, raw_columns=True
    )

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        findings = Findings(problem, 3 * self.effort, self.seconds)
        attempts = Attempts(findings, rng)
        attempts.greedy()
        if problem.sign > 0:
            attempts.from_nnls()
        attempts.anneal()
        attempts.prove(share=0.7)
        while findings.is_open:
            attempts.restart()
            attempts.anneal()
        return findings.estimate()
