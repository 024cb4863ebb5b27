"""A matrix that is known only by its two products: a SciPy or PyLops operator."""

from functools import cached_property
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices, energy, wide_type
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.base import MOST_FETCHED, READ, Matrix

_FAST_TRANSFORM = 20  # What a product is taken to read, for each row and column.
_ADJOINT_ERROR = 1e-3  # Single precision stays far below this, and a wrong adjoint far above.
_FIRST_PROBES, _MOST_PROBES = 4, 128
_EQUAL_ENOUGH = 0.2  # The spread of squared norms, over their mean, that is not worth measuring.


class Operator(Matrix):
    """Anything with `shape`, `matvec` and `rmatvec`. Every product is checked to be finite.

    Exact column norms would take min(n, d) products, so they are estimated from random probes.
    """

    dense_limit = MOST_FETCHED

    def __init__(self, operator: Any) -> None:
        self.source, self.shape = operator, (int(operator.shape[0]), int(operator.shape[1]))
        self.n_entries = _FAST_TRANSFORM * sum(self.shape)
        self.dtype = wide_type(np.dtype(operator.dtype))

    @cached_property
    def sample(self) -> tuple[Array, Array]:
        """A random vector and its product."""
        coef = _random(np.random.default_rng(0), self.shape[1], self.dtype)
        return coef, self._product("matvec", coef)

    def check(self) -> None:
        """Settle whether it is complex, and compare ⟨u, Xv⟩ with ⟨Xᴴu, v⟩ for random u and v."""
        if self.dtype.kind != "c" and self.sample[1].dtype.kind == "c":
            self.dtype = np.dtype(complex)
            del self.sample
        (v, image), u = self.sample, _random(np.random.default_rng(1), self.shape[0], self.dtype)
        back = self._product("rmatvec", u)
        forward, backward = (u.conj() @ image).item(), (back.conj() @ v).item()
        if abs(forward - backward) > _ADJOINT_ERROR * np.sqrt(max(energy(image), energy(back))):
            raise InvalidProblem(
                f"X.rmatvec is not the adjoint of X.matvec: for random u and v, ⟨u, Xv⟩ is "
                f"{forward:.6g} but ⟨Xᴴu, v⟩ is {backward:.6g}. It must multiply by the conjugate "
                "transpose, which is not the inverse unless the transform is orthonormal."
            )

    @property
    def rounding(self) -> float:
        """The share of a product's largest entry below which one counts as zero."""
        return 16 * float(np.finfo(np.result_type(self.source.dtype, np.float32)).eps)

    def taps(self, column: int) -> tuple[Indices, Array]:
        """Return the rows at which a column is not zero, and the column."""
        entries = self.columns(np.array([column]))[:, 0]
        return np.flatnonzero(np.abs(entries) > self.rounding * np.abs(entries).max()), entries

    def is_explained_by(self, image: Array) -> bool:
        """Say whether another matrix's product with the vector of `sample` is the same."""
        return energy(image - self.sample[1]) <= (100 * self.rounding) ** 2 * energy(image)

    def times(self, coef: Array) -> Array:
        return self._products("matvec", coef)

    def correlate(self, vectors: Array) -> Array:
        return self._products("rmatvec", vectors)

    def _products(self, method: str, vectors: Array) -> Array:
        if vectors.ndim == 2:  # One at a time: many a matvec would broadcast a column wrongly.
            shape = self.shape[method == "rmatvec"], vectors.shape[1]
            products = np.empty(shape, np.result_type(vectors, self.dtype))
            for place, each in enumerate(vectors.T):
                products[:, place] = self._products(method, each)
            return products
        if self.dtype.kind == "c":
            return self._product(method, vectors).astype(complex, copy=False)
        if vectors.dtype.kind == "c":
            return self._products(method, vectors.real) + 1j * self._products(method, vectors.imag)
        return np.ascontiguousarray(self._product(method, vectors).real)

    def _product(self, method: str, vector: Array) -> Array:
        try:  # Copies go in and out, since an operator may work in place or reuse a buffer.
            product = np.ravel(getattr(self.source, method)(vector.astype(self.dtype)))
        except NotImplementedError:
            raise InvalidProblem(f"X has no {method}. An operator needs both products.") from None
        except ValueError as error:
            raise InvalidProblem(
                f"X.{method} failed on {len(vector):,} numbers: {error}"
            ) from error
        if len(product) != (length := self.shape[method == "rmatvec"]):
            raise InvalidProblem(f"X.{method} returned {len(product):,} numbers, not {length:,}.")
        if not (finite := np.isfinite(product)).all():
            raise InvalidProblem(
                f"X.{method} returned {product[finite.argmin()]} at position {finite.argmin()}: "
                "NaN and inf are not allowed, and every product must be finite."
            )
        return product.astype(wide_type(product.dtype))

    def columns(self, indices: Indices) -> Array:
        n, d = self.shape
        block = np.empty((n, len(indices)), self.dtype)
        if len(indices) > n:
            for row in range(n):
                block[row] = self.correlate(np.eye(1, n, row)[0])[indices].conj()
        else:
            for place, column in enumerate(indices):
                block[:, place] = self.times(np.eye(1, d, column)[0])
        return block

    def energies(self, weights: Array | None = None) -> Array:
        """For random z, |Xᴴz|² has these as its mean. Columns that look alike share one value."""
        rng, roots = np.random.default_rng(2), 1.0 if weights is None else np.sqrt(weights)

        def mean_of(count: int) -> Array:
            probes = (roots * _random(rng, self.shape[0], self.dtype) for _ in range(count))
            return np.asarray(sum(np.abs(self.correlate(each)) ** 2 for each in probes) / count)

        first, second = mean_of(_FIRST_PROBES // 2), mean_of(_FIRST_PROBES // 2)
        mean = (first + second) / 2
        # Independent probes share only the true differences. Logs also show a few faint columns.
        if (live := (first > 0) & (second > 0)).sum() > 1:
            shared = np.cov(np.log(first[live]), np.log(second[live]))[0, 1]
            is_level = mean.max() < 4 * np.log(len(mean)) * mean[live].mean()
            if is_level and shared < _EQUAL_ENOUGH**2 + 3 / np.sqrt(live.sum()):
                return np.asarray((mean > 0) * mean[mean > 0].mean())
        share = _FIRST_PROBES / _MOST_PROBES
        return np.asarray(share * mean + (1 - share) * mean_of(_MOST_PROBES - _FIRST_PROBES))

    def cost(self, n_vectors: int = 1) -> float:
        return max(n_vectors, 1) * self.n_entries * READ * self.dtype.itemsize / 8


def _random(rng: np.random.Generator, length: int, dtype: np.dtype[Any]) -> Array:
    """Return independent entries of mean square 1."""
    if dtype.kind == "c":
        return rng.uniform(-(1.5**0.5), 1.5**0.5, 2 * length).view(complex)
    return rng.uniform(-(3**0.5), 3**0.5, length)
