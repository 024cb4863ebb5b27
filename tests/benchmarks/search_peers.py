"""abess, L0Learn (fastsparsegams) and skglm as solvers, for the search benchmarks."""

import abess
import fastsparsegams
import numpy as np
import skglm

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit.experiments.ranking import installed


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


class Skglm(sk.Solver):
    """skglm's path for the minimax concave penalty. The best support on it is taken."""

    name = "skglm"
    capabilities = sk.Capabilities(unknown_k=True)

    def run(self, problem, rng):
        # Its penalty assumes entries of size 1, and its tolerance is absolute.
        X, y = problem.X / np.sqrt(np.mean(problem.X**2)), 100 * problem.y
        penalties = abs(X.T @ y).max() / len(y) * np.geomspace(1, 0.01, 40)
        model = skglm.MCPRegression(gamma=6, fit_intercept=False)  # Better here than 1.5 or 3.
        with np.errstate(all="ignore"):
            path = model.path(X, y, penalties)[1]
        return sk.Estimate(path=[np.flatnonzero(coef) for coef in path.T])


def peers():
    return [Abess(), L0Learn(), Skglm()]


def rivals():
    """Every built-in solver but `auto`, as on the leaderboard, and the peers."""
    return [each for each in installed(sk.default_registry()) if each.name != "auto"] + peers()


def rates(solvers, **settings):
    """Return one row of `sk.compare` for each solver that takes the problem, by label."""
    return {row["solver"]: row for row in sk.compare(solvers, **{"jobs": 0} | settings)}


def best_other(found):
    """Return the best of `rates`, apart from `auto` and the searches that it is made of."""
    joint = ["cov-ml"] if found["auto"]["n_snapshots"] > 1 else []
    ours = ["auto", "beam", "ep", "best-subset", *joint]
    others = (row for label, row in found.items() if label not in ours)
    return max(others, key=lambda row: row["exact_rate"])
