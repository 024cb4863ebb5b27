"""What every model of the sources shares: its score, and the moves of a search."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.sources.misfit import Misfit, misfit
from sparsekit.core.sources.scene import Scene

_LONGEST_TURN = 0.5  # No step turns an atom by more than about this angle, in radians.


class SourceFit(ABC):
    """Sources at given locations under one model of their amplitudes and of the noise.

    Attributes:
        deviance: −2 log-likelihood, up to a constant that all models share.
        charge: What its parameters would gain by chance.
        n_params: How many real parameters it has.
        noise: The mean noise variance of each band.
        powers: Shape (bands, k): the energy that each source brings to a snapshot.
        has_echoes: Whether it beat uncorrelated sources by the correlations between its own.
        least_noise: The least noise variance that its arithmetic allows.
        parent: The fit that this one adds a source to, if it was grown.
    """

    description: ClassVar[str]
    deviance: float
    charge: float
    n_params: int
    noise: Array
    powers: Array
    parent: "Self | None" = None
    least_noise = 0.0
    has_echoes = False

    def __init__(self, scene: Scene, locations: Array) -> None:
        self.scene, self.locations, self.k = scene, locations, len(locations)
        self.atoms, self.slopes = scene.manifold.atoms_and_slopes(locations)
        self.noise_shape = scene.noise_shape

    @property
    @abstractmethod
    def information(self) -> Array:
        """The Fisher information of the flattened locations, with all else unknown too."""

    @property
    @abstractmethod
    def whitened(self) -> Array:
        """`scene.factor` in units of the fitted covariance."""

    @cached_property
    def misfit(self) -> Misfit:
        """How far the data are from the model."""
        scene = self.scene
        is_bound = self.noise <= 1.01 * np.maximum(scene.least_noise, self.least_noise)
        return misfit(self.whitened, scene.n_snapshots, self.n_params, is_bound)

    @abstractmethod
    def stepped(self, damping: float) -> Self:
        """Return the fit after one damped step of Fisher scoring."""

    @abstractmethod
    def with_best_point(self) -> Self | None:
        """Return the fit with the grid point that promises most, if there is room for it."""

    @abstractmethod
    def weakest(self) -> int:
        """Return the source that would be missed least."""

    @abstractmethod
    def without(self, source: int) -> Self:
        """Return the fit on the other sources."""

    def score(self, dispersion: float = 1.0) -> float:
        """Return the criterion that ranks all fits. Lower is better."""
        scene = self.scene
        # A further source could gain this much by mending the error of the atoms.
        signal = np.maximum(1 / self.noise - self.atoms.shape[-1], 0)
        mending = scene.n_samples * scene.manifold.error * float(signal.sum())
        return (self.deviance + self.k * mending) / dispersion + self.charge

    def refined(self, tolerance: float = 0.05, max_steps: int = 40) -> Self:
        """Step until the score changes by less than `tolerance` (Levenberg and Marquardt)."""
        fit, damping = self, 1e-9
        for _ in range(max_steps):
            if self.scene.is_late:
                break
            trial = fit.stepped(damping)
            gain = fit.deviance + fit.charge - trial.deviance - trial.charge
            if gain > 0:
                fit, damping = trial, max(damping / 10, 1e-9)
            else:
                damping = max(10 * damping, 0.03)
            if abs(gain) < tolerance or damping > 1e3:
                break
        return fit

    def converged(self) -> Self:
        """Return it refined far beyond what comparing fits needs, to be reported."""
        return self.refined(tolerance=1e-4)

    @cached_property
    def larger(self) -> Self:
        """The refined fit with one more source, or this one if there is no room."""
        if (fit := self.with_best_point()) is None:
            return self
        fit = fit.refined()
        fit.parent = self
        return fit

    @cached_property
    def smaller(self) -> Self:
        """The refined fit without the weakest source, or this one if it has none."""
        if not self.k:
            return self
        source = self.weakest()
        if self.parent is not None and source == self.k - 1:
            return self.parent
        return self.without(source).refined()

    def down_to(self, k: int) -> Iterator[Self]:
        """Yield this fit, and ever smaller ones until k sources are left."""
        yield (fit := self)
        while fit.k > k and not self.scene.is_late:
            yield (fit := fit.smaller)

    def standard_errors(self) -> Array:
        """Return the Cramér-Rao bound at the fitted values, for each coordinate of each source."""
        if not self.k:
            return self.locations
        inverse = np.linalg.inv(self._damped(self.information, 1e-12))
        return np.asarray(np.sqrt(np.abs(inverse.diagonal())).reshape(self.locations.shape))

    def _damped(self, curvature: Array, damping: float) -> Array:
        """Add to each source's diagonal, alike on all axes, since one of them may do nothing."""
        sizes = np.abs(curvature.diagonal()).reshape(self.locations.shape).sum(axis=1)
        sizes = np.repeat(sizes + 1e-12, self.locations.shape[1])
        return np.asarray(curvature + np.diag(damping * sizes))

    def _shifts(self, curvature: Array, gradient: Array, damping: float) -> Array:
        """Return the Newton step of the locations, shortened where the atoms would turn far."""
        shifts = np.linalg.solve(self._damped(curvature, damping), -gradient)
        shifts = shifts.reshape(self.locations.shape)
        changes = np.einsum("bkawn,ka->bkwn", self.slopes, shifts)
        turns = np.sqrt(np.sum(np.abs(changes) ** 2, axis=(2, 3)).max(axis=0))
        return np.asarray(shifts / np.maximum(turns / _LONGEST_TURN, 1)[:, None])


def rows(atoms: Array) -> Array:
    """Flatten atoms or slopes to (bands, rows, n)."""
    return atoms.reshape(len(atoms), int(np.prod(atoms.shape[1:-1])), atoms.shape[-1])
