"""The LASSO on a likelihood: minimise ½·deviance + λ·Σ_g √(columns in g)·‖θ_g‖.

Proximal Newton steps on a working set (Friedman, Hastie and Tibshirani, "Regularization paths for
generalized linear models via coordinate descent", Journal of Statistical Software 33(1), 2010).
"""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import Blocks

_TOLERANCE = 1e-7  # Of the optimality conditions, as a share of the penalty.
_FIRST_SET = 64  # Columns. Each later working set may double the support.
_NEAR = 0.85  # A slope of this share of the penalty may well pass it as the others move.
_MOST_STEPS, _MOST_SWEEPS = 500, 2000
_PATH = 0.7 ** np.arange(1, 20)
_PATIENCE = 3  # Points of the path that may bring no better support.


class OutcomeLasso:
    """Each solve starts from the last. The intercept and the kept columns are not penalised."""

    def __init__(self, outcome: tk.Outcome, most_steps: int | None) -> None:
        problem, self._outcome, self._most_steps = outcome.problem, outcome, most_steps
        self._blocks = Blocks(problem.groups, problem.sign > 0)
        self._weights = np.sqrt(self._blocks.widths) * np.ones(problem.n_features)
        self.coef, self.status = np.zeros(problem.n_features), sk.Status.CONVERGED
        self._eta = outcome.likeliest(outcome.empty).eta
        self._all_slopes = outcome.matrix.correlate(outcome.observed.derivatives(self._eta)[0])
        self.largest_penalty = float(self._strengths.max())

    @property
    def _strengths(self) -> tk.Array:
        return np.asarray(self._blocks.strengths(self._all_slopes) / self._weights)

    def solve(self, fraction: float) -> tk.Indices:
        """Minimise at this share of the largest penalty, and return the support."""
        outcome, penalty = self._outcome, fraction * self.largest_penalty
        steps, error = self._most_steps or _MOST_STEPS, np.inf
        while fraction < 1 and penalty > 0:
            support, strengths = self._blocks.whole(self.coef.nonzero()[0]), self._strengths
            strengths[support] = 0
            excess = strengths.max() / penalty - 1
            if max(excess, error) < _TOLERANCE:
                break
            if steps <= 0:
                self.status = sk.Status.ITERATION_LIMIT
                break
            room = min(max(_FIRST_SET, len(support)), len(strengths))
            added = np.argpartition(strengths, -room)[-room:]
            # While columns that would enter are left out, an exact minimum is of no use.
            is_short = np.count_nonzero(strengths > penalty) > room
            goal, error = max(0.1 * excess * is_short, _TOLERANCE), np.inf
            added = added[strengths[added] > _NEAR * penalty]
            working = self._blocks.whole(np.union1d(support, added))
            A = outcome.matrix.columns(working)
            while error >= goal and steps > 0:
                error, steps = self._step(A, working, penalty, goal), steps - 1
            self._all_slopes = outcome.matrix.correlate(outcome.observed.derivatives(self._eta)[0])
        return self._blocks.whole(self.coef.nonzero()[0])

    def _step(self, A: tk.Array, working: tk.Indices, penalty: float, goal: float) -> float:
        """Return how far the working set is from optimal and, unless below `goal`, take a step."""
        slopes, curvatures = self._outcome.observed.derivatives(self._eta)
        blocks, coef, bounds = self._blocks, self.coef[working], penalty * self._weights[working]
        sizes = blocks.sizes(coef, working)
        rest = slopes @ A - bounds * coef / np.where(sizes > 0, sizes, 1)
        rest = np.where(coef != 0, rest, blocks.admissible(rest))
        errors = blocks.sizes(rest, working) - bounds * (sizes == 0)
        error = float(np.append(errors, abs(slopes @ self._outcome.covariates)).max(initial=0))
        if (error := error / penalty) >= goal:
            moves = (sizes > 0) | (errors > 0)  # The Hessian, which costs most, needs only these.
            tolerance = penalty * max(0.1 * goal, min(0.01 * error, error**2))
            moving, A = working[moves], A[:, moves]
            step, change = self._newton(A, moving, slopes, curvatures, penalty, tolerance)
            self._advance(moving, step, change, penalty)
        return error

    def _newton(
        self,
        A: tk.Array,
        moving: tk.Indices,
        slopes: tk.Array,
        curvatures: tk.Array,
        penalty: float,
        tolerance: float,
    ) -> tuple[tk.Array, tk.Array]:
        """Return the changes in θ and in η that minimise the penalised quadratic approximation.

        This overwrites A.
        """
        from sparsekit_builtin._kernels.coordinate_descent import sweep_blocks

        # The covariates are not penalised, so they can be eliminated.
        covariates, blocks = self._outcome.covariates, self._blocks
        weighted = covariates * curvatures[:, None]
        inverse = np.linalg.pinv(weighted.T @ covariates)
        if covariates.size:
            shares = inverse @ (weighted.T @ A)
            A = tk.blas("gemm", "d")(-1.0, covariates, shares, 1.0, A, overwrite_c=True)
        # The slopes are exact, so single precision in the Hessian does not move the minimum.
        scaled = np.multiply(A, np.sqrt(curvatures)[:, None], dtype=np.float32)
        gram, starts = (scaled.T @ scaled).astype(float), blocks.starts(moving)
        largest, moved = gram.diagonal(), self.coef[moving, None]
        if blocks.groups is not None:
            spans = map(slice, starts, starts[1:])
            largest = np.array([np.linalg.eigvalsh(gram[each, each])[-1] for each in spans])
        sweep_blocks(
            gram,
            (slopes @ A)[None],
            starts,
            1 / np.maximum(largest, tk.DEPENDENT * curvatures.sum()),
            penalty * self._weights[moving[starts[:-1]]],
            blocks.nonnegative,
            moved,
            tolerance,
            _MOST_SWEEPS,
        )
        step = moved[:, 0] - self.coef[moving]
        return step, A @ step + covariates @ (inverse @ (slopes @ covariates))

    def _advance(
        self, moving: tk.Indices, step: tk.Array, change: tk.Array, penalty: float
    ) -> None:
        """Take as much of a step as lowers the objective."""
        coef, prices = self.coef[moving], penalty / self._weights[moving]

        def objective(length: float) -> float:
            deviance = self._outcome.observed.deviance(self._eta + length * change)
            return deviance / 2 + float(prices @ self._blocks.sizes(coef + length * step, moving))

        before = objective(0)
        bar = before + 1e-13 * abs(before)  # Rounding hides the gain of the last steps.
        length = next((each for each in tk.STEP_LENGTHS if objective(each) <= bar), 0)
        self.coef[moving], self._eta = coef + length * step, self._eta + length * change


def lasso_outcome(
    outcome: tk.Outcome, fraction: float | None, most_steps: int | None
) -> sk.Estimate:
    """Solve at one penalty, or walk the path and keep the point whose largest entries fit best."""
    lasso, k = OutcomeLasso(outcome, most_steps), outcome.problem.k
    if fraction is not None and k is None:
        support = lasso.solve(fraction)
        stats = {"penalty": fraction, "k_rule": "the non-zero entries at that penalty"}
        return sk.Estimate(support=support, coef=lasso.coef, status=lasso.status, stats=stats)
    incumbent, problem = tk.OutcomeIncumbent(outcome), outcome.problem
    coef, chosen, idle = lasso.coef.copy(), fraction or 1.0, 0
    for each in _PATH.tolist() if fraction is None else [fraction]:
        size, before = len(lasso.solve(each)), incumbent.best
        order = tk.ranking(problem, np.abs(lasso.coef))[: k or outcome.largest_k]
        reach = 2 * (k or max(incumbent.k_of(before), 8))
        incumbent.offer_subsets(outcome.fit(tk.columns_of(problem, order[:reach])))
        idle += 1
        if incumbent.best is not before:
            coef, chosen, idle = lasso.coef.copy(), each, 0
        is_past_best = idle >= _PATIENCE and len(order) >= (k or reach)
        if is_past_best or size > 0.8 * problem.n_measurements:
            break
    return incumbent.estimate(coef=coef, status=lasso.status, stats={"penalty": chosen})
