"""Linear maps of the rows, after which the noise is white and no covariate is left."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_energies, correlate
from sparsekit.core.matrix.base import Matrix, in_blocks
from sparsekit.core.matrix.sparse import gram_of
from sparsekit.core.subsets.factors import DEPENDENT, UNRESOLVED, orthonormal_basis
from sparsekit.core.subsets.least_squares import least_squares


class RowTransform(ABC):
    """A linear map T from n rows to `n_rows`, which reads about `n_entries` numbers of its own."""

    n_rows: int
    n_entries: float = 0
    keeps_neighbours = True
    """Whether columns that share no row stay all but orthogonal."""

    @abstractmethod
    def apply(self, block: Array) -> Array:
        """Return T·block, as a new array, for a two-dimensional block."""

    @abstractmethod
    def adjoint(self, vectors: Array) -> Array:
        """Return Tᴴ·vectors."""

    def dtype_for(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        """Return the type of T·X for an X of this type."""
        return dtype

    def energies_of(self, matrix: Matrix) -> Array | None:
        """Return the squared column norms of T·X, if there is a way without forming it."""
        return None

    def gram_of(self, matrix: Matrix, indices: Indices) -> Array | None:
        """Return the Gram matrix of some columns of T·X, if there is a way without forming them."""
        return None

    def neighbours_of(self, matrix: Matrix, indices: Indices) -> Any:
        """Return `neighbours` for T·X, if `keeps_neighbours`."""
        return matrix.neighbours(indices)

    def __call__(self, data: Array) -> Array:
        """Return T·data, for one vector or several."""
        return self.apply(data[:, None])[:, 0] if data.ndim == 1 else self.apply(data)


class Weighting(RowTransform):
    """Multiplies each row by the root of its weight, and leaves out those of weight 0."""

    def __init__(self, weights: Array) -> None:
        self._weights, self._used = weights, weights.nonzero()[0]
        self._roots, self.n_rows = np.sqrt(weights[self._used]), len(self._used)

    def apply(self, block: Array) -> Array:
        rows: Array = block[self._used]
        rows *= self._roots[:, None]
        return rows

    def adjoint(self, vectors: Array) -> Array:
        spread = np.zeros((len(self._weights), *vectors.shape[1:]), vectors.dtype)
        spread[self._used] = (vectors.T * self._roots).T
        return spread

    def energies_of(self, matrix: Matrix) -> Array:
        return matrix.energies(self._weights)

    def gram_of(self, matrix: Matrix, indices: Indices) -> Array | None:
        if (A := matrix.sparse_columns(indices)) is None:
            return None
        return gram_of(A, self._weights)

    def neighbours_of(self, matrix: Matrix, indices: Indices) -> Any:
        return matrix.neighbours(indices, self._weights)


class Mixing(RowTransform):
    """Multiplies by a given matrix, dense or sparse."""

    keeps_neighbours = False

    def __init__(self, mixing: Any) -> None:
        self._mixing, self.n_rows, self.n_entries = mixing, mixing.shape[0], mixing.size

    def apply(self, block: Array) -> Array:
        return np.asarray(self._mixing @ block)

    def adjoint(self, vectors: Array) -> Array:
        return np.asarray(self._mixing.conj().T @ vectors)

    def dtype_for(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return np.result_type(dtype, self._mixing.dtype)


class Projection(RowTransform):
    """Removes what q covariates explain, by a reflection that costs exactly q rows.

    Plain centring would keep n rows of lower rank with correlated noise, which every solver would
    have to know about. With an orthonormal basis Q whose top q rows Q₁ are positive semi-definite,
    and E the first q unit vectors, I − (Q + E)(I + Q₁)⁻¹(Q + E)ᴴ takes Q to −E.
    """

    def __init__(self, covariates: Array) -> None:
        self._covariates, basis = covariates, orthonormal_basis(covariates)
        self._rank = rank = basis.shape[1]
        left, values, right = np.linalg.svd(basis[:rank])
        self._basis = basis @ (left @ right).conj().T
        self._link = (left / (1 + values)) @ left.conj().T
        self.n_rows, self.n_entries = len(basis) - rank, 2 * basis.size
        self._latest: tuple[Matrix, Array] | None = None

    def apply(self, block: Array) -> Array:
        rest, inside = self._reflected(block)
        # Columns that lie almost within the span, such as timestamps, have lost most of their
        # digits. Subtracting the covariates themselves first is exact for a constant.
        near = np.flatnonzero(column_energies(rest[:2]) < DEPENDENT * inside)
        if len(near):
            A = block[:, near]
            A = self._reflected(A - self._covariates @ least_squares(self._covariates, A))[0]
            rest[:, near] = A * (column_energies(A) > DEPENDENT**2 * inside[near])
        return rest

    def _reflected(self, block: Array) -> tuple[Array, Array]:
        """Return the rows that are left, and each column's energy within the span."""
        inside = self._basis.conj().T @ block
        rest = self._basis[self._rank :].dot(self._link @ (inside + block[: self._rank]))
        return np.subtract(block[self._rank :], rest, out=rest), column_energies(inside)

    def adjoint(self, vectors: Array) -> Array:
        along = self._link @ correlate(self._basis[self._rank :], vectors)
        return np.asarray(np.concatenate([-along, vectors]) - self._basis @ along)

    def energies_of(self, matrix: Matrix) -> Array:
        before = matrix.norms**2
        after = before - column_energies(self._inside(matrix))
        for lost in in_blocks(np.flatnonzero(after < UNRESOLVED * before), matrix.shape[0]):
            after[lost] = column_energies(self.apply(matrix.columns(lost)))
        return np.asarray(after)

    def gram_of(self, matrix: Matrix, indices: Indices) -> Array | None:
        before, inside = matrix.gram(indices), self._inside(matrix)[:, indices]
        after: Array = before - inside.conj().T @ inside
        loses_digits = after.diagonal().real < UNRESOLVED**0.5 * before.diagonal().real
        return None if loses_digits.any() else after

    def _inside(self, matrix: Matrix) -> Array:
        """Return each column's coordinates within the span."""
        latest = self._latest
        if latest is None or latest[0] is not matrix:
            latest = self._latest = matrix, matrix.correlate(self._basis).conj().T
        return latest[1]


class Complexified(RowTransform):
    """Leaves the rows as they are, but of complex type."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = n_rows

    def apply(self, block: Array) -> Array:
        return block.astype(complex)

    def adjoint(self, vectors: Array) -> Array:
        return vectors.astype(complex, copy=False)

    def dtype_for(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return np.dtype(complex)

    def energies_of(self, matrix: Matrix) -> Array:
        return matrix.norms**2

    def gram_of(self, matrix: Matrix, indices: Indices) -> Array:
        return matrix.gram(indices).astype(complex)


class RealRows(Complexified):
    """Writes each complex row as two real ones, which is the same problem for real θ."""

    def __init__(self, n_rows: int) -> None:
        self.n_rows = 2 * n_rows

    def apply(self, block: Array) -> Array:
        return np.concatenate([block.real, block.imag])

    def adjoint(self, vectors: Array) -> Array:
        real, imaginary = np.split(vectors, 2)
        return np.asarray(real + 1j * imaginary)

    def dtype_for(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        return np.dtype(float)

    def gram_of(self, matrix: Matrix, indices: Indices) -> Array:
        return matrix.gram(indices).real.copy()

    def neighbours_of(self, matrix: Matrix, indices: Indices) -> Any:
        return matrix.neighbours(indices).real
