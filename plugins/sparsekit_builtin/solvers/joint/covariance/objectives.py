"""The two measures of fit, with their derivatives in the model's parameters.

Write R for the sample covariance, A = XᴴΣ⁻¹X and B = XᴴΣ⁻¹RΣ⁻¹X. The likelihood cost
log|Σ| + tr(Σ⁻¹R) has slope diag(A − B), Fisher information |A|² and Hessian 2·Re(A∘B̄) − |A|².
Plain matching, ½‖R − Σ‖², has the same slope and information with I in place of Σ⁻¹.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import blas, lapack

import sparsekit as sk
from sparsekit_builtin.solvers.joint.covariance.model import Band, Model, triangular_factor

_WELL_CONDITIONED = 1e-6  # With less noise than this share of the energy, Σ is never formed.


class Point(ABC):
    """A cost at one value of the parameters. Derivatives are computed when first asked for."""

    cost: float
    _OF_COVARIANCE: ClassVar[tuple[str, ...]]
    """The attributes that depend on Σ alone, and not on which idle sources the model has."""

    def __init__(self, model: Model, params: sk.Array) -> None:
        self.model, self.params = model, params
        self.powers, self.noise = params[: model.n_sources], params[model.n_sources :]
        self.active: sk.Indices = self.powers.nonzero()[0]

    @abstractmethod
    def at(self, params: sk.Array, model: Model | None = None) -> Self:
        """Return the same kind of cost at other parameters."""

    def narrowed(self, sources: sk.Indices) -> Self:
        """Return the point of `model.only(sources)` that keeps their powers and the noise."""
        params, model = np.concatenate([self.powers[sources], self.noise]), self.model.only(sources)
        same = np.count_nonzero(params[: len(sources)]) == len(self.active)
        return self._restated(model, params) if same else self.at(params, model)

    def widened(self, model: Model, sources: sk.Indices) -> Self:
        """Return this point of `model.only(sources)` as one of `model`."""
        params = np.concatenate([np.zeros(model.n_sources), self.noise])
        params[sources] = self.powers
        return self._restated(model, params)

    def _restated(self, model: Model, params: sk.Array) -> Self:
        """Return a point that has the same Σ as this one, without factoring it again."""
        point = object.__new__(type(self))
        Point.__init__(point, model, params)
        point.__dict__.update({name: self.__dict__[name] for name in self._OF_COVARIANCE})
        return point

    @cached_property
    def violations(self) -> sk.Array:
        """How far each parameter is from the KKT conditions, in units of its curvature."""
        gradient, scale = self.slopes
        misses = np.where(self.params > self.model.lower, np.abs(gradient), -gradient) / scale
        if not self.model.free_noise:
            misses[self.model.n_sources :] = 0
        return misses

    def likeliest(self, count: int) -> sk.Indices:
        """Return `count` sources in order: the active ones, and those nearest to entering."""
        misses = np.where(self.powers > 0, np.inf, self.violations[: self.model.n_sources])
        return np.sort(np.argsort(-misses, kind="stable")[:count])

    @property
    @abstractmethod
    def slopes(self) -> tuple[sk.Array, sk.Array]:
        """The gradient, and for each parameter about the root of its Fisher information."""

    @abstractmethod
    def curvatures(self, sources: sk.Indices, exact: bool) -> Iterator[sk.Array]:
        """Yield positive semi-definite curvatures on `sources` and any free noise, best first."""

    def _scaled_atoms(self, band: Band) -> sk.Array:
        """Return X·Γ^½ on the active columns."""
        roots = self.model.per_row(np.sqrt(self.powers[self.active]), self.active)
        return band.atoms.take(self.model.rows(self.active), axis=0).T * roots

    def _working_rows(self, sources: sk.Indices) -> sk.Indices:
        model = self.model
        return model.rows_and_noise(sources) if model.free_noise else model.rows(sources)

    def _assembled(self, per_band: list[sk.Array], sources: sk.Indices, spare: Any) -> sk.Array:
        """Sum one matrix over `_working_rows` per band into one over the parameters."""
        model, m = self.model, len(sources)
        if model.is_grouped or model.free_noise:
            edges = np.concatenate([[0], model.sizes[sources].cumsum()])[: m + model.free_noise]
            per_band = [
                np.add.reduceat(np.add.reduceat(each, edges, axis=1), edges) for each in per_band
            ]
        if not model.free_noise:
            return sum(per_band[1:], per_band[0])
        total = np.zeros((m + len(per_band),) * 2)
        for index, each in enumerate(per_band):
            total[:m, :m] += each[:m, :m]
            total[:m, m + index] = total[m + index, :m] = each[m, :m]
            total[m + index, m + index] = each[m, m] + spare[index]
        return total


class Likelihood(Point):
    """log|Σ| + tr(Σ⁻¹R), summed over the bands."""

    _OF_COVARIANCE = ("cost", "whiteners", "_white_data")

    def __init__(self, model: Model, params: sk.Array) -> None:
        super().__init__(model, params)
        self.cost = 0.0
        self.whiteners: list[sk.Array] = []
        """For each band C⁻¹, where Σ = C·Cᴴ."""
        self._white_data: list[sk.Array] = []
        for band, noise in zip(model.bands, self.noise.tolist(), strict=True):
            routines = _routines(band.atoms.dtype.char)
            root = _root_of_covariance(self._scaled_atoms(band), noise)
            whitener = routines["trtri"](root, lower=1)[0]
            data = routines["trmm"](1.0, whitener, band.factor, lower=1)
            self.cost += float(2 * np.log(np.abs(root.diagonal())).sum()) + sk.energy(data.T)
            self.cost += band.spare_rows * math.log(noise) + band.spare_energy / noise
            self.whiteners.append(whitener)
            self._white_data.append(data)

    def at(self, params: sk.Array, model: Model | None = None) -> Self:
        return type(self)(model or self.model, params)

    def narrowed(self, sources: sk.Indices) -> Self:
        point = super().narrowed(sources)
        if point.whiteners is self.whiteners and "white" in self.__dict__:
            rows = self.model.rows_and_noise(sources)
            point.white = [(W.take(rows, axis=0), V.take(rows, axis=0)) for W, V in self.white]
        return point

    @cached_property
    def white(self) -> list[tuple[sk.Array, sk.Array]]:
        """For each band W and V, with one row per atom, such that Ā = W·Wᴴ and B̄ = V·Vᴴ."""
        pairs = []
        for band, whitener, data in zip(
            self.model.bands, self.whiteners, self._white_data, strict=True
        ):
            single = self.model.allows_single and _suits_single(band, whitener)
            atoms = band.single_atoms if single else band.atoms
            whitener, data = (each.astype(atoms.dtype, copy=False) for each in (whitener, data))
            trmm = _routines(atoms.dtype.char)["trmm"]
            W = trmm(1.0, whitener, atoms.T, lower=1)
            square = data.shape[0] == data.shape[1]
            V = trmm(1.0, data, W, lower=1, trans_a=2).T if square else W.T @ data.conj()
            pairs.append((W.T, V))
        return pairs

    @cached_property
    def diagonals(self) -> sk.Array:
        """diag(A) and diag(B), the energy expected along each atom and that seen: (2, bands, ·)."""
        sides = zip(*self.white, strict=True)
        return np.array([[_row_energies(each) for each in side] for side in sides], float)

    @cached_property
    def _spare(self) -> sk.Array:
        """What the rows left out add to diag(A), diag(B) and diag(A)² of each noise variance."""
        return np.array(
            [
                (band.spare_rows / noise, band.spare_energy / noise**2, band.spare_rows / noise**2)
                for band, noise in zip(self.model.bands, self.noise.tolist(), strict=True)
            ]
        ).T

    @cached_property
    def moments(self) -> sk.Array:
        """diag(A), diag(B) and diag(A)², summed for each parameter."""
        per_atom = np.concatenate([self.diagonals, self.diagonals[:1] ** 2])
        return self.model.per_parameter(per_atom, self._spare)

    @cached_property
    def slopes(self) -> tuple[sk.Array, sk.Array]:
        expected, seen, squares = self.moments
        return expected - seen, np.sqrt(squares + _TINY)

    def curvatures(self, sources: sk.Indices, exact: bool) -> Iterator[sk.Array]:
        rows = self._working_rows(sources)
        overlaps = [gram(W.take(rows, axis=0)) for W, _ in self.white]
        fisher = self._assembled([real_product(A, A) for A in overlaps], sources, self._spare[2])
        if exact:
            pairs = zip(overlaps, self.white, strict=True)
            products = [real_product(A, gram(V.take(rows, axis=0))) for A, (_, V) in pairs]
            average = self._assembled(products, sources, self._spare[1] / self.noise)
            hessian = 2 * average - fisher
            if not lapack.dpotrf(hessian.T, clean=0)[1]:
                yield hessian
            yield average
        yield fisher


class Matching(Point):
    """½‖R − Σ‖² + penalty·Σ_j γ_j, summed over the bands."""

    _OF_COVARIANCE = ("cost", "penalty", "_misses", "_spare_misses")

    def __init__(self, model: Model, params: sk.Array, penalty: float) -> None:
        super().__init__(model, params)
        self.penalty = penalty
        self.cost = penalty * float(self.powers.sum())
        self._misses, self._spare_misses = [], np.zeros(len(self.noise))
        for index, (band, noise) in enumerate(zip(model.bands, self.noise, strict=True)):
            miss = gram(self._scaled_atoms(band)) - gram(band.factor) + noise * np.eye(band.n_rows)
            self._misses.append(miss)
            self._spare_misses[index] = spare_miss = band.spare_rows * noise - band.spare_energy
            self.cost += (sk.energy(miss) + spare_miss**2 / max(band.spare_rows, 1)) / 2

    def at(self, params: sk.Array, model: Model | None = None) -> Self:
        return type(self)(model or self.model, params, self.penalty)

    @cached_property
    def slopes(self) -> tuple[sk.Array, sk.Array]:
        bands = self.model.bands
        along = [
            np.vecdot(band.atoms, band.atoms @ miss.T).real
            for band, miss in zip(bands, self._misses, strict=True)
        ]
        gradient = self.model.per_parameter(np.array(along), self._spare_misses)
        gradient[: self.model.n_sources] += self.penalty
        squares = np.array([_row_energies(band.atoms) ** 2 for band in bands])
        squares = self.model.per_parameter(squares, bands[0].spare_rows)
        return gradient, np.sqrt(squares + _TINY)

    def curvatures(self, sources: sk.Indices, exact: bool) -> Iterator[sk.Array]:
        rows, bands = self._working_rows(sources), self.model.bands
        overlaps = (gram(band.atoms.take(rows, axis=0)) for band in bands)
        squares = [real_product(A, A) for A in overlaps]
        yield self._assembled(squares, sources, [band.spare_rows for band in bands])


_TINY = 1e-300


def gram(rows: sk.Array) -> sk.Array:
    """Return rows·rowsᴴ, in double precision so that it stays positive semi-definite."""
    rows = rows.astype(np.result_type(rows, float), copy=False)
    return rows @ rows.conj().T


def real_product(A: sk.Array, B: sk.Array) -> sk.Array:
    """Return Re(A∘B̄)."""
    return A.real * B.real + A.imag * B.imag if A.dtype.kind == "c" else A * B


def _row_energies(rows: sk.Array) -> sk.Array:
    parts = rows.view(rows.real.dtype)
    energies: sk.Array = np.vecdot(parts, parts)
    return energies


def _suits_single(band: Band, whitener: sk.Array) -> bool:
    """Say whether single precision saves time, and still gives slopes to about 1e-6."""
    if band.atoms.size * band.n_rows < 1e6:
        return False
    return band.energy * sk.energy(whitener.T) < 10 * band.n_rows**2  # mean(λ)·mean(1/λ) < 10


def _root_of_covariance(scaled: sk.Array, noise: float) -> sk.Array:
    """Return a lower triangular C with C·Cᴴ = scaled·scaledᴴ + noise·I."""
    n, routines = len(scaled), _routines(scaled.dtype.char)
    if not scaled.size or noise < _WELL_CONDITIONED * sk.energy(scaled.T):
        return triangular_factor(np.concatenate([scaled, np.sqrt(noise) * np.eye(n)], axis=1))
    covariance = routines["herk"](1.0, scaled, lower=1)
    covariance.T.flat[:: n + 1] += noise
    root: sk.Array = routines["potrf"](covariance, lower=1, overwrite_a=1)[0]
    return root


@cache
def _routines(type_code: str) -> dict[str, Any]:
    rank_update = "herk" if type_code in "FD" else "syrk"
    routines = blas.get_blas_funcs((rank_update, "trmm"), dtype=type_code)
    routines += lapack.get_lapack_funcs(("potrf", "trtri"), dtype=type_code)
    return dict(zip(("herk", "trmm", "potrf", "trtri"), routines, strict=True))
