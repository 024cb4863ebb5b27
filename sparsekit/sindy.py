"""An optimizer for PySINDy that finds the terms of each equation with nothing to tune."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.matrix.forms import prepare
from sparsekit.core.model.knee import WORTH_A_TERM, knee_costs
from sparsekit.core.model.prior import luck
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.subsets.elimination import eliminate
from sparsekit.core.subsets.fit import fit_support
from sparsekit.core.subsets.least_squares import least_squares
from sparsekit.facade import solve

try:
    from pysindy.optimizers import BaseOptimizer
except ImportError as error:
    raise ImportError(
        'sparsekit.sindy needs PySINDy 2 or later: pip install "pysindy>=2"'
    ) from error

_FEWEST_WINDOWS = 20  # That fit into the rows without overlap.
_PLAIN = 0.02  # A term that explains this share of y is no error of the model.
_ROUNDING = 1e-20  # A share of y.
_PATIENCE = 5  # Sizes past the best.


class SparseOptimizer(BaseOptimizer):  # type: ignore[misc]
    """Best subsets of the library, at the size where further terms stop mattering.

    An equation that holds in every row also holds for averages of neighbouring rows, in which the
    noise of finite differences largely cancels. Each equation takes the width of the average that
    leaves the least, and the size at the knee of its residuals.

    Args:
        solver: What finds the best terms of each size.

    Attributes:
        coef_: Shape (n_equations, n_terms).
        widths_: For each equation, how many rows were averaged.
    """

    def __init__(self, solver: str = "auto:effort=0.01") -> None:
        super().__init__(unbias=False)
        self.solver = solver

    def _reduce(self, x: Array, y: Array) -> None:
        x, y = np.asarray(x, float), np.asarray(y, float)
        by_width = [
            [_equation(terms, each, len(x) / width, width, self.solver) for each in slopes.T]
            for width, terms, slopes in _averages(x, y)
        ]
        best = [_best(each) for each in zip(*by_width, strict=True)]
        self.coef_ = np.array([each.coef for each in best])
        self.widths_ = np.array([each.width for each in best])
        self.history_ = [self.coef_]


class _Equation(NamedTuple):
    cost: float
    coef: Array
    width: int
    share: float
    """What it leaves of y."""


def _best(by_width: Sequence[_Equation]) -> _Equation:
    """Return the deepest knee. Averages that lose what single rows plainly show are passed over."""
    bar = by_width[0].share + _PLAIN
    return min((each for each in by_width if each.share <= bar), key=lambda each: each.cost)


def _averages(x: Array, y: Array) -> Iterator[tuple[int, Array, Array]]:
    """Yield ever wider moving averages of the rows, rotated into few rows, which changes no fit."""
    data, widest = np.hstack([x, y]), len(x) // _FEWEST_WINDOWS
    for width in sorted({1, *(w for power in range(3) if (w := widest // 3**power) > 2)}):
        stride, taper = max(1, width // 4), np.hanning(width + 2)[1:-1]
        starts = np.arange(0, len(data) - width + 1, stride)
        averages = sum(weight * data[starts + lag] for lag, weight in enumerate(taper))
        rows = np.asarray(np.linalg.qr(averages, "r"))
        yield width, rows[:, : x.shape[1]], rows[:, x.shape[1] :]


def _equation(terms: Array, y: Array, n_rows: float, width: int, solver: str) -> _Equation:
    """Choose the terms of one equation, from data that are worth `n_rows` independent rows."""
    design, chance = prepare(terms), luck(terms.shape[1]) / n_rows
    price, coef = max(WORTH_A_TERM, chance), np.zeros(terms.shape[1])
    if not y.any():
        return _Equation(0.0, coef, width, 0.0)

    supports, shares, size = [NO_COLUMNS], [1.0], 0
    for k in range(1, min(terms.shape[1], int(n_rows) - 1) + 1):
        problem = Problem(design, y, k=k, intercept=False, noise_model="gaussian")
        fit = fit_support(problem, solve(problem, solver, refit=False).support)
        supports.append(fit.support)
        shares.append(fit.rss / problem.y_energy)
        for step in eliminate(problem, fit):  # A larger support may hold a better small one.
            if (share := step.rss / problem.y_energy) < shares[len(step.support)]:
                supports[len(step.support)], shares[len(step.support)] = step.support, share
        size = _size(np.array(shares), price, chance)
        if shares[-1] < _ROUNDING or k >= size + _PATIENCE:
            break
    coef[supports[size]] = least_squares(terms[:, supports[size]], y)
    cost = -np.inf if shares[size] < _ROUNDING else knee_costs(np.array(shares), price)[size]
    return _Equation(float(cost), coef, width, shares[size])


def _size(shares: Array, price: float, chance: float) -> int:
    """Return the size of an exact fit, or else the knee or that of all terms that plainly count."""
    if shares[-1] < _ROUNDING:
        return int(np.argmax(shares < _ROUNDING))
    plain = np.argmin(shares + _PLAIN * np.arange(len(shares)))
    significant = knee_costs(shares, chance).argmin()
    return int(max(knee_costs(shares, price).argmin(), min(plain, significant)))
