"""abess and L0Learn (fastsparsegams) as solvers, for the search benchmarks."""

import abess
import fastsparsegams
import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


class Abess(sk.Solver):
    """abess at the given k, or with its own choice of k."""

    name = "abess"
    capabilities = sk.Capabilities(unknown_k=True)

    def run(self, problem, rng):
        # By default it tries only about n/8 sizes, which would rule out the true k.
        sizes = problem.k or range(min(problem.n_features, problem.n_measurements // 2) + 1)
        model = abess.LinearRegression(support_size=sizes, fit_intercept=False)
        # Its stopping rule is absolute, and quits at once on the unit-norm y that solvers get.
        rows = problem.n_measurements**0.5
        model.fit(rows * problem.X, 100 * rows * problem.y)
        return sk.Estimate(support=np.flatnonzero(model.coef_))


class L0Learn(sk.Solver):
    """L0Learn's ℓ0 + ridge paths with swaps. The best support on any of them is taken."""

    name = "l0learn"
    capabilities = sk.Capabilities(unknown_k=True)

    def run(self, problem, rng):
        k = problem.k or tk.largest_k(problem)
        model = fastsparsegams.fit(
            np.asfortranarray(problem.X).copy(order="F"),
            np.array(problem.y),
            penalty="L0L2",
            algorithm="CDPSI",
            max_support_size=min(k + 5, problem.n_features),
            num_gamma=4,
            gamma_max=0.3,
            gamma_min=1e-3,
            intercept=False,
        )
        paths = [each.toarray().T for each in model.coeffs]
        supports = [np.flatnonzero(coef) for path in paths for coef in path]
        return sk.Estimate(path=supports)


def rates(solvers, **settings):
    """Return one row of `sk.compare` for each solver that takes the problem, by label."""
    return {row["solver"]: row for row in sk.compare(solvers, jobs=0, **settings)}
