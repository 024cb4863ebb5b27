"""Locate the sources of a standardised problem. SciPy is loaded only when that is done."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.model.prior import CHANCE
from sparsekit.core.problem import StandardProblem
from sparsekit.core.sources.grid import atoms_on_grid, live_bands
from sparsekit.core.sources.manifold import Fixed, Manifold
from sparsekit.core.sources.noise import AUTOREGRESSIVE, WHITE

if TYPE_CHECKING:
    from sparsekit.core.sources.fit import SourceFit
    from sparsekit.core.sources.scene import Scene

_NOTABLE = 1.25  # A misfit of this many times the sampling error gets a note.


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


def locate(
    problem: StandardProblem,
    manifold: Manifold | None,
    starts: list[Indices],
    false_alarm: float = CHANCE,
    deadline: float = math.inf,
) -> Sources:
    """Find the sources, given the columns or groups at which a solver suspects some.

    With no manifold they stay on the columns.
    """
    from sparsekit.core.sources.search import best_fit

    scene = _scene(problem, manifold or Fixed(atoms_on_grid(problem)), false_alarm, deadline)
    learns_noise = problem.declared_noise in (None, "autocorrelated")
    return _sources(problem, best_fit(scene, problem.k, starts, learns_noise), learns_noise)


def refine(problem: StandardProblem, manifold: Manifold, points: Indices) -> Sources:
    """Move sources from these grid points, and with k unknown thin them out. No more are sought."""
    from sparsekit.core.sources.search import best_among

    fit = best_among(_scene(problem, manifold, CHANCE, math.inf), problem.k, points)
    return _sources(problem, fit, problem.declared_noise == "autocorrelated")


def _scene(
    problem: StandardProblem, manifold: Manifold, false_alarm: float, deadline: float
) -> "Scene":
    from sparsekit.core.sources.scene import Scene

    data = problem.snapshots.reshape(problem.n_bands, -1, problem.snapshots.shape[1])
    return Scene(
        manifold,
        data[live_bands(problem)],
        problem.n_snapshots,
        noise_std=problem.noise_std or 0.0,
        sign=problem.sign,
        false_alarm=false_alarm,
        deadline=deadline,
    )


def _sources(problem: StandardProblem, fit: "SourceFit", learns_noise: bool) -> Sources:
    """Return the sources of a fit, or those in autocorrelated noise if they are better."""
    from sparsekit.core.sources.correlated import Correlated
    from sparsekit.core.sources.uncorrelated import Uncorrelated
    from sparsekit.core.sources.whitening import in_autocorrelated_noise

    scene, manifold, best = fit.scene, fit.scene.manifold, fit
    is_declared = problem.declared_noise == "autocorrelated"
    if learns_noise and (filtered := in_autocorrelated_noise(fit, problem.k, is_declared)):
        best = filtered.converged()
        fit = Correlated(scene, best.locations)  # Powers and noise are those before the filter.
    errors = best.standard_errors() * math.sqrt(best.misfit.ratio)
    locations = manifold.wrapped(fit.locations, slack=np.minimum(3 * errors, 0.5))
    points, live = manifold.nearest(locations), live_bands(problem)
    order = points.argsort()
    powers, noise = np.zeros((problem.n_bands, fit.k)), np.zeros(problem.n_bands)
    powers[live], noise[live] = fit.powers * scene.levels[:, None], fit.noise * scene.levels
    return Sources(
        points=points[order],
        locations=locations[order] * manifold.steps,
        errors=errors[order] * manifold.steps,
        powers=powers[:, order],
        noise=noise,
        noise_std=math.sqrt(noise[live].mean()),
        model=f"{best.description}, {best.noise_shape.description}",
        is_textbook=isinstance(best, Uncorrelated) and best.noise_shape is WHITE,
        notes=list(_doubts(problem, best)),
        is_autocorrelated=best.noise_shape is AUTOREGRESSIVE,
    )


def _doubts(problem: StandardProblem, fit: "SourceFit") -> Iterator[str]:
    """Yield what the user should know of the model that was chosen."""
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
    if problem.declared_noise is None and fit.noise_shape is not WHITE:
        yield f"The noise is not white, so the fit allowed for {fit.noise_shape.description}."
