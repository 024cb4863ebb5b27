"""The frame of every penalised method: start from the LASSO, refine, and choose the penalty."""

from collections.abc import Iterator
from typing import Annotated, ClassVar

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import FAINTEST
from sparsekit_builtin.solvers.convex.subproblem import ConvexSolver, Subproblem
from sparsekit_builtin.solvers.tuning import BestCandidate

_PATIENCE = 2  # Penalties in a row that fail to beat the best, before the walk may end.


class PenalisedSolver(ConvexSolver):
    """A method that improves on the LASSO solution at a given penalty."""

    penalty: Annotated[
        float | None,
        sk.Option(
            "A fraction of the smallest penalty that gives θ = 0. 0 demands Xθ = y. none tries "
            "several and keeps the best.",
            ge=0,
            le=1,
        ),
    ] = None

    noise_multiples: ClassVar[tuple[float, float]] = (2.0, 0.1)
    """The range of penalties worth trying, in noise standard deviations."""

    def refine(
        self, program: Subproblem, penalty: float, coef: tk.Array, k: int | None
    ) -> tk.Array:
        """Return the method's answer, given the LASSO's, which is not zero."""
        raise NotImplementedError

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        program = self.subproblem(problem)
        if program.largest_penalty <= tk.EXACT:
            return sk.Estimate(support=[], status=sk.Status.NOTHING_TO_FIT, stats=program.stats)
        fraction = self.penalty
        if fraction is None and problem.noise_std == 0:
            fraction = 0.0
        fit = None
        if fraction is None:
            best = self._tuned(problem, program)
            fraction, coef, fit = best.setting, best.coef, best.decisive
        else:
            _, coef = self._fit(problem, program, fraction)
        stats = program.stats | {"penalty": fraction}
        support = None
        if fit:
            support = fit.support
        elif self.penalty is not None and problem.k is None:
            support = program.blocks.sizes(coef).nonzero()[0]
            stats["k_rule"] = "the non-zero entries at that penalty"
        return sk.Estimate(
            support=support,
            coef=coef,
            is_sparse=fraction == 0,
            fit=fit,
            rivals=[] if fit else None,
            status=program.status,
            stats=stats,
        )

    def _fit(
        self, problem: sk.StandardProblem, program: Subproblem, fraction: float
    ) -> tuple[tk.Indices, tk.Array]:
        """Return the LASSO's support, and the method's coefficients."""
        if fraction == 1:
            return tk.NO_COLUMNS, np.zeros((problem.n_features, *problem.y.shape[1:]))
        penalty = fraction * program.largest_penalty
        coef = program.solve(penalty)
        support = program.blocks.sizes(coef).nonzero()[0]
        if len(support):
            coef = self.refine(program, penalty, coef, problem.k)
        return support, (coef.T * program.units).T

    def _tuned(self, problem: sk.StandardProblem, program: Subproblem) -> BestCandidate:
        """Walk down the penalties until the LASSO is saturated, or far past the best support."""
        best = BestCandidate(problem)
        saturated = min(0.95 * problem.n_measurements, problem.n_features)
        for fraction in self._fractions(program):
            support, coef = self._fit(problem, program, fraction)
            size = tk.count_chosen(problem, support)
            best.enter(coef, fraction)
            ample = 2 * problem.k if problem.k else max(tk.ALWAYS_TRIED, 2 * best.size)
            is_past_best = best.idle >= _PATIENCE and size >= ample
            is_saturated = len(support) >= saturated and size >= (problem.k or 0)
            if best.settled or is_saturated or is_past_best:
                break
        return best

    def _fractions(self, program: Subproblem) -> Iterator[float]:
        """Yield halving penalties; a known noise level narrows their range."""
        fraction, last = 0.5, 10 * FAINTEST
        if program.noise_std:
            high, low = (each * program.noise_std for each in self.noise_multiples)
            fraction = min(fraction, max(high / program.largest_penalty, 1000 * FAINTEST))
            last = max(last, min(fraction / 8, low / program.largest_penalty))
        while fraction >= last:
            yield fraction
            fraction /= 2


def has_settled(previous: tk.Array, coef: tk.Array) -> bool:
    """Say whether a round of reweighting changed too little for another to matter."""
    return bool(np.abs(coef - previous).max() <= 1e-3 * np.abs(coef).max())
