"""The plain distance between Σ and the sample covariance R, and its derivatives.

½‖R − Σ‖² has slope diag(Xᴴ(Σ − R)X) and curvature |XᴴX|².
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Self

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance import dense
from sparsekit_builtin.solvers.joint.covariance.dense import gram, real_product
from sparsekit_builtin.solvers.joint.covariance.model import Model
from sparsekit_builtin.solvers.joint.covariance.point import TINY, Point


class Matching(Point):
    """½‖R − Σ‖² + penalty·Σ_j γ_j, summed over the bands."""

    _OF_COVARIANCE = ("cost", "penalty", "_halves", "_spare_misses")

    def __init__(self, model: Model, params: tk.Array, penalty: float) -> None:
        super().__init__(model, params)
        self.penalty = penalty
        self.cost = penalty * float(self.powers.sum())
        self._halves: list[tk.Array] = []
        """For each band the lower triangle T such that T + Tᴴ = Σ − R."""
        self._spare_misses = np.zeros(len(self.noise))
        for index, (band, noise) in enumerate(zip(model.bands, self.noise, strict=True)):
            herk = tk.blas("herk", band.atoms.dtype.char)
            miss = herk(-1.0, band.factor, lower=1)
            if len(self.active):
                miss = herk(1.0, self._scaled_atoms(band), beta=1.0, c=miss, lower=1, overwrite_c=1)
            diagonal = miss.diagonal() + noise
            np.fill_diagonal(miss, diagonal / 2)
            self._halves.append(miss)
            self._spare_misses[index] = spare_miss = band.spare_rows * noise - band.spare_energy
            self.cost += tk.energy(miss.T) + tk.energy(diagonal) / 4
            self.cost += spare_miss**2 / max(band.spare_rows, 1) / 2

    def at(self, params: tk.Array, model: Model | None = None) -> Self:
        return type(self)(model or self.model, params, self.penalty)

    @cached_property
    def slopes(self) -> tuple[tk.Array, tk.Array]:
        model = self.model
        along = map(self._along, model.atoms, self._halves)
        gradient = model.per_parameter(np.array(list(along)), self._spare_misses)
        gradient[: model.n_sources] += self.penalty
        squares = model.per_parameter(model.atom_energies**2, model.bands[0].spare_rows)
        return gradient, np.sqrt(squares + TINY)

    def _along(self, atoms: tk.Array, half: tk.Array) -> tk.Array:
        """Return xᴴ(Σ − R)x for each atom."""
        model, trmm = self.model, tk.blas("trmm", half.dtype.char)
        blocks = dense.row_blocks(atoms[: model.n_columns])
        forms = np.concatenate(
            [dense.row_products(each, trmm(2.0, half, each.T, lower=1).T) for each in blocks]
        )
        return np.append(forms, 2 * half.diagonal().real) if model.free_noise else forms

    def curvatures(self, sources: tk.Indices, exact: bool) -> Iterator[tk.Array]:
        rows, bands = self.model.rows_and_noise(sources), self.model.bands
        overlaps = (gram(band.atoms.take(rows, axis=0)) for band in bands)
        squares = [real_product(A, A) for A in overlaps]
        yield self._assembled(squares, sources, [band.spare_rows for band in bands])
