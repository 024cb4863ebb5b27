"""The Gaussian likelihood of the sample covariance R, and its derivatives in the parameters.

With A = XᴴΣ⁻¹X and B = XᴴΣ⁻¹RΣ⁻¹X, the cost log|Σ| + tr(Σ⁻¹R) has slope diag(A − B), Fisher
information |A|² and Hessian 2·Re(A∘B̄) − |A|².
"""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance import dense
from sparsekit_builtin.solvers.joint.covariance.dense import gram, real_product, row_products
from sparsekit_builtin.solvers.joint.covariance.model import Model
from sparsekit_builtin.solvers.joint.covariance.point import TINY, Point

# If whitening leaves an atom less than this share of a random one's energy, digits have cancelled.
_CANCELLED = 0.03


class Likelihood(Point):
    """log|Σ| + tr(Σ⁻¹R), summed over the bands."""

    _OF_COVARIANCE = ("cost", "whiteners", "_white_data")

    def __init__(self, model: Model, params: tk.Array) -> None:
        super().__init__(model, params)
        self.cost = 0.0
        self.whiteners: list[tk.Array] = []
        """For each band C⁻¹, where Σ = C·Cᴴ."""
        self._white_data: list[tk.Array] = []
        for band, noise in zip(model.bands, self.noise.tolist(), strict=True):
            root = dense.root_of_covariance(self._scaled_atoms(band), noise)
            whitener = tk.triangular_inverse(root)
            data = tk.blas("trmm", root.dtype.char)(1.0, whitener, band.factor, lower=1)
            self.cost += float(2 * np.log(np.abs(root.diagonal())).sum()) + tk.energy(data.T)
            self.cost += band.spare_rows * math.log(noise) + band.spare_energy / noise
            self.whiteners.append(whitener)
            self._white_data.append(data)

    def at(self, params: tk.Array, model: Model | None = None) -> Self:
        return type(self)(model or self.model, params)

    @cached_property
    def dispersion(self) -> float:
        """By what factor the data miss Σ more than sampling error explains."""
        model, data = self.model, np.array(self._white_data).mT
        n_snapshots = model.n_samples // (2 if data.dtype.kind == "c" else 1)
        return tk.misfit(data, n_snapshots, len(self.active), self.noise <= model.least_noise).ratio

    @cached_property
    def white(self) -> list[tuple[tk.Array, tk.Array]]:
        """For each band W and V, with one row per atom, such that Ā = W·Wᴴ and B̄ = V·Vᴴ."""
        bands = zip(self.model.atoms, self.whiteners, self._white_data, strict=True)
        return [_whitened(*band) for band in bands]

    def _white_rows(self, rows: tk.Indices) -> list[tuple[tk.Array, tk.Array]]:
        if self.model.is_large:
            bands = zip(self.model.atoms, self.whiteners, self._white_data, strict=True)
            return [_whitened(atoms.take(rows, axis=0), *rest) for atoms, *rest in bands]
        return [(W.take(rows, axis=0), V.take(rows, axis=0)) for W, V in self.white]

    @cached_property
    def diagonals(self) -> tk.Array:
        """diag(A) and diag(B), the energy expected along each atom and that seen: (2, bands, ·)."""
        model = self.model
        if not model.is_large:
            sides = zip(*self.white, strict=True)
            return np.array([[row_products(each, each) for each in side] for side in sides])
        if model.allows_single:
            per_band = map(
                _quick_energies, model.atoms, model.atom_energies, self.whiteners, self._white_data
            )
        else:
            per_band = map(_energies, model.atoms, self.whiteners, self._white_data)
        return np.stack(list(per_band), axis=1)

    @cached_property
    def _spare(self) -> tk.Array:
        """What the rows left out add to diag(A), diag(B) and diag(A)² of each noise variance."""
        return np.array(
            [
                (band.spare_rows / noise, band.spare_energy / noise**2, band.spare_rows / noise**2)
                for band, noise in zip(self.model.bands, self.noise.tolist(), strict=True)
            ]
        ).T

    @cached_property
    def moments(self) -> tk.Array:
        """diag(A), diag(B) and diag(A)², summed for each parameter."""
        per_atom = np.concatenate([self.diagonals, self.diagonals[:1] ** 2])
        return self.model.per_parameter(per_atom, self._spare)

    @cached_property
    def slopes(self) -> tuple[tk.Array, tk.Array]:
        expected, seen, squares = self.moments
        return expected - seen, np.sqrt(squares + TINY)

    def curvatures(self, sources: tk.Indices, exact: bool) -> Iterator[tk.Array]:
        white = self._white_rows(self.model.rows_and_noise(sources))
        overlaps = [gram(W) for W, _ in white]
        fisher = self._assembled([real_product(A, A) for A in overlaps], sources, self._spare[2])
        if exact:
            products = [real_product(A, gram(V)) for A, (_, V) in zip(overlaps, white, strict=True)]
            average = self._assembled(products, sources, self._spare[1] / self.noise)
            hessian = 2 * average - fisher
            if not tk.lapack("potrf", "d")(hessian.T, clean=0)[1]:
                yield hessian
            yield average
        yield fisher


def _whitened(atoms: tk.Array, whitener: tk.Array, data: tk.Array) -> tuple[tk.Array, tk.Array]:
    """Return W and V for these atoms, in their precision."""
    trmm = tk.blas("trmm", atoms.dtype.char)
    W = trmm(1.0, whitener, atoms.T, lower=1)
    is_square = data.shape[0] == data.shape[1]
    return W.T, trmm(1.0, data, W, lower=1, trans_a=2).T if is_square else W.T @ data.conj()


def _energies(atoms: tk.Array, whitener: tk.Array, data: tk.Array) -> tk.Array:
    """Return diag(A) and diag(B) for these atoms, without holding W for all at once."""
    pairs = (_whitened(block, whitener, data) for block in dense.row_blocks(atoms))
    return np.hstack([(row_products(W, W), row_products(V, V)) for W, V in pairs])


def _quick_energies(
    atoms: tk.Array, sizes: tk.Array, whitener: tk.Array, data: tk.Array
) -> tk.Array:
    """Return `_energies` to about 1e-6: in single precision, but for atoms that lose digits."""
    single = np.complex64 if atoms.dtype.kind == "c" else np.float32
    narrow = whitener.astype(single), data.astype(single)
    blocks = [_energies(block.astype(single), *narrow) for block in dense.row_blocks(atoms)]
    energies = np.hstack(blocks, dtype=float)
    cancelled = energies[0] < _CANCELLED * sizes * tk.energy(whitener.T) / len(whitener)
    if cancelled.any():
        energies[:, cancelled] = _energies(atoms[cancelled], whitener, data)
    return energies
