"""Minimise a cost over non-negative powers, so that no step raises it.

A step solves the cost's quadratic model exactly, as a non-negative QP on a working set, and then
backtracks on the true cost. While hundreds of powers are active, quasi-Newton steps stand in:
they need no matrix over the working set.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.active_set import nonnegative_qp
from sparsekit_builtin.solvers.joint.covariance.model import Model
from sparsekit_builtin.solvers.joint.covariance.point import Point

P = TypeVar("P", bound=Point)

_ENTERING = 128  # At least this many sources may join the working set in one step.
_CROWDED = 200  # With more active sources than this, quasi-Newton steps are tried first,
_QUASI_NEWTON_STEPS = 60  # for this many steps,
_LARGEST_QP = 4000  # or for good, when the QP would be larger than this.
_NEAR = 0.2  # The violation below which second derivatives describe the cost better than Fisher's.
_MEMORY = 8  # The steps that L-BFGS remembers.


@dataclass(frozen=True)
class Descent(Generic[P]):
    """Where a minimisation ended, and the cost before and after each of its steps."""

    point: P
    costs: list[float]
    status: sk.Status


def minimize(start: P, tolerance: float, max_iter: int) -> Descent[P]:
    """Descend until the KKT conditions hold to `tolerance`, or rounding allows no further step."""
    return followed(start, steps(start, tolerance), max_iter)


def followed(start: P, later: Iterator[P], max_iter: int) -> Descent[P]:
    """Take the points after `start` until they end, or the steps or the time run out."""
    point, costs = start, [start.cost]
    for stepped in later:
        if len(costs) > max_iter:
            return Descent(point, costs, sk.Status.ITERATION_LIMIT)
        point = stepped
        costs.append(point.cost)
        if point.model.is_late:
            return Descent(point, costs, sk.Status.TIME_LIMIT)
    return Descent(point, costs, sk.Status.CONVERGED)


def steps(point: P, tolerance: float) -> Iterator[P]:
    """Yield points of ever lower cost.

    Among many idle sources only the likeliest are watched, and all are screened now and then.
    """
    model, quick_steps = point.model, iter(range(_QUASI_NEWTON_STEPS))
    while (worst := point.violations.max()) > tolerance:
        room = watched_count(point)
        if room == model.n_sources:
            yield from _steps_on_all(point, tolerance, quick_steps)
            return
        watched, before = _watched(point, room), point
        goal = max(tolerance, min(worst, 1) ** 2 / 30)
        for stepped in _steps_on_all(point.narrowed(watched), goal, quick_steps):
            point = stepped.widened(model, watched)
            yield point
            if len(point.active) > 0.7 * room:
                break
        if point is before:
            return


def watched_count(point: Point) -> int:
    """Return how many sources deserve attention: all, unless that is far more than are active."""
    room = 2 * max(_ENTERING, len(point.active))
    return room if 2 * room <= point.model.n_sources else point.model.n_sources


def _steps_on_all(point: P, tolerance: float, quick_steps: Iterator[int]) -> Iterator[P]:
    history: deque[tuple[tk.Array, tk.Array]] = deque(maxlen=_MEMORY)
    while (worst := point.violations.max()) > tolerance:
        stepped, active = None, len(point.active)
        if active > _LARGEST_QP or (active > _CROWDED and next(quick_steps, None) is not None):
            stepped = _quasi_newton_step(point, history)
            if stepped is None and history:
                history.clear()
                stepped = _quasi_newton_step(point, history)
        if stepped is None and active <= _LARGEST_QP:
            stepped = _qp_step(point, exact=worst < _NEAR)
        if stepped is None:
            return
        yield stepped
        history.append((stepped.params - point.params, stepped.slopes[0] - point.slopes[0]))
        point = stepped


def moving_params(model: Model, sources: tk.Indices) -> tk.Indices:
    """Return the positions of the powers of `sources`, and of the noise if it is free."""
    if not model.free_noise:
        return sources
    return np.concatenate([sources, np.arange(model.n_sources, len(model.lower))])


def _qp_step(point: P, exact: bool) -> P | None:
    model = point.model
    sources = _working_set(point, max(_ENTERING, len(point.active) // 2))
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


def _working_set(point: Point, room: int) -> tk.Indices:
    """Return the active sources, and up to `room` of those that want to enter."""
    misses = point.violations[: point.model.n_sources]
    entering = ((misses > 0) & (point.powers == 0)).nonzero()[0]
    if len(entering) > room:
        entering = entering[np.argsort(-misses[entering])[:room]]
    return np.concatenate([point.active, entering])


def _watched(point: Point, count: int) -> tk.Indices:
    wanted = _working_set(point, count - len(point.active))
    return np.sort(wanted) if len(wanted) == count else point.likeliest(count)


def backtrack(point: P, goal: tk.Array) -> P | None:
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
            if rise <= 0.1 * max(slope, -1):  # Near a singular Σ, the slope promises too much.
                return trial
            shrink = max(0.2, -slope / (2 * (rise - slope)))
        length *= shrink
        goal = point.params + length * direction
    return None


def _quasi_newton_step(point: P, history: deque[tuple[tk.Array, tk.Array]]) -> P | None:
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
