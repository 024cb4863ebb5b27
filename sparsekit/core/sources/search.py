"""Find the sources: search under each model that the data allow, and keep the best by one score.

The score is −2 log-likelihood, plus for each source the prior's cost and what its parameters would
gain by chance.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.special import chdtri

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.sources.correlated import Correlated
from sparsekit.core.sources.fit import SourceFit
from sparsekit.core.sources.noise import AUTOREGRESSIVE, UNEVEN, WHITE
from sparsekit.core.sources.scene import Scene
from sparsekit.core.sources.uncorrelated import Uncorrelated

F = TypeVar("F", bound=SourceFit)

_TOUR = "++---+"  # Sources are added (+) and dropped (−), which passes the first size twice.
_PROGRESS = 0.1  # A smaller fall in the score may come from an unfinished fit.
_MOST_HIDDEN = 32  # So many equal sources are looked for, if no one of them would stand out.
_BY_CHANCE = 1e-3  # The level of the test that further parameters must pass.
_MILD = 2.0  # A misfit up to this many times the sampling error is put down to inexact atoms.
_MOST_ROWS = 128  # For uncorrelated sources, whose n×n matrices gain little beyond this.


class Rank(NamedTuple):
    """Lower is better, field by field."""

    is_ruled_out: bool
    distance_from_k: int
    score: float


@dataclass(frozen=True)
class Judge:
    """Ranks fits: by their distance from a declared k, and then by their score."""

    k: int | None
    dispersion: float = 1.0
    """By what factor the data miss the best model. Chance gains that much more."""
    unexplained: float = 0.0
    """A misfit that is put down to inexact atoms. A source must gain more than this."""

    def __call__(self, fit: SourceFit) -> Rank:
        score = fit.score(self.dispersion) + fit.k * self.unexplained
        return Rank(score == np.inf, 0 if self.k is None else abs(fit.k - self.k), score)

    def improved(self, best: F, tour: str = _TOUR) -> F:
        """Walk the tour from the best fit so far, until it meets none that is better."""
        fit, moves = best, iter(tour)
        while (move := next(moves, None)) and not fit.scene.is_late:
            fit = fit.larger if move == "+" else fit.smaller
            rank = self(fit)
            if rank._replace(score=rank.score + _PROGRESS) < self(best):
                best, moves = fit, iter(tour)
        return best

    def pruned(self, fit: F) -> F:
        """Return the best fit met by dropping sources one by one."""
        return min(fit.down_to(self.k or 0), key=self)


def best_fit(scene: Scene, k: int | None, starts: list[Indices], learns_noise: bool) -> SourceFit:
    """Return the best fit under any of the models."""
    judge = Judge(k)
    fits = list(_fits(scene, judge, [scene.manifold.grid[each] for each in starts], learns_noise))
    if fits[1:] and _is_needless(fits[0], fits[1]):
        fits[0] = fits[1]
    # No real array matches its atoms. Correlated sources have the freedom to hide a mild misfit,
    # by adding false ones, so it is measured without them.
    misfit, excess = min(fits[1:], key=judge).misfit if fits[1:] else (1, 0)
    unexplained = min(excess, 5 * scene.charges(1)[-1]) if 1 < misfit <= _MILD else 0.0
    # Spare sources also hide part of a large one, so it is measured again once they are gone.
    for _ in range(4):
        dispersion = min(fits, key=judge).misfit.ratio
        if abs(dispersion / judge.dispersion - 1) < 0.1 and unexplained == judge.unexplained:
            break
        judge = Judge(k, dispersion, unexplained)
        fits = [judge.improved(judge.pruned(fit)) for fit in fits]
    best = min(fits, key=judge).converged()
    is_plain = scene.manifold.on_grid.shape[2] == 1  # A dipole's own columns are correlated.
    best.has_echoes = len(fits) > 1 and is_plain and isinstance(best, Correlated) and best.k > 1
    return best


def _is_needless(flexible: SourceFit, plain: SourceFit) -> bool:
    """Say whether a fit has more parameters, and gains no more than chance would give them.

    A few correlated sources that nearly fill the rows can imitate many uncorrelated ones.
    """
    extra = flexible.n_params - plain.n_params
    return extra > 0 and plain.deviance - flexible.deviance < chdtri(extra, _BY_CHANCE)


def best_among(scene: Scene, k: int | None, start: Indices) -> SourceFit:
    """Return the best fit of some of the sources in `start`, with no search for others."""
    bands, _, width, n = scene.manifold.on_grid.shape
    locations, fit = scene.manifold.grid[start], None
    if len(start) * width >= n and scene.n_snapshots > 1:
        powers = np.full((bands, len(start)), 1 / len(start))
        fit = Uncorrelated.start(scene, locations, powers, np.full(bands, 0.1 / n), WHITE)
    best = Judge(k).pruned(fit or Correlated(scene, locations[: (n - 1) // width]).refined())
    return best.converged()


def _fits(
    scene: Scene, judge: Judge, starts: list[Array], learns_noise: bool
) -> Iterator[SourceFit]:
    """Yield the best fit that is found under each model. The first start may be dense."""
    bands, _, width, n = scene.manifold.on_grid.shape
    greedy = judge.improved(Correlated(scene, scene.manifold.grid[:0]))
    others = [*_further(greedy)] if judge.k is None else []
    for start in starts:
        if 0 < len(start) * width < n:
            others.append(judge.pruned(Correlated(scene, start).refined()))
    yield (free := judge.improved(min([greedy, *others], key=judge).refined()))
    if scene.n_snapshots == 1 or scene.sign or n > _MOST_ROWS:
        return

    guesses = [(free.locations, np.minimum(free.powers, 1))]
    guesses += [(each, np.ones((bands, len(each))) / len(each)) for each in starts[:1] if len(each)]
    found = [judge.pruned(Uncorrelated.start(scene, *each, free.noise, WHITE)) for each in guesses]
    yield (white := judge.improved(min(found, key=judge)))
    for shape in (UNEVEN, AUTOREGRESSIVE) if learns_noise else ():
        fit = Uncorrelated.start(scene, white.locations, white.powers, white.noise, shape)
        fit = judge.improved(fit, "--")
        yield judge.improved(fit) if judge(fit) < judge(white) else fit


def _further(fit: Correlated) -> Iterator[Correlated]:
    """Yield ever larger rough fits, since many equal sources pass for noise until most are in."""
    scene = fit.scene
    bands, _, n = scene.factor.shape
    if scene.n_samples * bands * n > _MOST_HIDDEN * scene.charges(1)[0]:
        return
    while fit.k < _MOST_HIDDEN and not scene.is_late and (larger := fit.with_best_point()):
        yield (fit := larger.refined(max_steps=1))
