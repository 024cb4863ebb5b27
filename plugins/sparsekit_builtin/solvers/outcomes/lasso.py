"""The LASSO on a likelihood: minimise ½·deviance + λ·Σ_g √(columns in g)·‖θ_g‖.

Proximal Newton steps on a working set (Friedman, Hastie and Tibshirani, "Regularization paths for
generalized linear models via coordinate descent", Journal of Statistical Software 33(1), 2010).
"""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.convex.engine import Blocks

_TOLERANCE = 1e-7  # Of the optimality conditions, as a share of the penalty.
_FIRST_SET = 40
_MOST_STEPS, _MOST_SWEEPS, _MOST_HALVINGS = 500, 2000, 40
_PATH = 0.7 ** np.arange(1, 20)
_PATIENCE = 3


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
            added = added[strengths[added] > 0.9 * penalty]
            working = self._blocks.whole(np.union1d(support, added))
            A, goal, error = outcome.matrix.columns(working), max(0.1 * excess, _TOLERANCE), np.inf
            while error >= goal and steps > 0:
                error, steps = self._step(A, working, penalty, goal), steps - 1
            self._all_slopes = outcome.matrix.correlate(outcome.observed.derivatives(self._eta)[0])
        return self._blocks.whole(self.coef.nonzero()[0])

    def _step(self, A: tk.Array, working: tk.Indices, penalty: float, goal: float) -> float:
        """Return how far the working set is from optimal and, unless below `goal`, take a step."""
        from sparsekit_builtin._kernels.coordinate_descent import sweep_blocks

        observed, covariates = self._outcome.observed, self._outcome.covariates
        slopes, curvatures = observed.derivatives(self._eta)
        blocks, coef, bounds = self._blocks, self.coef[working], penalty * self._weights[working]
        starts = blocks.starts(working)
        sizes, gradient = blocks.sizes(coef, working), slopes @ A
        rest = gradient - bounds * coef / np.where(sizes > 0, sizes, 1)
        rest = np.where(coef != 0, rest, blocks.admissible(rest))
        errors = np.append(
            blocks.sizes(rest, working) - bounds * (sizes == 0), abs(slopes @ covariates)
        )
        if (error := errors.max(initial=0) / penalty) < goal:
            return float(error)

        weighted, roots = covariates * curvatures[:, None], np.sqrt(curvatures)[:, None]
        inverse, scaled = np.linalg.pinv(weighted.T @ covariates), A * roots
        cross, along = weighted.T @ A, inverse @ (slopes @ covariates)
        shares = inverse @ cross
        gram, moved = scaled.T @ scaled - cross.T @ shares, coef[:, None].copy()
        curvature = gram.diagonal()
        if blocks.groups is not None:
            spans = map(slice, starts, starts[1:])
            curvature = np.array([np.linalg.eigvalsh(gram[each, each])[-1] for each in spans])
        sweep_blocks(
            gram,
            (gradient - along @ cross)[None],
            starts,
            1 / np.maximum(curvature, tk.DEPENDENT * curvatures.sum()),
            bounds[starts[:-1]],
            blocks.nonnegative,
            moved,
            penalty * max(0.1 * goal, min(0.01 * error, error**2)),
            _MOST_SWEEPS,
        )
        step = moved[:, 0] - coef
        change = A @ step + covariates @ (along - shares @ step)

        def objective(length: float) -> float:
            norms = blocks.sizes(coef + length * step, working)[starts[:-1]]
            penalties = float(bounds[starts[:-1]] @ norms)
            return observed.deviance(self._eta + length * change) / 2 + penalties

        before = objective(0)
        bar = before + 1e-13 * abs(before)  # Rounding hides the gain of the last steps.
        length = next(
            (each for each in 0.5 ** np.arange(_MOST_HALVINGS) if objective(each) <= bar), 0
        )
        self.coef[working], self._eta = coef + length * step, self._eta + length * change
        return float(error)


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
    labels = np.arange(problem.n_features) if problem.groups is None else problem.groups
    coef, chosen, idle = lasso.coef.copy(), fraction or 1.0, 0
    for each in _PATH.tolist() if fraction is None else [fraction]:
        size, before = len(lasso.solve(each)), incumbent.best
        order = tk.ranking(problem, np.abs(lasso.coef))[: k or outcome.largest_k]
        reach = 2 * (k or max(incumbent.k_of(before), 8))
        incumbent.offer_subsets(outcome.fit(np.isin(labels, order[:reach]).nonzero()[0]))
        idle += 1
        if incumbent.best is not before:
            coef, chosen, idle = lasso.coef.copy(), each, 0
        if size > 0.8 * problem.n_measurements or (
            idle >= _PATIENCE and len(order) >= (k or reach)
        ):
            break
    return incumbent.estimate(coef=coef, status=lasso.status, stats={"penalty": chosen})
