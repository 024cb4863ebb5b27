"""Locate the sources of a standardised problem. SciPy is loaded only when that is done."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.model.prior import CHANCE
from sparsekit.core.problem import Problem, StandardProblem
from sparsekit.core.sources.interpolation import Interpolated
from sparsekit.core.sources.manifold import Fixed, Manifold

if TYPE_CHECKING:
    from sparsekit.core.sources.fit import SourceFit

_NOTABLE = 1.25  # A misfit, as a multiple of sampling error.
_SMOOTH = 0.02  # A grid is interpolated if that misses less than this share of an atom's energy.


@dataclass(frozen=True)
class Sources:
    """Sources off the grid, in the order of their grid points."""

    points: Indices
    """For each a different column, or group, that lies near it."""
    locations: Array
    """Shape (k, dims), in the units of the grid."""
    errors: Array
    """Their standard errors."""
    powers: Array
    """Shape (bands, k): the energy that each brings to a snapshot."""
    noise: Array
    """The noise variance of each band."""
    noise_std: float
    model: str
    """What was assumed of the sources and the noise, in words."""
    is_textbook: bool
    """Whether that was uncorrelated sources in white noise."""
    notes: list[str]
    is_autocorrelated: bool

    def only(self, points: Indices) -> Self:
        """Return the sources at these points."""
        kept = np.isin(self.points, points)
        rows = {name: getattr(self, name)[kept] for name in ("points", "locations", "errors")}
        return replace(self, powers=self.powers[:, kept], **rows)


def manifold_of(problem: Problem) -> Manifold | None:
    """Return the atoms as a function of location, if they are given or the grid is fine enough."""
    if problem.coordinates is None or not _heard(problem).any():
        return None
    firsts = (
        slice(None) if problem.groups is None else np.unique(problem.groups, return_index=True)[1]
    )
    points = problem.coordinates[firsts]
    if (atoms := problem.atoms) is not None:
        heard, width = _heard(problem), atoms.width
        return Manifold(
            points, _on_grid(problem, problem.X), lambda at: _by_source(atoms(at), heard, width)
        )
    if len(np.unique(points, axis=0)) < 2:
        return None
    manifold = Interpolated(points, _on_grid(problem, problem.X))
    return manifold if manifold.error < _SMOOTH else None


def _on_grid(problem: Problem, X: Array) -> Array:
    """Return the columns as a manifold holds them. Smaller groups are filled up with zeros."""
    width = 1
    if problem.atoms and problem.n_features == problem.atoms.width * problem.n_candidates:
        width = problem.atoms.width
    elif (groups := problem.groups) is not None:
        sizes, order = np.bincount(groups), groups.argsort(kind="stable")
        width = problem.atoms.width if problem.atoms else int(sizes.max())
        padded = np.zeros((len(X), len(sizes), width), X.dtype)
        padded[:, np.arange(width) < sizes[:, None]] = X[:, order]
        X = padded.reshape(len(X), -1)
    return _by_source(X, _heard(problem), width)


def _by_source(columns: Array, heard: Array, width: int) -> Array:
    banded = columns.reshape(len(heard), -1, columns.shape[1])
    banded = banded if heard.all() else banded[heard]
    return np.ascontiguousarray(banded.mT).reshape(len(banded), -1, width, banded.shape[1])


def locate(
    problem: StandardProblem,
    manifold: Manifold | None,
    starts: list[Indices],
    false_alarm: float = CHANCE,
    deadline: float = math.inf,
    *,
    search: bool = True,
) -> Sources:
    """Find the sources, given the columns or groups at which a solver suspects some.

    With no manifold they stay on the columns. Without `search`, the first start is only refined,
    and with k unknown thinned out.
    """
    from sparsekit.core.sources.correlated import Correlated
    from sparsekit.core.sources.noise import WHITE, Autoregressive
    from sparsekit.core.sources.scene import Scene
    from sparsekit.core.sources.search import best_fit, polished
    from sparsekit.core.sources.whitening import in_autocorrelated_noise

    manifold = manifold or Fixed(_on_grid(problem, problem.X))
    data = problem.snapshots.reshape(problem.n_bands, -1, problem.snapshots.shape[1])
    scene = Scene(
        manifold,
        data[heard := _heard(problem)],
        problem.n_snapshots,
        noise_std=problem.noise_std or 0.0,
        sign=problem.sign,
        false_alarm=false_alarm,
        deadline=deadline,
    )
    is_declared = problem.declared_noise == "autocorrelated"
    learns_noise = is_declared or (search and problem.declared_noise is None)
    if search:
        fit, dispersion = best_fit(scene, problem.k, starts, learns_noise)
    else:
        fit, dispersion = polished(scene, problem.k, starts[0])
    best = fit
    if learns_noise and (other := in_autocorrelated_noise(fit, problem.k, is_declared)):
        best = other.refined(tolerance=1e-4)
        fit, dispersion = Correlated(scene, best.locations), best.misfit.ratio
    errors = best.standard_errors() * math.sqrt(dispersion)
    locations = manifold.wrapped(fit.locations, slack=np.minimum(3 * errors, 0.5))
    points = manifold.nearest(locations)
    order = points.argsort()
    powers, noise = np.zeros((problem.n_bands, fit.k)), np.zeros(problem.n_bands)
    powers[heard], noise[heard] = fit.powers * scene.levels[:, None], fit.noise * scene.levels
    return Sources(
        points[order],
        locations[order] * manifold.steps,
        errors[order] * manifold.steps,
        powers[:, order],
        noise,
        math.sqrt(noise[heard].mean()),
        best.description,
        getattr(fit, "shape", None) is WHITE,
        list(_doubts(problem, best)),
        Autoregressive.description in best.description,
    )


def _doubts(problem: StandardProblem, fit: "SourceFit") -> Iterator[str]:
    """Yield what the user should know of the model that was chosen."""
    noise = fit.description.split(", ")[1]
    doubtful = "the count and on " * (problem.k is None) + "where the sources lie"
    if (ratio := fit.misfit.ratio) > _NOTABLE:
        yield (
            f"The data miss the model by {ratio:.2g} times their sampling error, as echoes or "
            f"inexact atoms would cause. That casts doubt on {doubtful}."
        )
    elif fit.has_echoes:
        yield (
            "The sources are correlated. Some may be echoes, or may only make up for inexact "
            f"atoms, which casts doubt on {doubtful}."
        )
    if problem.declared_noise is None and not noise.startswith("white"):
        yield f"The noise is not white, so the fit allowed for {noise}."


def _heard(problem: Problem) -> Array:
    """Say which bands have both atoms and data."""
    return np.array([X.any() and Y.any() for X, Y in problem.bands])
