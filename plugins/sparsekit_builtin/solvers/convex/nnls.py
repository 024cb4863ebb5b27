"""Non-negative least squares."""

from dataclasses import replace
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.convex.engine import NO_RESIDUAL
from sparsekit_builtin.solvers.convex.subproblem import ConvexSolver
from sparsekit_builtin.solvers.tuning import sizes_of

_NEAR_DUPLICATE = 0.98  # The cosine above which one column can stand in for another.
_LEADERS = 5  # How many of the strongest columns are examined for near-duplicates.
_LARGEST_SHARED_GRAM = 4096

_UNPRUNED = (
    "Every positive entry is listed: the strongest columns have near-duplicates, so without a "
    "noise level none can be shown absent. Give k or noise_std, or use nnls:prune=true."
)
_SIGNED = "The data contradict θ ≥ 0, which nnls assumes. Try lasso or auto."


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
    tolerance: Annotated[
        float,
        sk.Option(
            "Correlation with the residual that may be left, as a share of ‖y‖. 0 is exact; "
            "1e-4 is several times faster on a large, well-conditioned X.",
            ge=0,
            le=0.1,
        ),
    ] = 0.0

    def objection(self, problem: sk.Problem) -> str | None:
        if problem.amplitude_kind == "alphabet" and problem.sign <= 0:
            return "needs amplitudes that are real and positive"
        if problem.is_complex and problem.amplitude_kind == "any":
            return "finds real θ ≥ 0: with complex data, confirm that by amplitudes='nonnegative'"
        return super().objection(problem)

    def is_nonnegative(self, problem: sk.Problem) -> bool:
        return True

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        if problem.amplitude_kind == "any":
            return self._as_if_declared(problem)
        program = self.subproblem(problem)
        if problem.noise_std == 0:
            coef = program.solve(0.0) * program.units
        else:
            coef = program.nonnegative_fit(self.tolerance) * program.units
            if _may_have_rivals(problem, coef, sk.energy(problem.y - problem.X @ coef)):
                coef = program.solve(0.0) * program.units
        estimate = sk.Estimate(coef=coef, status=program.status, stats=program.stats)
        if problem.k is not None or self._prunes(problem, coef):
            return estimate
        return replace(
            estimate,
            support=coef.nonzero()[0],
            notes=[_UNPRUNED] if self.prune is None else [],
            stats=program.stats | {"k_rule": "every positive entry"},
        )

    def _as_if_declared(self, problem: sk.Problem) -> sk.Estimate:
        """Have the support chosen under θ ≥ 0 as well, so that no refit turns an entry negative."""
        result = sk.solve(problem.replace(amplitudes="nonnegative"), self, refit=False)
        misfit = result.status is sk.Status.MISFIT
        return sk.Estimate(
            support=result.support,
            coef=result.coef,
            scores=result.scores,
            status=sk.Status.CONVERGED if misfit else result.status,
            notes=[*result.remarks, _SIGNED] if misfit else result.remarks,
            stats={**result.stats, "k_rule": result.k_rule},
        )

    def run_each(
        self, problem: sk.Problem, rng: np.random.Generator, refit: bool
    ) -> sk.BatchEstimate | None:
        d, count = problem.n_features, problem.snapshots.shape[1]
        worth_a_gram = d <= min(_LARGEST_SHARED_GRAM, 50 * count)
        if self.engine == "cvxpy" or problem.is_complex or not worth_a_gram:
            return None
        from sparsekit_builtin.solvers.convex.fast_engine import each_nonnegative

        width = problem.k or min(problem.X.shape)
        columns, values = np.full((count, width), -1), np.zeros((count, width))
        statuses = []
        solutions = each_nonnegative(problem, self.max_iterations)
        for index, (y, coef, rss, optimal) in enumerate(solutions):
            single = problem.replace(y=y, n_snapshots=1)
            settled = self._settled(single, coef, rss, refit) if optimal else None
            if settled is None:
                result = sk.solve(single, replace(self, engine="fast"), refit=refit)
                settled = result.support, result.coef[result.support], result.status
            support, chosen, status = settled
            columns[index, : len(support)], values[index, : len(support)] = support, chosen
            statuses.append(status)
        return sk.BatchEstimate(columns=columns, values=values, statuses=statuses)

    def _settled(
        self, problem: sk.Problem, coef: sk.Array, rss: float, refit: bool
    ) -> tuple[sk.Indices, sk.Array, sk.Status] | None:
        """Return what `solve` makes of an NNLS solution, or None if that takes `solve` itself."""
        support = coef.nonzero()[0]
        if not len(support):
            return support, coef[support], sk.Status.NOTHING_TO_FIT
        if problem.alphabet is not None or _may_have_rivals(problem, coef, rss):
            return None
        if problem.k is None:
            if self._prunes(problem, coef):
                return None
            return support, coef[support], sk.Status.CONVERGED
        largest = np.sort(sk.ranking(problem, sizes_of(problem, coef))[: problem.k])
        fit = sk.fit_support(problem.replace(amplitudes="nonnegative"), largest)
        status = sk.Status.CONVERGED
        if len(fit.support) < problem.k:
            status = sk.Status.EXACT_FIT if fit.exact else sk.Status.STALLED
        return fit.support, fit.coef if refit else coef[fit.support], status

    def _prunes(self, problem: sk.Problem, coef: sk.Array) -> bool:
        if self.prune is not None:
            return self.prune
        if problem.noise_std is not None:
            return True
        return not _are_crowded(problem, sk.ranking(problem, sizes_of(problem, coef))[:_LEADERS])


def _may_have_rivals(problem: sk.Problem, coef: sk.Array, rss: float) -> bool:
    """Say whether θ is an exact fit of several columns, which need not be the only one."""
    return rss <= NO_RESIDUAL * sk.energy(problem.y) and int(np.count_nonzero(coef)) > 1


def _are_crowded(problem: sk.Problem, columns: sk.Indices) -> bool:
    """Say whether most of `columns` have a near-duplicate in X."""
    norms = problem.column_norms
    leaders = problem.X.take(columns, axis=1) / norms[columns]
    close = (leaders.conj().T @ problem.X).real > _NEAR_DUPLICATE * norms
    return bool(2 * np.count_nonzero(close.sum(axis=1) > 1) > len(columns))
