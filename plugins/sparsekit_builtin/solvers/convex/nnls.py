"""Non-negative least squares."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import NO_RESIDUAL
from sparsekit_builtin.solvers.convex.subproblem import ConvexSolver

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.convex.shared_gram import SharedGram

_NEAR_DUPLICATE = 0.98  # The cosine above which one column can stand in for another.
_LEADERS = 5  # How many of the strongest columns are examined for near-duplicates.
_LARGEST_SHARED_GRAM = 4096  # Columns, whose Gram matrix takes 128 MiB.
_BLOCK = 64  # Vectors.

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
    # The first kind is the one on which `sparsekit check` tries the other capabilities.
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

    def assume(self, problem: sk.Problem) -> sk.Problem:
        return problem.replace(amplitudes="nonnegative") if problem.amplitudes == "any" else problem

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        program = self.subproblem(problem)
        # Many columns often fit y exactly, and then any other solve is wasted.
        seeks_exact_fit = problem.noise_std == 0 or problem.n_features > 1.5 * program.n_rows
        coef = (program.solve(0.0) if seeks_exact_fit else program.unpenalised()) * program.units
        if not seeks_exact_fit:
            rss = tk.energy(problem.y - problem.matrix.times(coef))
            coef = program.solve(0.0) * program.units if _is_exact(problem, rss) else coef
        estimate = sk.Estimate(coef=coef, status=program.status, stats=program.stats)
        if problem.k is not None or self._prunes(problem, coef):
            return estimate
        return replace(
            estimate,
            support=coef.nonzero()[0],
            notes=[_UNPRUNED] if self.prune is None else [],
            stats=program.stats | {"k_rule": "every positive entry"},
        )

    def run_each(
        self, problem: sk.StandardProblem, rng: np.random.Generator, refit: bool
    ) -> Iterator[sk.BatchEstimate]:
        worth_a_gram = problem.n_features <= min(_LARGEST_SHARED_GRAM, 50 * problem.n_snapshots)
        is_plain = not problem.is_complex and problem.max_residual is None
        if self.engine == "cvxpy" or not is_plain or not worth_a_gram:
            return
        from sparsekit_builtin.solvers.convex.shared_gram import SharedGram

        shared = SharedGram(problem, self.max_iterations)

        def solve_block(start: int) -> sk.BatchEstimate:
            block = shared.fits(slice(start, start + _BLOCK))
            answers = [self._finish(single, shared, refit) for single in block]
            shape = len(answers), max(len(support) for support, _, _ in answers)
            columns, values = np.full(shape, -1), np.zeros(shape)
            for row, (support, coef, _) in enumerate(answers):
                columns[row, : len(support)], values[row, : len(support)] = support, coef[support]
            statuses = [status for _, _, status in answers]
            return sk.BatchEstimate(columns=columns, values=values, statuses=statuses)

        yield from tk.in_processes(solve_block, range(0, problem.n_snapshots, _BLOCK))

    def _finish(
        self, problem: sk.StandardProblem, shared: "SharedGram", refit: bool
    ) -> tuple[tk.Indices, tk.Array, sk.Status]:
        """Turn the latest shared fit into the support, coefficients and status of `solve`."""
        coef, support = shared.coef, shared.coef.nonzero()[0]
        if not len(support):
            return support, coef, sk.Status.NOTHING_TO_FIT
        is_plain = shared.optimal and problem.alphabet is None
        if _is_exact(problem, shared.rss):
            # No exact fit has less Σθ_j than that of one unit column.
            is_lone = is_plain and len(support) == 1 and problem.normalize
            if is_lone and sk.fit_support(problem, support).exact:
                is_short = (problem.k or 1) > 1
                return support, coef, sk.Status.EXACT_FIT if is_short else sk.Status.CONVERGED
        elif is_plain and (problem.k or not self._prunes(problem, coef)):
            if problem.k:
                shared.restrict(tk.ranking(problem, tk.contributions(problem, coef))[: problem.k])
                support = shared.coef.nonzero()[0]
            if len(support):
                return support, shared.coef if refit else coef, _status(problem, shared, support)
        # Rare or costly cases go through `solve` itself, so that they come out the same.
        result = sk.solve(problem, replace(self, engine="fast"), refit=refit)
        return result.support, result.coef, result.status

    def _prunes(self, problem: sk.StandardProblem, coef: tk.Array) -> bool:
        if self.prune is not None:
            return self.prune
        if problem.noise_std is not None:
            return True
        leaders = tk.ranking(problem, tk.contributions(problem, coef))[:_LEADERS].tolist()
        return 2 * sum(_has_duplicate(problem, j) for j in leaders) <= len(leaders)


def _status(problem: sk.StandardProblem, shared: "SharedGram", support: tk.Indices) -> sk.Status:
    """Return the status of the latest shared fit, which is optimal and leaves a residual."""
    if tk.is_misfit(problem, len(support), shared.rss, shared.freed_rss()):
        return sk.Status.MISFIT
    return sk.Status.STALLED if len(support) < (problem.k or 0) else sk.Status.CONVERGED


def _is_exact(problem: sk.StandardProblem, rss: float) -> bool:
    """Say whether a fit leaves nothing, so that it need not be the only one."""
    return rss <= NO_RESIDUAL * problem.y_energy


def _has_duplicate(problem: sk.StandardProblem, column: int) -> bool:
    """Say whether a column has a near-duplicate."""
    unit = problem.matrix.unit()
    if (gram := unit.known_gram) is not None:
        cosines = gram[column]
    else:
        cosines = unit.correlate(unit.columns(np.array([column]))[:, 0])
    return int(np.count_nonzero(cosines.real > _NEAR_DUPLICATE)) > 1
