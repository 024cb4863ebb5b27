"""The stages of `cov-ml`.

They run in order, and each is skipped once its question is settled: the noise level, the powers or
the support. When the time is up, each that remains takes only the step that it needs for an answer.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint import nonnegative
from sparsekit_builtin.solvers.joint.covariance import choice, descent, multiplicative, shortcut
from sparsekit_builtin.solvers.joint.covariance.fitting import noisiest, with_noise
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.pruning import Significance
from sparsekit_builtin.solvers.joint.covariance.state import State

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.joint.cov_ml import CovML


_MOST_FREE = 48  # The correlations of more sources would take too long to fit.
_MOST_PADDING = 2**22  # Entries, beyond a few copies of X.


def pursuit(state: State) -> None:
    """Take the greedy support, if the data leave no doubt about it."""
    if fit := shortcut.decisive_fit(state.problem, state.options.false_alarm, state.deadline):
        state.settle_on(fit)


def longer_pursuit(state: State) -> None:
    """Pursue more columns than are needed, drop the weakest, and see if that leaves no doubt."""
    fit = state.greedy_fits[-1]
    if shortcut.is_beyond_doubt(state.problem, fit, state.options.false_alarm):
        state.settle_on(fit)


def off_grid(state: State) -> None:
    """On a fine grid, let the sources move between its points, and take the nearest ones."""
    problem, options = state.problem, state.options
    if (manifold := tk.manifold_of(problem)) is None:
        return
    starts = []
    if problem.is_joint:  # The covariance shows sources that greedy selection would miss.
        peaks = choice.strongest(problem, state.point.powers)[: problem.k and problem.k + 2]
        starts = [peaks, choice.subspace_support(problem)]
    limits = options.false_alarm, state.deadline
    located = state.located = tk.locate(problem, manifold, starts, *limits)
    state.notes = located.notes
    state.is_settled = state.is_off_grid = True
    # Given the atoms, or one vector, the powers of the grid's points have nothing to add.
    if problem.atoms is None and (problem.is_joint or not options.early_stop):
        state.adopt(located)


def noise_level(state: State) -> None:
    """Fix the noise at the level that a first choice of the support leaves.

    In the fit of all sources it is too low, since weak ones can mimic it.
    """
    problem, counts = state.problem, {state.problem.k}
    if problem.k is None or problem.coordinates is not None:
        margin = Significance(state.point, state.options.false_alarm, problem.n_candidates).hurdles[
            0
        ]
        state.point = noisiest(state.point, margin)
        counts.add(None)  # One broad peak can hide several mimics, which only the tests show.
    noise = np.max([state.choose(problem.replace(k=k)).noise for k in counts], axis=0)
    state.point = with_noise(state.point, noise)


def all_powers(state: State) -> None:
    """Maximise the likelihood over the powers of all sources."""
    options = state.options
    if state.chosen:
        _, powers, noise = state.chosen
        state.point = Likelihood(state.model.with_noise(noise), np.append(powers, noise))
    minimize = descent.minimize if options.update == "exact" else multiplicative.minimize
    state.descent = minimize(state.point, options.tolerance, options.max_iter)
    state.point = state.descent.point


def support(state: State) -> None:
    """Choose the support from the powers."""
    state.chosen = state.choose(state.problem)


def rivals(state: State) -> None:
    """See whether `somp` or `music` has a likelier support."""
    assert state.chosen
    point = state.point.at(state.point.params, state.model)
    state.chosen = choice.unbeaten(
        state.problem, point, state.chosen, state.rivals, state.options.false_alarm
    )


def other_models(state: State) -> None:
    """If the fit misses the data, allow for correlated sources and for noise that is not white."""
    assert state.chosen
    problem, (sources, powers, noise) = state.problem, state.chosen
    if Likelihood(state.model, np.append(powers, noise)).dispersion == 1:
        return
    # These models give every source many parameters, which a dense support cannot pay for.
    size = min(len(each) for each in (sources, state.rivals[0]))
    if size > min(max(problem.n_snapshots, problem.n_measurements / 4), _MOST_FREE):
        return
    # They also give every source the columns of the widest group.
    widths = state.model.sizes
    if (widths.max() * len(widths) - 4 * widths.sum()) * problem.n_measurements > _MOST_PADDING:
        return
    starts = [each for each in (sources, *state.rivals) if len(each) <= 2 * _MOST_FREE]
    found = tk.locate(problem, None, starts, state.options.false_alarm, state.deadline)
    peaks = choice.strongest(problem, np.bincount(found.points, minlength=len(powers)))
    if len(peaks) == len(found.points) and not (found.is_textbook and problem.k):
        state.adopt(found)
    state.notes = found.notes


def signs(state: State) -> None:
    """Improve the fit under non-negative amplitudes."""
    assert state.chosen
    problem, sources = state.problem, state.chosen.sources
    if problem.groups is None and problem.coordinates is None and problem.n_bands == 1:
        better = nonnegative.improved(problem, sources, problem.k or len(sources), state.deadline)
        state.chosen = choice.on_sources(state.point, better)


class Stage(NamedTuple):
    """A step of the search, and when it is needed."""

    run: Callable[[State], None]
    when: Callable[[State], bool]


STAGES = (
    Stage(pursuit, when=lambda s: s.options.swaps),
    Stage(longer_pursuit, when=lambda s: s.is_open and shortcut.applies(s.problem)),
    Stage(off_grid, when=lambda s: s.options.swaps),
    Stage(noise_level, when=lambda s: not s.is_settled and s.problem.noise_std is None),
    Stage(all_powers, when=lambda s: s.wants_all_powers),
    Stage(support, when=lambda s: not s.is_settled),
    Stage(rivals, when=lambda s: s.is_open and s.has_room),
    Stage(other_models, when=lambda s: s.is_open),
    Stage(
        signs,
        when=lambda s: s.problem.amplitudes == "nonnegative" and s.is_open and s.has_room,
    ),
)


def run_stages(problem: sk.StandardProblem, options: "CovML") -> sk.Estimate:
    """Return the answer of `cov-ml`."""
    state = State(problem, options, options.deadline(problem))
    for stage in STAGES:
        if stage.when(state):
            stage.run(state)
    return state.estimate()
