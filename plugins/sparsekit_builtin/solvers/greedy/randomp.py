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
    capabilities = sk.Capabilities(complex=True, randomized=True)
    n_runs: Annotated[int, sk.Option("Random runs averaged.", ge=1)] = 100
    temperature: Annotated[float, sk.Option("T: near 0 it is OMP.", ge=1e-9, le=1e9)] = 0.15
    depth: Annotated[
        float, sk.Option("Columns drawn per run, in multiples of k.", ge=1, le=1e6)
    ] = 2.0

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        (n, d), k = problem.matrix.shape, problem.k
        assert k is not None
        steps = min(n, d, max(k, min(round(self.depth * k), (k + 3 * n) // 4)))
        # A rotation costs about as much as the correlations of 4·d draws.
        is_worth_rotating = n > 2 * d and self.n_runs * steps > 4 * d
        short = problem.in_fewest_rows() if is_worth_rotating else problem
        # The odds need few digits, and single precision halves the cost of the correlations.
        rough = (
            short.matrix.unit().dense().astype(np.complex64 if problem.is_complex else np.float32)
        )

        together = max(1, _BASIS_ENTRIES // (steps * len(rough) + d))
        total = np.zeros(d, problem.matrix.dtype)
        for done in range(0, self.n_runs, together):
            runs = _Runs(short, min(together, self.n_runs - done), steps)
            for step in range(steps):
                strengths, rows = runs.strengths(rough)
                runs.add(_draw(strengths, (n - step) / (2 * self.temperature), rows, rng))
            np.add.at(total, runs.columns, runs.coefficients())
        return sk.Estimate(coef=total / self.n_runs)


class _Runs:
    """Pursuits that advance together. Every array has one row for each."""

    def __init__(self, problem: sk.StandardProblem, n_runs: int, steps: int) -> None:
        self._problem, self._size, dtype = problem, 0, problem.X.dtype
        self.columns = np.zeros((n_runs, steps), np.intp)
        self._residuals = np.tile(problem.y, (n_runs, 1))
        # A run's unit columns are basesᵀ·triangle.
        self._bases = np.zeros((n_runs, steps, len(problem.y)), dtype)
        self._triangles = np.zeros((n_runs, steps, steps), dtype)

    def strengths(self, unit_columns: tk.Array) -> tuple[tk.Array, tk.Indices]:
        """Return |x_jᴴr|² / ‖r‖², −∞ where j is chosen, and each run's row in that table.

        Runs that hold the same columns, in whatever order, share a row.
        """
        problem, chosen = self._problem, np.sort(self.columns[:, : self._size])
        seen: dict[bytes, int] = {}
        firsts = [seen.setdefault(columns.tobytes(), run) for run, columns in enumerate(chosen)]
        distinct = np.array(list(seen.values()))
        residuals = self._residuals[distinct].conj()
        norms = tk.column_norms(residuals.T) + tk.EXACT * problem.y_energy**0.5
        slopes = (residuals / norms[:, None]).astype(unit_columns.dtype) @ unit_columns
        strengths = np.maximum(problem.sign * slopes.real, 0) if problem.sign else np.abs(slopes)
        strengths *= strengths
        np.put_along_axis(strengths, chosen[distinct], -np.inf, axis=1)
        return strengths, distinct.searchsorted(firsts)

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
    strengths: tk.Array, sharpness: float, rows: tk.Indices, rng: np.random.Generator
) -> tk.Indices:
    """Draw a column from each of `rows`, with probability ∝ exp(sharpness·strength)."""
    d, best = strengths.shape[1], strengths.max(axis=1)
    likely = np.flatnonzero(strengths >= best[:, None] - _NEVER_DRAWN / sharpness)
    odds = np.exp(sharpness * (strengths.take(likely) - best[likely // d]), dtype=float)
    # All rows' odds lie end to end on one line, and each draw falls within its own row's stretch.
    edges = np.append(0, odds.cumsum())
    starts, stops = likely.searchsorted([rows * d, (rows + 1) * d])
    points = edges[starts] + rng.random(len(rows)) * (edges[stops] - edges[starts])
    return np.asarray(likely[np.minimum(edges.searchsorted(points, "right"), stops) - 1] % d)
