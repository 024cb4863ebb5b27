"""A measure of fit at one value of the model's parameters: what a descent needs to know."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.model import Band, Model

TINY = 1e-300


class Point(ABC):
    """A cost at one value of the parameters. Derivatives are computed when first asked for."""

    cost: float
    _OF_COVARIANCE: ClassVar[tuple[str, ...]]
    """The attributes that depend on Σ alone, and not on which idle sources the model has."""

    def __init__(self, model: Model, params: tk.Array) -> None:
        self.model, self.params = model, params
        self.powers, self.noise = params[: model.n_sources], params[model.n_sources :]
        self.active: tk.Indices = self.powers.nonzero()[0]

    @abstractmethod
    def at(self, params: tk.Array, model: Model | None = None) -> Self:
        """Return the same kind of cost at other parameters."""

    def narrowed(self, sources: tk.Indices) -> Self:
        """Return the point of `model.only(sources)` that keeps their powers and the noise."""
        params, model = np.concatenate([self.powers[sources], self.noise]), self.model.only(sources)
        same = np.count_nonzero(params[: len(sources)]) == len(self.active)
        return self._restated(model, params) if same else self.at(params, model)

    def widened(self, model: Model, sources: tk.Indices) -> Self:
        """Return this point of `model.only(sources)` as one of `model`."""
        params = np.concatenate([np.zeros(model.n_sources), self.noise])
        params[sources] = self.powers
        return self._restated(model, params)

    def in_units(self, units: tk.Array) -> Self:
        """Return the same Σ, with each source's power measured in its own unit."""
        return self._restated(self.model.scaled(units), np.append(self.powers / units, self.noise))

    def _restated(self, model: Model, params: tk.Array) -> Self:
        """Return a point that has the same Σ as this one, without factoring it again."""
        point = object.__new__(type(self))
        Point.__init__(point, model, params)
        point.__dict__.update({name: self.__dict__[name] for name in self._OF_COVARIANCE})
        return point

    @cached_property
    def violations(self) -> tk.Array:
        """How far each parameter is from the KKT conditions, in units of its curvature."""
        gradient, scale = self.slopes
        misses = np.where(self.params > self.model.lower, np.abs(gradient), -gradient) / scale
        if not self.model.free_noise:
            misses[self.model.n_sources :] = 0
        return misses

    def likeliest(self, count: int) -> tk.Indices:
        """Return `count` sources in order: the active ones, and those nearest to entering."""
        misses = np.where(self.powers > 0, np.inf, self.violations[: self.model.n_sources])
        return np.sort(np.argsort(-misses, kind="stable")[:count])

    @property
    @abstractmethod
    def slopes(self) -> tuple[tk.Array, tk.Array]:
        """The gradient, and for each parameter about the root of its Fisher information."""

    @abstractmethod
    def curvatures(self, sources: tk.Indices, exact: bool) -> Iterator[tk.Array]:
        """Yield positive semi-definite curvatures on `sources` and any free noise, best first."""

    def _scaled_atoms(self, band: Band) -> tk.Array:
        """Return X·Γ^½ on the active columns."""
        roots = self.model.per_row(np.sqrt(self.powers[self.active]), self.active)
        atoms = band.atoms.take(self.model.rows(self.active), axis=0).T
        atoms *= roots
        return atoms

    def _assembled(self, per_band: list[tk.Array], sources: tk.Indices, spare: Any) -> tk.Array:
        """Sum one matrix over `rows_and_noise` per band into one over the parameters."""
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
