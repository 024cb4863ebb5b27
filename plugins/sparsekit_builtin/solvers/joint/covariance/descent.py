"""Minimise a cost over non-negative powers, so that no step raises it.

A step solves the cost's quadratic model exactly, as a non-negative QP on a working set, and then
backtracks on the true cost. While thousands of powers are active, quasi-Newton steps stand in:
they need no matrix over the working set.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

import sparsekit as sk
from sparsekit_builtin._kernels.active_set import nonnegative_qp
from sparsekit_builtin.solvers.joint.covariance.model import Model
from sparsekit_builtin.solvers.joint.covariance.objectives import Point

P = TypeVar("P", bound=Point)

_ENTERING = 128  # At least this many sources may join the working set in one step.
_CROWDED = 100  # With more active sources than this, quasi-Newton steps are tried first,
_PATIENCE = 60  # for this many steps,
_LARGEST_QP = 4000  # or for good, when the QP would be larger than this.
_NEAR = 0.3  # The violation below which second derivatives describe the cost better than Fisher's.
_MEMORY = 8


@dataclass(frozen=True)
class Descent(Generic[P]):
    """Where a minimisation ended, and the cost before and after each of its steps."""

    point: P
    costs: list[float]
    converged: bool


def minimize(start: P, tolerance: float, max_iter: int) -> Descent[P]:
    """Descend until the KKT conditions hold to `tolerance`, or rounding allows no further step."""
    point, costs = start, [start.cost]
    for stepped in steps(start, tolerance):
        if len(costs) > max_iter:
            return Descent(point, costs, converged=False)
        point = stepped
        costs.append(point.cost)
    return Descent(point, costs, converged=True)


def steps(point: P, tolerance: float) -> Iterator[P]:
    """Yield points of ever lower cost."""
    history: deque[tuple[sk.Array, sk.Array]] = deque(maxlen=_MEMORY)
    patience = _PATIENCE
    while (worst := violations(point).max()) > tolerance:
        stepped, active = None, len(point.active)
        if active > (_CROWDED if patience > 0 else _LARGEST_QP):
            patience -= 1
            stepped = _quasi_newton_step(point, history)
            if stepped is None:
                history.clear()
                stepped = _quasi_newton_step(point, history)
        if stepped is None and active <= _LARGEST_QP:
            stepped = _qp_step(point, tolerance, exact=worst < _NEAR)
        if stepped is None:
            return
        yield stepped
        history.append((stepped.params - point.params, stepped.slopes[0] - point.slopes[0]))
        point = stepped


def violations(point: Point) -> sk.Array:
    """Return how far each parameter is from the KKT conditions, in units of its curvature."""
    gradient, scale = point.slopes
    misses = np.where(point.params > point.model.lower, np.abs(gradient), -gradient) / scale
    if not point.model.free_noise:
        misses[point.model.n_sources :] = 0
    return misses


def moving_params(model: Model, sources: sk.Indices) -> sk.Indices:
    """Return the positions of the powers of `sources`, and of the noise if it is free."""
    if not model.free_noise:
        return sources
    return np.concatenate([sources, np.arange(model.n_sources, len(model.lower))])


def _qp_step(point: P, tolerance: float, exact: bool) -> P | None:
    model = point.model
    sources = _working_set(point, tolerance)
    moving = moving_params(model, sources)
    lower, gradient = model.lower[moving], point.slopes[0][moving]
    now = point.params[moving] - lower
    for curvature in point.curvatures(sources, exact):
        goal = point.params.copy()
        goal[moving] = lower + nonnegative_qp(curvature, curvature @ now - gradient, now)[0]
        stepped = backtrack(point, goal)
        if stepped is not None:
            return stepped
    return None


def _working_set(point: Point, tolerance: float) -> sk.Indices:
    """Return the active sources, and those that most want to enter."""
    misses = violations(point)[: point.model.n_sources]
    misses[point.active] = 0
    entering = (misses > tolerance).nonzero()[0]
    room = max(_ENTERING, len(point.active) // 2)
    if len(entering) > room:
        # On a fine grid the worst all crowd round one source, so half are drawn from all ranks.
        ranked = entering[np.argsort(-misses[entering])]
        spread = np.linspace(room // 2, len(ranked) - 1, room // 2).astype(np.intp)
        entering = np.concatenate([ranked[: room // 2], ranked[spread]])
    return np.concatenate([point.active, entering])


def backtrack(point: P, goal: sk.Array) -> P | None:
    """Return a point towards `goal`, kept within the bounds, whose cost is sufficiently lower."""
    lower, gradient = point.model.lower, point.slopes[0]
    direction, length = goal - point.params, 1.0
    for _ in range(30):
        params = np.maximum(goal, lower)
        slope = gradient @ (params - point.params)
        if abs(slope) < 1e-15 * abs(point.cost) or not slope:
            return None
        shrink = 0.5
        if slope < 0:
            trial = point.at(params)
            rise = trial.cost - point.cost
            if rise <= 0.1 * slope:
                return trial
            shrink = max(0.2, -slope / (2 * (rise - slope)))
        length *= shrink
        goal = point.params + length * direction
    return None


def _quasi_newton_step(point: P, history: deque[tuple[sk.Array, sk.Array]]) -> P | None:
    """Take a projected L-BFGS step (Bertsekas's two-metric projection)."""
    model, (gradient, scale) = point.model, point.slopes
    goal = point.params - gradient / scale**2
    free = goal > model.lower
    if not model.free_noise:
        free[model.n_sources :], goal[model.n_sources :] = False, point.noise
    units = scale[free]
    scaled = [(step[free] * units, change[free] / units) for step, change in history]
    pairs = [(s, y, sy) for s, y in scaled if (sy := s @ y) > 1e-2 * np.sqrt((s @ s) * (y @ y))]

    direction, shares = gradient[free] / units, []
    for s, y, sy in reversed(pairs):
        shares.append(s @ direction / sy)
        direction -= shares[-1] * y
    # Unrelated atoms in n dimensions have curvature I + 11ᵀ/n, and this is its inverse.
    direction -= direction.sum() / (model.bands[0].n_rows + len(direction))
    for s, y, sy in pairs:
        direction += (shares.pop() - y @ direction / sy) * s
    goal[free] = point.params[free] - direction / units
    return backtrack(point, goal)
