"""Randomised orthogonal matching pursuit."""

from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.greedy.unshrunk import Unshrunk

_BASIS_ENTRIES = 2**22  # Runs advance together, as many as keep their bases within this size.
_NEVER_DRAWN = 25  # Log-odds below the best column's: one draw in 10¹¹.


class RandOMP(Unshrunk):
    """Random OMP: average many OMP runs that draw each column instead of taking the best.

    Column j is drawn with probability ∝ exp(|x_jᴴr|² / (2·T·v·‖x_j‖²)). The variance v is that of
    the residual r, as entries not yet found act as noise. Runs may go past k, to make up for wrong
    draws. The mean of their least-squares fits approximates the posterior mean, and its largest
    entries are the support.

    Elad and Yavneh, "A plurality of sparse representations is better than the sparsest one
    alone", IEEE Trans. Inf. Theory 55(10), 2009.
    """

    name = "randomp"
    capabilities = sk.Capabilities(complex=True, randomized=True, raw_columns=True)
    n_runs: Annotated[int, sk.Option("Random runs averaged.", ge=1)] = 100
    temperature: Annotated[float, sk.Option("T: near 0 it is OMP.", ge=1e-9, le=1e9)] = 0.15
    depth: Annotated[
        float, sk.Option("Columns drawn per run, in multiples of k.", ge=1, le=1e6)
    ] = 2.0

    def run(self, problem: sk.Problem, rng: np.random.Generator) -> sk.Estimate:
        (n, d), k = problem.X.shape, problem.k
        assert k is not None
        steps = min(n, d, max(k, min(round(self.depth * k), (k + 3 * n) // 4)))
        # A rotation costs about as much as the correlations of 4·d draws.
        is_worth_rotating = n > 2 * d and self.n_runs * steps > 4 * d
        short = _in_fewest_rows(problem) if is_worth_rotating else problem
        # The odds need few digits, and single precision halves the cost of the correlations.
        rough = np.empty(short.X.shape, np.complex64 if problem.is_complex else np.float32)
        np.multiply(short.X, 1 / problem.column_norms, out=rough)

        together = max(1, _BASIS_ENTRIES // (steps * len(rough) + d))
        total = np.zeros(d, problem.X.dtype)
        for done in range(0, self.n_runs, together):
            runs = _Runs(short, min(together, self.n_runs - done), steps)
            for step in range(steps):
                pulls, rows = runs.pulls(rough)
                runs.add(_draw(pulls, (n - step) / (2 * self.temperature), rows, rng))
            np.add.at(total, runs.columns, runs.coefficients())
        return sk.Estimate(coef=total / self.n_runs)


def _in_fewest_rows(problem: sk.Problem) -> sk.Problem:
    """Rotate a tall problem into d + 1 rows, which changes no inner product."""
    from scipy.linalg import get_lapack_funcs

    d, stacked = problem.n_features, np.vstack([problem.X.T, problem.y]).T
    factorize = get_lapack_funcs("geqrt", (stacked,))
    triangle = np.triu(factorize(min(d, 32), stacked, overwrite_a=True)[0][: d + 1])
    return problem.replace(X=triangle[:, :d], y=triangle[:, d])


class _Runs:
    """Pursuits that advance together. Every array has one row for each."""

    def __init__(self, problem: sk.Problem, n_runs: int, steps: int) -> None:
        self._problem, self._size, dtype = problem, 0, problem.X.dtype
        self.columns = np.zeros((n_runs, steps), np.intp)
        self._residuals = np.tile(problem.y, (n_runs, 1))
        # A run's unit columns are basesᵀ·triangle.
        self._bases = np.zeros((n_runs, steps, problem.n_measurements), dtype)
        self._triangles = np.zeros((n_runs, steps, steps), dtype)

    def pulls(self, unit_columns: tk.Array) -> tuple[tk.Array, tk.Indices]:
        """Return |x_jᴴr|² / ‖r‖², −∞ where j is chosen, and each run's row in that table.

        Runs that hold the same columns, in whatever order, share a row.
        """
        problem, chosen = self._problem, np.sort(self.columns[:, : self._size])
        seen: dict[bytes, int] = {}
        firsts = [seen.setdefault(columns.tobytes(), run) for run, columns in enumerate(chosen)]
        distinct = np.array(list(seen.values()))
        residuals = self._residuals[distinct].conj()
        norms = tk.column_norms(residuals.T) + tk.EXACT * tk.energy(problem.y) ** 0.5
        slopes = (residuals / norms[:, None]).astype(unit_columns.dtype) @ unit_columns
        pulls = np.maximum(problem.sign * slopes.real, 0) if problem.sign else np.abs(slopes)
        pulls *= pulls
        np.put_along_axis(pulls, chosen[distinct], -np.inf, axis=1)
        return pulls, distinct.searchsorted(firsts)

    def add(self, columns: tk.Indices) -> None:
        """Give each run one more column, and refit."""
        problem, size = self._problem, self._size
        new = problem.X.T[columns] / problem.column_norms[columns, None]
        basis = self._bases[:, :size]
        overlaps = (basis @ new.conj()[:, :, None])[:, :, 0].conj()
        new -= (overlaps[:, None] @ basis)[:, 0]
        lengths = tk.column_norms(new.T)
        independent = lengths > 1e-6  # Otherwise the column's coefficient comes out as 0.
        lengths[~independent] = 1
        new *= (independent / lengths)[:, None]
        self.columns[:, size], self._bases[:, size] = columns, new
        self._triangles[:, :size, size], self._triangles[:, size, size] = overlaps, lengths
        self._residuals -= new * np.vecdot(new, self._residuals)[:, None]
        self._size += 1

    def coefficients(self) -> tk.Array:
        """Return each run's least-squares fit."""
        along = (self._bases @ self._problem.y.conj()).conj()
        values = np.linalg.solve(self._triangles, along[:, :, None])[:, :, 0]
        return np.asarray(values / self._problem.column_norms[self.columns])


def _draw(
    pulls: tk.Array, sharpness: float, rows: tk.Indices, rng: np.random.Generator
) -> tk.Indices:
    """Draw a column from each of `rows`, with probability ∝ exp(sharpness·pull)."""
    d, best = pulls.shape[1], pulls.max(axis=1)
    likely = np.flatnonzero(pulls >= best[:, None] - _NEVER_DRAWN / sharpness)
    odds = np.exp(sharpness * (pulls.take(likely) - best[likely // d]), dtype=float)
    # All rows' odds lie end to end on one line, and each draw falls within its own row's stretch.
    edges = np.append(0, odds.cumsum())
    starts, stops = likely.searchsorted([rows * d, (rows + 1) * d])
    points = edges[starts] + rng.random(len(rows)) * (edges[stops] - edges[starts])
    return np.asarray(likely[np.minimum(edges.searchsorted(points, "right"), stops) - 1] % d)
