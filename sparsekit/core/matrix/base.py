"""What a solver may ask of X, however it is held."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from sparsekit.core.arrays import MAX_ENTRIES, Array, Indices, check_size, column_norms, frozen

if TYPE_CHECKING:
    from sparsekit.core.matrix.rows import RowTransform

T = TypeVar("T")

# Work is counted in about nanoseconds on one core, from sizes alone.
READ = 0.4
"""The work of reading one number from memory."""
MULTIPLY = 0.04
"""The work of one multiply-add within a product of matrices."""

BLOCK = 2**22
"""The entries that a temporary array may have when work is split into blocks."""

IN_CACHE = 2**16
"""The entries of a piece that stays in the processor's cache between two passes."""

SMALL = 2**21
"""Up to this many entries, a dense float64 copy of X costs nothing worth saving."""

MOST_FETCHED = 2**27
"""The entries (1 GiB) of a dense copy of an X that was given in order not to be held in memory."""

_ALWAYS_GATHERED = 16  # Columns. A solve holds about that many vectors anyway.


def in_blocks(indices: Indices, entries_each: int) -> Iterator[Indices]:
    """Split `indices` into runs whose arrays stay within `BLOCK` entries."""
    step = 1 + BLOCK // max(entries_each, 1)
    return (indices[start : start + step] for start in range(0, len(indices), step))


class Matrix(ABC):
    """An immutable (n, d) matrix. A form defines the two products, and more where it can.

    Attributes:
        dtype: float64 or complex128: that of its products, whatever is stored.
        n_entries: How many numbers one product reads.
        source: What `Problem.X` shows the user.
        dense_limit: The most entries that a solver which needs a dense copy may be given.
        is_local: Whether each column touches few rows, so that `neighbours` can be listed.
    """

    shape: tuple[int, int]
    dtype: np.dtype[Any]
    n_entries: float
    source: Any = None
    dense_limit = MAX_ENTRIES
    is_local = False

    @abstractmethod
    def times(self, coef: Array) -> Array:
        """Return X·coef, for coef of shape (d,) or (d, m)."""

    @abstractmethod
    def correlate(self, vectors: Array) -> Array:
        """Return Xᴴ·vectors, for vectors of shape (n,) or (n, m), as a new array."""

    def columns(self, indices: Indices) -> Array:
        """Return X[:, indices] as a new dense array."""
        picks = np.zeros((self.shape[1], len(indices)), self.dtype)
        picks[indices, np.arange(len(indices))] = 1
        return self.times(picks)

    def combine(self, indices: Indices, coef: Array) -> Array:
        """Return X[:, indices]·coef."""
        if self.is_large:
            return self.select(indices).times(coef)
        return np.asarray(self.columns(indices) @ coef)

    def sparse_columns(self, indices: Indices) -> Any:
        """Return X[:, indices] as compressed columns, or None if they are not sparse."""
        return None

    def neighbours(self, indices: Indices, weights: Array | None = None) -> Any:
        """Return rows `indices` of Xᴴ·diag(weights)·X in compressed form, if `is_local`.

        They tell which columns compete. What covariates take from every entry is left out.
        """
        raise NotImplementedError

    def energies(self, weights: Array | None = None) -> Array:
        """Return Σ_i weights_i·|x_ij|² for each column j."""
        roots = 1.0 if weights is None else np.sqrt(weights)[:, None]
        blocks = in_blocks(np.arange(self.shape[1]), max(self.shape))
        return np.concatenate([column_norms(self.columns(each) * roots) ** 2 for each in blocks])

    @cached_property
    def norms(self) -> Array:
        """The Euclidean norm of each column."""
        return frozen(np.sqrt(self.energies()))

    def possible_twins(self) -> Indices:
        """Return the columns, not zero, that a quick test cannot tell from all others."""
        return self.norms.nonzero()[0]

    def gram(self, indices: Indices | None = None) -> Array:
        """Return AᴴA, as a new array, for the columns A at `indices`; by default, for all."""
        A = self.dense() if indices is None else self.columns(indices)
        return np.asarray(A.conj().T @ A)

    def normal_equations(self, indices: Indices, y: Array) -> tuple[Array, Array]:
        """Return AᴴA and Aᴴy, as new arrays, for the columns A at `indices`."""
        return self.gram(indices), self.correlate(y)[indices]

    def dense(self) -> Array:
        """Return all of X as a read-only, C-ordered array."""
        check_size("X", self.shape)
        return frozen(np.ascontiguousarray(self.columns(np.arange(self.shape[1]))))

    @property
    def stored(self) -> tuple[Array, Any] | None:
        """A C-ordered array and any column factors that turn it into X, if it is held that way.

        Compiled loops read these in place of a scaled copy.
        """
        return None

    @property
    def is_large(self) -> bool:
        """Whether a dense float64 copy is to be avoided."""
        return self.shape[0] * self.shape[1] > SMALL and self.stored is None

    @property
    def holds_columns(self) -> bool:
        """Whether most entries are stored, so that some columns always weigh less than all of X."""
        return 2 * self.n_entries >= self.shape[0] * self.shape[1]

    def can_gather(self, n_columns: int) -> bool:
        """Say whether that many columns are worth holding as a dense array."""
        room = max(BLOCK, self.n_entries / 8, _ALWAYS_GATHERED * self.shape[0])
        return n_columns * self.shape[0] <= room or not self.is_large

    def cost(self, n_vectors: int = 1) -> float:
        """Return the work of one product with that many vectors."""
        return self.n_entries * (READ + MULTIPLY * n_vectors) * self.dtype.itemsize / 8

    def select(self, indices: Indices) -> "Matrix":
        """Return the matrix of the columns at `indices`."""
        from sparsekit.core.matrix.views import Selected

        return Selected(self, indices)

    def transformed(self, rows: "RowTransform") -> "Matrix":
        """Return T·X for a linear map T of the rows."""
        from sparsekit.core.matrix.views import Transformed

        return Transformed(self, rows)

    def unit(self) -> "Matrix":
        """Return the view whose columns have norm 1."""
        from sparsekit.core.matrix.views import Scaled

        return Scaled.to_unit(self)

    @property
    def known_gram(self) -> Array | None:
        """XᴴX, if it is at hand."""
        return None

    def gram_if_repaid(self, passes: float) -> Array | None:
        """Return XᴴX if it is at hand, or once doing without has cost as much as forming it.

        `passes` is the number of products with X that the caller will otherwise make now.
        """
        return None

    def remember(self, key: str, build: Callable[[], T]) -> T:
        """Return `build()`, kept for the rest of this solve, or of all on a prepared matrix."""
        return build()
