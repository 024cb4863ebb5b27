"""Greedy pursuit on all snapshots at once. Import inside `run`: it loads numba."""

from collections.abc import Iterator

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin._kernels.deflation import deflate, from_gram_row
from sparsekit_builtin.solvers.joint.shared import condensed, group_bases

_IN_CACHE = 50_000  # Entries of X. Up to here, a pass over X for each step costs next to nothing.
_BATCH = 32
_ROWS_A_PASS = 10  # Of the Gram matrix, that a batch gets for the price of one product with X.
_CLEAR_OF_SPAN = 0.01  # With this share of its energy outside, a Gram row loses few digits.


def pursue(
    problem: sk.Problem, bands: list["Residuals"], steps: int, *, removes_last: bool = False
) -> Iterator[tk.Indices]:
    """Yield the sources chosen so far, after removing each from the residuals of every band."""
    chosen, rounding = np.empty(steps, np.intp), tk.EXACT**2 * problem.y_energy
    for step in range(steps):
        scores = sum((band.scores() for band in bands[1:]), bands[0].scores())
        scores[chosen[:step]] = 0
        chosen[step] = best = scores.argmax()
        if scores[best] <= rounding:
            return
        for band in bands if removes_last or step + 1 < steps else ():
            band.remove(int(best))
        yield chosen[: step + 1]


class Residuals:
    """One band's correlations with the residuals, kept up to date by rank-one changes.

    Attributes:
        energies: For each atom, the residuals' energy along it. The atoms are the unit columns,
            or with groups an orthonormal basis of each.
        rss: The energy of the residuals.
        determinant: The Gram determinant of the atoms removed.
    """

    def __init__(self, problem: sk.Problem, X: tk.Array | None, Y: tk.Array, steps: int) -> None:
        """X is a band's dense array, or None for `problem.matrix` in whatever form."""
        self._owners = None
        if X is None:
            self._atoms = problem.matrix.unit()
        elif problem.groups is None:
            self._atoms = tk.Dense(X).unit()
        else:
            batches = group_bases(problem, X)
            self._owners = np.concatenate([own.repeat(each.shape[1]) for own, each in batches])
            bases = np.concatenate([each.reshape(-1, len(X)) for _, each in batches])
            self._atoms = tk.Dense(bases.T)
            steps *= batches[-1][1].shape[1]
        n, count = self._atoms.shape
        self._data = condensed(Y).conj().T
        self._correlations = self._products(self._data.conj().T)
        self.energies = _column_energies(self._correlations)
        self.rss = problem.y_energy if problem.n_bands == 1 else tk.energy(Y)

        room = min(steps, n, count)
        self._removed: list[int] = []
        self.determinant, self._taken = 1.0, np.empty((room, len(self._data)), self._atoms.dtype)
        # Of the span's directions and the atoms.
        self._overlaps = np.empty((room, count), self._atoms.dtype)
        self._span, self._spanned = np.empty((room, n), self._atoms.dtype), 0
        self._gram = self._atoms.gram_if_repaid(room / _ROWS_A_PASS)
        self._gram_rows: dict[int, tk.Array] = {}

    @property
    def n_removed(self) -> int:
        """The dimension of the span."""
        return len(self._removed)

    def scores(self) -> tk.Array:
        """Return the residuals' energy within the span of each source."""
        return self.energies if self._owners is None else np.bincount(self._owners, self.energies)

    def inside(self) -> tk.Array:
        """Return the share of each atom's energy that lies in the span of those removed."""
        return _column_energies(self._overlaps[: len(self._removed)])

    def remove(self, source: int) -> None:
        """Project the source's span out of the residuals."""
        for atom in [source] if self._owners is None else (self._owners == source).nonzero()[0]:
            size = len(self._removed)
            if size == len(self._overlaps):
                break
            arrays = size, self._overlaps, self._correlations, self._taken
            if (outside := from_gram_row(self._gram_row(atom), atom, *arrays)) <= _CLEAR_OF_SPAN:
                if (direction := self._new_direction(atom)) is None:
                    continue
                self._overlaps[size] = self._products(direction)
                self._taken[size] = self._data.dot(direction)
            self._removed.append(atom)
            self.rss -= deflate(*arrays, self.energies)
            self.determinant *= max(outside, 0)

    def values(self) -> tk.Array:
        """Return the least-squares coefficients of the atoms removed, on `condensed(Y)`."""
        size = len(self._removed)
        triangle = self._overlaps[:size].take(self._removed, axis=1)
        solve = tk.lapack("trtrs", triangle.dtype.char)
        return np.asarray(solve(triangle, self._taken[:size].conj())[0])

    def _gram_row(self, atom: int) -> tk.Array:
        """Return the atom's products with all atoms.

        One pass over a large X also serves the atoms that score next, as they are likely to
        follow. Their rows are kept until they are used, or until there are too many.
        """
        if self._gram is not None:
            return np.array(self._gram[atom])  # Writable like the others, so one kernel serves.
        atoms = self._atoms
        if atoms.n_entries <= _IN_CACHE or not atoms.holds_columns:
            return self._products(self._unit(atom))
        kept, room = self._gram_rows, len(self._overlaps)
        if atom not in kept:
            if len(kept) > room:
                kept.clear()
            wanted, count = self.energies.copy(), min(_BATCH, room - len(self._removed))
            wanted[list(kept)] = 0
            batch = list({atom, *wanted.argpartition(-count)[-count:].tolist()})
            rows = self._products(atoms.columns(np.array(batch)))
            kept.update(zip(batch, rows, strict=True))
        return kept.pop(atom)

    def _unit(self, atom: int) -> tk.Array:
        return self._atoms.columns(np.array([atom]))[:, 0]

    def _products(self, vectors: tk.Array) -> tk.Array:
        """Return vectorsᴴ·atoms, with a row for each vector."""
        return np.ascontiguousarray(self._atoms.correlate(vectors).T.conj())

    def _new_direction(self, atom: int) -> tk.Array | None:
        """Return the atom's direction outside the span, if any, by Gram–Schmidt."""
        for each in [*self._removed[self._spanned :], atom]:
            span, direction = self._span[: self._spanned], self._unit(each)
            for _ in range(2):  # A second pass keeps it orthogonal.
                direction -= span.dot(direction.conj()).conj().dot(span)
            length = tk.energy(direction) ** 0.5
            if length <= tk.EXACT:
                return None
            self._span[self._spanned] = direction / length
            self._spanned += 1
        return np.asarray(self._span[self._spanned - 1])


def _column_energies(matrix: tk.Array) -> tk.Array:
    parts = matrix.view(float)
    squares: tk.Array = np.einsum("ij,ij->j", parts, parts)
    return squares[::2] + squares[1::2] if matrix.dtype.kind == "c" else squares
