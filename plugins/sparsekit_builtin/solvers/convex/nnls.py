"""Non-negative least squares."""

from dataclasses import replace
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.convex.subproblem import ConvexSolver
from sparsekit_builtin.solvers.tuning import cheapest_prefix, sizes_of

_NEAR_DUPLICATE = 0.98  # The cosine above which one column can stand in for another.
_LEADERS = 5  # How many of the strongest columns are examined for near-duplicates.
_NO_RESIDUAL = 1e-9  # As a share of ‖y‖²: what an interior-point method leaves of an exact fit.
_LARGEST_SHARED_GRAM = 4096

_UNPRUNED = (
    "Every positive entry is listed: the strongest columns have near-duplicates, so without a "
    "noise level none can be shown absent. Give k or noise_std, or use nnls:prune=true."
)


class NNLS(ConvexSolver):
    """Non-negative least squares, thresholded. Choosing it declares that θ ≥ 0.

    Minimises ‖y − Xθ‖² over θ ≥ 0; of several exact fits it takes the least Σθ_j. Noise makes many
    entries positive, so the support is the k largest, or with k unknown as many of the largest as
    the evidence supports.

    Lawson and Hanson, "Solving Least Squares Problems", 1974. Slawski and Hein, "Non-negative
    least squares for high-dimensional linear models", Electronic Journal of Statistics 7, 2013.
    """

    name = "nnls"
    capabilities = replace(ConvexSolver.capabilities, amplitudes=("nonnegative", "any", "alphabet"))
    prune: Annotated[
        bool | None,
        sk.Option(
            "With k unknown, drop the entries that noise explains. none does so unless the noise "
            "level is unknown and the strongest columns have near-duplicates."
        ),
    ] = None

    def objection(self, problem: sk.Problem) -> str | None:
        if problem.amplitude_kind == "alphabet" and problem.sign <= 0:
            return "needs amplitudes that are real and positive"
        if problem.is_complex and problem.amplitude_kind == "any":
            return "finds real θ ≥ 0: with complex data, confirm that by amplitudes='nonnegative'"
        return super().objection(problem)

    def is_nonnegative(self, problem: sk.Problem) -> bool:
        return True

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        program = self.subproblem(problem)
        if program.largest_penalty <= sk.EXACT:
            return sk.Estimate(support=[], status=sk.Status.NOTHING_TO_FIT, stats=program.stats)
        if problem.noise_std == 0:
            coef = program.solve(0.0) * program.units
        else:
            coef = program.solve(1.0, weights=0.0) * program.units
            if _may_have_rivals(problem, coef, sk.energy(problem.y - problem.X @ coef)):
                coef = program.solve(0.0) * program.units
        support, pruned = self._present(problem, coef)
        rule = (
            "the largest entries that the evidence supports" if pruned else "all positive entries"
        )
        return sk.Estimate(
            support=support,
            coef=coef,
            status=program.status,
            notes=[_UNPRUNED] if self.prune is None and not pruned else [],
            stats=program.stats | {"k_rule": rule},
        )

    def run_each(
        self, problem: sk.Problem, rng: np.random.Generator, refit: bool
    ) -> sk.BatchEstimate | None:
        d, count = problem.n_features, problem.snapshots.shape[1]
        worth_a_gram = d <= min(_LARGEST_SHARED_GRAM, 50 * count)
        if self.engine == "cvxpy" or problem.is_complex or not worth_a_gram:
            return None
        from sparsekit_builtin.solvers.convex.fast_engine import each_nonnegative

        one_by_one = replace(self, engine="fast")
        width = problem.k or min(problem.X.shape)
        columns, values = np.full((count, width), -1), np.zeros((count, width))
        statuses = []
        solutions = each_nonnegative(problem, self.max_iterations)
        for index, (y, coef, rss, optimal) in enumerate(solutions):
            single = problem.replace(y=y, n_snapshots=1)
            status = sk.Status.CONVERGED if optimal else sk.Status.ITERATION_LIMIT
            if _may_have_rivals(single, coef, rss):
                estimate = one_by_one.run(single, rng)
                assert estimate.coef is not None
                coef, status = estimate.coef, estimate.status
            support, _ = self._present(single, coef)
            chosen = coef[support]
            if len(support) < np.count_nonzero(coef) or problem.alphabet is not None or not optimal:
                fit = sk.fit_support(single, support, chosen)
                support, chosen = fit.support, fit.coef
            columns[index, : len(support)], values[index, : len(support)] = support, chosen
            statuses.append(status if len(support) else sk.Status.NOTHING_TO_FIT)
        return sk.BatchEstimate(columns=columns, values=values, statuses=statuses)

    def _present(self, problem: sk.Problem, coef: sk.Array) -> tuple[sk.Indices, bool]:
        """Return the support, and whether it was cut down from all that is positive."""
        order = sk.ranking(problem, sizes_of(problem, coef))
        if problem.k is not None or not len(order):
            chosen = order[: problem.k]
        elif self._prunes(problem, order):
            # Noise inflates the entries of a nearly saturated fit; a refit ranks the leaders anew.
            fit = _positive_fit(problem, cheapest_prefix(problem, order)[0])
            strengths = fit.coef * problem.column_norms[fit.support]
            chosen = cheapest_prefix(problem, fit.support[np.argsort(-strengths)])[0]
        else:
            return coef.nonzero()[0], False
        if problem.amplitude_kind == "any":  # The core's refit must not turn an entry negative.
            chosen = _positive_fit(problem, chosen).support
        return np.sort(chosen), True

    def _prunes(self, problem: sk.Problem, order: sk.Indices) -> bool:
        if self.prune is not None:
            return self.prune
        return problem.noise_std is not None or not _are_crowded(problem, order[:_LEADERS])


def _positive_fit(problem: sk.Problem, support: sk.Indices) -> sk.Fit:
    return sk.fit_support(problem.replace(amplitudes="nonnegative"), support)


def _may_have_rivals(problem: sk.Problem, coef: sk.Array, rss: float) -> bool:
    """Say whether θ is an exact fit of several columns, which need not be the only one."""
    return rss <= _NO_RESIDUAL * sk.energy(problem.y) and int(np.count_nonzero(coef)) > 1


def _are_crowded(problem: sk.Problem, columns: sk.Indices) -> bool:
    """Say whether most of `columns` have a near-duplicate in X."""
    norms = problem.column_norms
    leaders = problem.X.take(columns, axis=1) / norms[columns]
    close = (leaders.conj().T @ problem.X).real > _NEAR_DUPLICATE * norms
    return bool(2 * np.count_nonzero(close.sum(axis=1) > 1) > len(columns))
