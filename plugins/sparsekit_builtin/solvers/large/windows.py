"""Working sets and swaps, for a matrix whose columns each overlap only a few others.

The strongest correlations join the support many at a time. Then each chosen column is searched
again together with its neighbours, a window small enough for a Gram matrix, while all else stays
fixed. A column stays if it lowers the RSS by more than a price that follows the noise level.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk

_WIDEST = 160  # Columns in a window.
_SPARE_ROOM = 4  # Columns that one visit may add.
_FIRST_BATCH, _GROWTH = 256, 24  # A round may add this many, and as many for each chosen column.
# A correlation waits for a later round if a stronger one may explain this share of it.
_INTERFERENCE = 0.2
# A column's window is searched again once its squared slope moves by this share of the price.
_STIR = 0.1
_ALIKE = 0.5  # The cosine from which one column can pass for another.
_MOST_ROUNDS = 60


class Windows:
    """One search. Coefficients are those of unit columns."""

    def __init__(self, problem: sk.StandardProblem) -> None:
        signs = "nonnegative" if problem.sign > 0 else "any"
        self._X = problem.matrix.unit()
        self._problem = problem.replace(matrix=self._X, amplitudes=signs, k=None)
        self._is_settled = np.zeros(problem.n_features, bool)
        self._limit = min(tk.largest_k(self._problem), 2 * problem.k + 8 if problem.k else np.inf)

    def fits(self) -> Iterator[tk.Fit]:
        """Yield the fit after each round, until a round changes nothing."""
        problem, coef = self._problem, np.zeros(self._problem.n_features, self._X.dtype)
        fit = sk.fit_support(problem, tk.NO_COLUMNS)
        for _ in range(_MOST_ROUNDS):
            slopes, price = self._X.correlate(fit.residual), self._price(fit)
            newcomers = self._peaks(slopes, price, fit.support)
            coef[:] = 0
            coef[fit.support] = fit.coef
            if 16 * len(newcomers) > len(fit.support) or self._is_settled[fit.support].all():
                coef[newcomers], self._is_settled[newcomers] = slopes[newcomers], False
                if not len(newcomers):
                    return
            else:
                self._sweep(coef, slopes, price, fit)
            support = coef.nonzero()[0]
            if not np.array_equal(support, fit.support):
                yield (fit := sk.fit_support(problem, support, coef[support]))

    def _price(self, fit: tk.Fit) -> float:
        """Return the fall in RSS that a column must bring."""
        problem, k = self._problem, len(fit.support)
        variance = max(fit.rss, tk.UNRESOLVED**2 * problem.y_energy) / (len(problem.y) - k or 1)
        variance /= 2 if problem.is_complex else 1
        average = (problem.y_energy - fit.rss) / max(k, 1) / variance
        return variance * tk.entry_cost(k, problem.n_features, average)

    def _peaks(self, slopes: tk.Array, price: float, support: tk.Indices) -> tk.Indices:
        """Return the columns worth their price that no stronger one of them interferes with."""
        sizes = np.maximum(slopes.real, 0) if self._problem.sign else np.abs(slopes)
        sizes[support] = 0
        worthy = (sizes > max(price**0.5, _INTERFERENCE * sizes.max())).nonzero()[0]
        worthy = worthy[np.argsort(-sizes[worthy])][: _FIRST_BATCH + _GROWTH * len(support)]
        peaks, doubt = [tk.NO_COLUMNS], np.zeros_like(slopes)
        while len(worthy):
            batch = worthy[: max(_FIRST_BATCH, len(worthy) // 8)]
            rows = self._X.neighbours(batch)
            for column, (others, cosines) in zip(batch.tolist(), _split(rows), strict=True):
                if abs(doubt[column]) < _INTERFERENCE * sizes[column]:
                    peaks.append(np.array([column]))
                    doubt[others] += slopes[column] * cosines.conj()
            worthy = worthy[len(batch) :]
            worthy = worthy[np.abs(doubt[worthy]) < _INTERFERENCE * sizes[worthy]]
        return np.concatenate(peaks)[: int(max(self._limit - len(support), 0))]

    def _sweep(self, coef: tk.Array, slopes: tk.Array, price: float, fit: tk.Fit) -> None:
        """Search the window of each column that is not settled, and write the result to `coef`."""
        from sparsekit_builtin._kernels.window import improve

        is_positive = self._problem.sign > 0
        for seed, window in self._windows(fit.support, coef, price):
            if not coef[seed]:
                continue
            values = coef[window]
            gram = np.empty((len(window) + 1, len(window) + 1), coef.dtype)
            gram[:-1, :-1] = self._X.gram(window)
            table = tk.tableau.Tableau.empty(
                gram, int(np.count_nonzero(values)) + _SPARE_ROOM, is_positive
            )
            if improve(table, values, slopes[window], int(window.searchsorted(seed)), price):
                steps = values - coef[window]
                coef[window], moved = values, steps.nonzero()[0]
                rows = self._X.neighbours(window[moved])
                changes = rows.data.conj() * steps[moved].repeat(np.diff(rows.indptr))
                before = slopes[rows.indices]
                np.subtract.at(slopes, rows.indices, changes)
                is_stirred = np.abs(slopes[rows.indices] - before) ** 2 > _STIR * price
                self._is_settled[rows.indices[is_stirred]] = self._is_settled[window[moved]] = False
            else:
                self._is_settled[seed] = True

    def _windows(
        self, support: tk.Indices, coef: tk.Array, price: float
    ) -> Iterator[tuple[int, tk.Indices]]:
        """Yield each column that is open to doubt, with its closest and its chosen neighbours."""
        seeds = support[~self._is_settled[support]]
        for batch in np.array_split(seeds, 1 + len(seeds) // _FIRST_BATCH):
            rows = _split(self._X.neighbours(batch))
            for seed, (others, cosines) in zip(batch.tolist(), rows, strict=True):
                if abs(coef[seed]) ** 2 > 2 * price and (abs(cosines) > _ALIKE).sum() == 1:
                    self._is_settled[seed] = True
                    continue
                if len(others) > _WIDEST:
                    closeness = np.abs(cosines) + (coef[others] != 0)
                    others = others[closeness.argpartition(-_WIDEST)[-_WIDEST:]]
                yield seed, np.sort(others).astype(np.intp)


def _split(rows: Any) -> Iterator[tuple[tk.Indices, tk.Array]]:
    """Yield the columns and values of each compressed row."""
    for start, stop in zip(rows.indptr[:-1].tolist(), rows.indptr[1:].tolist(), strict=True):
        yield rows.indices[start:stop], rows.data[start:stop]
