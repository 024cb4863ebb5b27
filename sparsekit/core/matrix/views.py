"""Matrices that stand for a changed copy of another without making one."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from sparsekit.core.arrays import Array, Indices, frozen
from sparsekit.core.matrix.base import MULTIPLY, READ, Matrix, T
from sparsekit.core.matrix.rows import RowTransform

_LARGEST_GRAM = 2**26  # Entries (512 MiB), of a Gram matrix that is formed only to save time.


class Scaled(Matrix):
    """Each column times a factor. This is the view that a solver gets, so it holds the caches."""

    def __init__(self, base: Matrix, factors: Array | None) -> None:
        self._base, self.factors = base, factors
        self.shape, self.dtype, self.n_entries = base.shape, base.dtype, base.n_entries
        self._kept: dict[str, Any] = {}
        self._passes_made = 0.0
        self._is_unit, self.is_local = False, base.is_local

    @classmethod
    def to_unit(cls, base: Matrix) -> Self:
        """Return the view whose columns have norm 1. A column of zeros stays as it is."""
        norms = base.norms
        has_zeros = np.count_nonzero(norms) < len(norms)
        view = cls(base, np.reciprocal(np.where(norms > 0, norms, 1) if has_zeros else norms))
        view._is_unit = True
        return view

    def unit(self) -> Matrix:
        return self if self._is_unit else self.remember("unit", lambda: self.to_unit(self._base))

    def times(self, coef: Array) -> Array:
        return self._base.times(coef if self.factors is None else (coef.T * self.factors).T)

    def correlate(self, vectors: Array) -> Array:
        product = self._base.correlate(vectors)
        if self.factors is not None:
            np.multiply(product.T, self.factors, out=product.T)
        return product

    def columns(self, indices: Indices) -> Array:
        A = self._base.columns(indices)
        if self.factors is not None:
            A *= self.factors[indices]
        return A

    def neighbours(self, indices: Indices, weights: Array | None = None) -> Any:
        rows = self._base.neighbours(indices, weights)
        if self.factors is not None:
            own = self.factors[indices].repeat(np.diff(rows.indptr))
            rows.data = rows.data * own * self.factors[rows.indices]
        return rows

    def energies(self, weights: Array | None = None) -> Array:
        return self._base.energies(weights) * (1 if self.factors is None else self.factors**2)

    @cached_property
    def norms(self) -> Array:
        norms = self._base.norms
        return norms if self.factors is None else frozen(norms * self.factors)

    def gram(self, indices: Indices | None = None) -> Array:
        """This is the one Gram cache: all of it, once asked for, is kept and is read-only."""
        if indices is None:
            return self.remember(
                "gram", lambda: frozen(self._scaled(self._base.gram(), slice(None)))
            )
        if (known := self.known_gram) is not None:
            return known[indices[:, None], indices]
        return self._scaled(self._base.gram(indices), indices)

    def normal_equations(self, indices: Indices, y: Array) -> tuple[Array, Array]:
        gram, correlations = self._base.normal_equations(indices, y)
        if self.factors is not None:
            correlations *= self.factors[indices]
        return self._scaled(gram, indices), correlations

    def _scaled(self, gram: Array, indices: Indices | slice) -> Array:
        if self.factors is not None:
            gram = gram if gram.flags.writeable else gram.copy()  # The base may be such a view.
            gram *= self.factors[indices]
            gram *= self.factors[indices, None]
        return gram

    @property
    def known_gram(self) -> Array | None:
        return self._kept.get("gram")

    def gram_if_repaid(self, passes: float) -> Array | None:
        if (known := self.known_gram) is not None:
            return known
        d = self.shape[1]
        self._passes_made += passes
        is_repaid = self._passes_made * self.cost() >= self.cost(d) + READ * d * d
        return self.gram() if is_repaid and d * d <= _LARGEST_GRAM and self.stored else None

    def dense(self) -> Array:
        base, factors = self._base, self.factors
        if factors is None:
            return self.remember("dense", base.dense)
        return self.remember("dense", lambda: frozen(base.dense() * factors))

    @property
    def stored(self) -> tuple[Array, Any] | None:
        held = self._base.stored
        if held is None or self.factors is None:
            return held
        return held[0], self.factors if held[1] is None else held[1] * self.factors

    def cost(self, n_vectors: int = 1) -> float:
        return self._base.cost(n_vectors)

    def select(self, indices: Indices) -> Matrix:
        factors = None if self.factors is None else self.factors[indices]
        return Scaled(self._base.select(indices), factors)

    def remember(self, key: str, build: Callable[[], T]) -> T:
        if key not in self._kept:
            self._kept[key] = build()
        return cast(T, self._kept[key])


class Selected(Matrix):
    """Some of the columns."""

    def __init__(self, base: Matrix, indices: Indices) -> None:
        self._base, self._indices = base, indices
        self.shape, self.dtype = (base.shape[0], len(indices)), base.dtype
        self.n_entries, self.is_local = base.n_entries, base.is_local
        self.norms = frozen(base.norms[indices])

    def times(self, coef: Array) -> Array:
        spread = np.zeros((self._base.shape[1], *coef.shape[1:]), coef.dtype)
        spread[self._indices] = coef
        return self._base.times(spread)

    def correlate(self, vectors: Array) -> Array:
        return np.asarray(self._base.correlate(vectors)[self._indices])

    def columns(self, indices: Indices) -> Array:
        return self._base.columns(self._indices[indices])

    def neighbours(self, indices: Indices, weights: Array | None = None) -> Any:
        return self._base.neighbours(self._indices[indices], weights)[:, self._indices]

    def select(self, indices: Indices) -> Matrix:
        return self._base.select(self._indices[indices])

    def cost(self, n_vectors: int = 1) -> float:
        return self._base.cost(n_vectors)

    def energies(self, weights: Array | None = None) -> Array:
        return np.asarray(self._base.energies(weights)[self._indices])

    def gram(self, indices: Indices | None = None) -> Array:
        return self._base.gram(self._indices if indices is None else self._indices[indices])


class Transformed(Matrix):
    """T·X, with T applied to the vectors that go in and out."""

    def __init__(self, base: Matrix, rows: RowTransform) -> None:
        self._base, self._rows = base, rows
        self.shape, self.dtype = (rows.n_rows, base.shape[1]), rows.dtype_for(base.dtype)
        self.n_entries = base.n_entries + rows.n_entries
        self.is_local = base.is_local and rows.keeps_neighbours

    def times(self, coef: Array) -> Array:
        return self._rows(self._base.times(coef))

    def correlate(self, vectors: Array) -> Array:
        product = self._base.correlate(self._rows.adjoint(vectors))
        return product if self.dtype.kind == "c" else np.ascontiguousarray(product.real)

    def columns(self, indices: Indices) -> Array:
        return self._rows.apply(self._base.columns(indices))

    def energies(self, weights: Array | None = None) -> Array:
        known = self._rows.energies_of(self._base) if weights is None else None
        return super().energies(weights) if known is None else known

    def gram(self, indices: Indices | None = None) -> Array:
        chosen = np.arange(self.shape[1]) if indices is None else indices
        known = self._rows.gram_of(self._base, chosen) if self.is_large else None
        return super().gram(indices) if known is None else known

    def neighbours(self, indices: Indices, weights: Array | None = None) -> Any:
        return self._rows.neighbours_of(self._base, indices)  # Weights come first, so are None.

    def select(self, indices: Indices) -> Matrix:
        chosen = self._base.select(indices)
        if isinstance(chosen, Selected):
            return super().select(indices)
        view = Transformed(chosen, copy(self._rows))
        view.norms = frozen(self.norms[indices])
        return view

    def cost(self, n_vectors: int = 1) -> float:
        own = self._rows.n_entries * (READ + MULTIPLY * n_vectors)
        return self._base.cost(n_vectors) * self.dtype.itemsize / self._base.dtype.itemsize + own
