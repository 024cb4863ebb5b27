"""Compressive sampling matching pursuit."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.greedy.unshrunk import Unshrunk

_PATIENCE = 10  # The residual does not fall steadily, so a few worse rounds prove nothing.


class CoSaMP(Unshrunk):
    """CoSaMP: merge the 2k columns most correlated with the residual, refit, and prune to k.

    A least-squares fit on 3k columns means nothing when there are not many more rows, so the merge
    is capped. The pruned support is refitted, and the one with the least residual is returned.

    Needell and Tropp, "CoSaMP: iterative signal recovery from incomplete and inaccurate samples",
    Applied and Computational Harmonic Analysis 26(3), 2009.
    """

    name = "cosamp"
    capabilities = sk.Capabilities(complex=True, any_matrix=True)
    max_iterations: Annotated[int, sk.Option("Most rounds of merging and pruning.", ge=1)] = 100
    fill: Annotated[
        float, sk.Option("The largest share of the n − k spare rows that a merge uses.", gt=0, le=1)
    ] = 0.5

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        X, y, k = problem.matrix, problem.y, problem.k
        assert k is not None
        width = min(2 * k, max(1, int(self.fill * (problem.n_measurements - k))))
        support, residual = np.empty(0, np.intp), y
        tried: set[bytes] = set()
        best, idle, status = (np.inf, support), 0, sk.Status.ITERATION_LIMIT
        for _ in range(self.max_iterations):
            strengths = tk.contributions(problem, X.correlate(residual) / problem.column_norms**2)
            strengths[support] = 0
            merged = np.union1d(
                support, tk.ranking(problem, strengths)[: max(width, k - len(support))]
            )
            coef = np.zeros(problem.n_features, X.dtype)
            coef[merged] = tk.least_squares_on(X, merged, y)
            support = np.sort(tk.ranking(problem, tk.contributions(problem, coef))[:k])
            residual = y - X.combine(support, tk.least_squares_on(X, support, y, coef[support]))

            rss, idle = tk.energy(residual), idle + 1
            if rss < best[0]:
                best, idle = (rss, support), 0
                tk.report(problem, support, rss=rss)
            if (
                support.tobytes() in tried
                or idle >= _PATIENCE
                or rss <= tk.EXACT**2 * problem.y_energy
            ):
                status = sk.Status.CONVERGED
                break
            tried.add(support.tobytes())
        return sk.Estimate(support=best[1], status=status)
