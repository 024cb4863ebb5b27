"""What adding, dropping or swapping columns would do to one fit, over all columns of X."""

import math
from functools import cached_property, reduce

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.core.arrays import Array, Indices, column_energies, correlate, energy, row_sizes
from sparsekit.core.matrix.base import in_blocks
from sparsekit.core.problem import Problem
from sparsekit.core.subsets.factors import DEPENDENT, UNRESOLVED, cholesky, triangular_inverse
from sparsekit.core.subsets.fit import EXACT, Fit
from sparsekit.core.subsets.least_squares import least_squares

_MOST_RIVALS = 256  # Of an X whose columns each take a product to fetch.


class Neighbourhood:
    """The neighbours of a fit. Each figure is worked out when it is first asked for.

    Candidate columns are taken at unit norm. Apart from swaps, the figures are those of least
    squares with no constraint but the sign of a newcomer.

    Attributes:
        rss: That of least squares, and at least rounding error.
        bounds: Upper bounds on the sizes of `correlations` and on `overlaps`, if a solver has them.
            They spare the products with all of X wherever few columns can matter.
    """

    def __init__(
        self, problem: Problem, fit: Fit, bounds: tuple[Array, Array] | None = None
    ) -> None:
        self.problem, self.fit, self._free, self.bounds = problem, fit, fit.free or fit, bounds
        self._unit = problem.matrix.unit()
        self.rss = max(self._free.rss, EXACT**2 * problem.y_energy)

    @cached_property
    def correlations(self) -> Array:
        """Each column's correlation with the residual."""
        return self._unit.correlate(self._free.residual)

    @cached_property
    def strengths(self) -> Array:
        """The size of each correlation, or 0 if it has a sign that the amplitudes cannot have."""
        return self._usable(self.correlations)

    @cached_property
    def basis(self) -> Array:
        """Orthonormal columns that span the chosen ones."""
        A, inverse = self.fit.columns, self.fit.inverse
        return np.linalg.qr(A).Q if inverse is None else np.asarray(A @ inverse.root)

    @cached_property
    def overlaps(self) -> Array:
        """The length of each column's projection on the chosen ones."""
        fit, gram = self.fit, self._unit.known_gram
        if gram is not None and fit.inverse is not None and fit.inverse.is_well_posed:
            root = fit.inverse.root * self.problem.column_norms[fit.support, None]
            return np.sqrt(column_energies(root.conj().T @ gram.take(fit.support, axis=0)))
        inside = np.zeros(self.problem.n_features)
        for part in in_blocks(np.arange(self.basis.shape[1]), len(inside)):
            inside += column_energies(self._unit.correlate(self.basis[:, part]).T)
        return np.sqrt(inside)

    @cached_property
    def add_gains(self) -> Array:
        """The fall in RSS from adding each column."""
        outside = 1 - self.overlaps**2
        outside[self.fit.support] = np.inf
        gains: Array = self.strengths**2 / np.maximum(outside, UNRESOLVED)
        for near in in_blocks((outside < UNRESOLVED).nonzero()[0], len(self.fit.columns)):
            gains[near] = self._gains_of(near)
        return gains

    def can_gain(self, least: float) -> bool:
        """Say whether adding some column lowers the RSS by `least` or more."""
        if self.bounds is None:
            return bool(self.add_gains.max() >= least)
        correlations, overlaps = self.bounds
        is_possible = correlations**2 >= least * (1 - UNRESOLVED - overlaps**2)
        is_possible[self.fit.support] = False
        parts = in_blocks(is_possible.nonzero()[0], len(self.fit.columns))
        return any(self._gains_of(part).max() >= least for part in parts)

    def _gains_of(self, columns: Indices) -> Array:
        _, energies, correlations = self._split(columns)
        return np.asarray(self._usable(correlations) ** 2 / energies)

    def joint_gain(self, columns: Indices) -> float:
        """Return the fall in RSS from adding all of `columns`."""
        fit, gram = self.fit, self._unit.known_gram
        if gram is None:
            B = self._unit.columns(columns)
            own, inside = correlate(B, B), correlate(self.basis, B)
            correlations = correlate(B, self._free.residual)
        else:
            rows = gram.take(fit.support, axis=0)
            whitening = triangular_inverse(cholesky(rows.take(fit.support, axis=1)))
            own, inside = self._unit.gram(columns), whitening.dot(rows.take(columns, axis=1))
            correlations = self.correlations[columns]
        lower = cholesky(own - correlate(inside, inside))
        if min(lower.diagonal().real.tolist()) ** 2 > UNRESOLVED:
            return energy(triangular_inverse(lower).dot(correlations))
        A = np.concatenate([fit.columns, self._unit.columns(columns)], axis=1)
        return energy(A @ least_squares(A, self._free.residual))

    def drop_costs_in_turn(self, order: Indices) -> Array:
        """Return the rise in RSS as each chosen column leaves, going through them in `order`."""
        kept = order[::-1]
        A = self.fit.columns.take(kept, axis=1)
        shares = correlate(cholesky(correlate(A, A)), self._free.coef[kept])
        return _squares(shares[::-1])

    def rivals(self, margin: float) -> Indices:
        """Return every other column that might replace a chosen one and raise the RSS by ≤ margin.

        Let dropping the weakest chosen column cost f² in RSS. A column with correlation s and
        overlap c wins back at most (f·c + s)². For a clear answer that rules out every column.
        Of a large sparse matrix or operator, only those with the highest bounds are returned.
        """
        fit, drop_costs = self.fit, self.fit.drop_costs
        weakest = 0.0 if drop_costs is None else min(drop_costs.tolist())
        needed = weakest - margin - (fit.rss - self._free.rss)
        is_costly = self._unit.is_large and not self._unit.holds_columns
        if needed <= 0 and not is_costly:
            return np.delete(np.arange(self.problem.n_features), fit.support)
        correlations, overlaps = self.bounds or (np.abs(self.correlations), self.overlaps)
        bounds = weakest**0.5 * overlaps + correlations
        bounds[fit.support] = -1
        possible: Indices = (bounds >= max(needed, 0) ** 0.5 * (1 - UNRESOLVED**0.5)).nonzero()[0]
        if is_costly and len(possible) > _MOST_RIVALS:
            return np.sort(possible[bounds[possible].argpartition(-_MOST_RIVALS)[-_MOST_RIVALS:]])
        return possible

    def best_swaps(self, margin: float) -> tuple[Indices, Array, Indices]:
        """Return `rivals(margin)`, each one's least rise in RSS, and whose place it then takes."""
        columns = self.rivals(margin)
        rises, places = np.empty(len(columns)), np.empty(len(columns), np.intp)
        for part in in_blocks(np.arange(len(columns)), 4 * max(self.fit.columns.shape)):
            block = self.swap_costs(columns[part])
            rises[part], places[part] = block.min(axis=0), block.argmin(axis=0)
        return columns, rises, places

    def swap_costs(self, rivals: Indices) -> Array:
        """Return the rise in RSS when chosen column i gives way to rival j, for one vector."""
        if self.problem.alphabet is not None:
            return self._swaps_on_alphabet(rivals, self.problem.alphabet)
        if self.fit.inverse is None:
            return np.full((len(self.fit.support), len(rivals)), math.inf)
        root, lengths, _ = self.fit.inverse
        inside, outside, correlations = self._split(rivals)
        # Dropping column i frees one direction: y has `freed` along it, and column j has `along`.
        along, freed = (root / lengths[:, None]) @ inside, (self._free.coef / lengths)[:, None]
        correlations = along.conj() * freed + correlations
        if self.problem.sign:
            correlations = np.maximum(correlations.real, 0)
        gains = _squares(correlations) / (outside + _squares(along))
        return np.asarray(_squares(freed) - gains + (self._free.rss - self.fit.rss))

    def _split(self, columns: Indices) -> tuple[Array, Array, Array]:
        """Return their coordinates in `basis`, and the energy and correlation of the rest."""
        B, basis, residual = self._unit.columns(columns), self.basis, self._free.residual
        inside = basis.conj().T @ B
        # An operator's columns have only about unit norm.
        outside, correlations = column_energies(B) - column_energies(inside), correlate(B, residual)
        if (near := (outside < UNRESOLVED).nonzero()[0]).size:
            rest = B[:, near] - basis @ inside[:, near]
            rest -= basis @ (basis.conj().T @ rest)
            is_outside = (energies := column_energies(rest)) > DEPENDENT**2
            outside[near] = np.maximum(energies, DEPENDENT**2)
            correlations[near] = (correlate(rest, residual).T * is_outside).T
        return inside, outside, correlations

    def _swaps_on_alphabet(self, rivals: Indices, alphabet: Array) -> Array:
        """The rival takes its best value, and the other chosen columns keep theirs."""
        problem, fit = self.problem, self.fit
        without = fit.residual[:, None] + fit.columns * fit.coef
        products = without.conj().T @ problem.matrix.columns(rivals)
        energies = problem.column_norms[rivals] ** 2
        changes = (abs(a) ** 2 * energies - (2 * a * products).real for a in alphabet.tolist())
        return np.asarray(
            reduce(np.minimum, changes) + (column_energies(without) - fit.rss)[:, None]
        )

    def _usable(self, correlations: Array) -> Array:
        sign = self.problem.sign if correlations.ndim == 1 else 0
        return np.maximum(sign * correlations.real, 0) if sign else row_sizes(correlations)


def swap_losses(problem: Problem, fit: Fit, rivals: ArrayLike | None = None) -> Array:
    """Return the rise in RSS when chosen column i gives way to rival j (by default, any column)."""
    columns = np.arange(problem.n_features) if rivals is None else np.asarray(rivals, np.intp)
    return Neighbourhood(problem, fit).swap_costs(columns)


def _squares(values: Array) -> Array:
    return np.asarray((values * values.conj()).real)
