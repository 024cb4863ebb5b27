"""The stages of `cov-ml`.

They run in order, and each is skipped once its question is settled: the noise level, the powers or
the support. When the time is up, each that remains takes only the step that it needs for an answer.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint import nonnegative
from sparsekit_builtin.solvers.joint.covariance import choice, descent, multiplicative, shortcut
from sparsekit_builtin.solvers.joint.covariance.estimate import Choice, estimate
from sparsekit_builtin.solvers.joint.covariance.fitting import noisiest, starting_point, with_noise
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.model import Model
from sparsekit_builtin.solvers.joint.covariance.pruning import Tests
from sparsekit_builtin.solvers.joint.shared import per_column

if TYPE_CHECKING:
    from sparsekit_builtin.solvers.joint.cov_ml import CovML


_MOST_FREE = 48  # Sources whose correlations are fitted.


@dataclass
class State:
    """What the stages have found so far."""

    problem: sk.StandardProblem
    options: "CovML"
    deadline: float
    chosen: Choice | None = None
    descent: "descent.Descent[Likelihood] | None" = None
    """The latest maximisation of the likelihood."""
    located: tk.Sources | None = None
    notes: Sequence[str] = ()
    is_off_grid: bool = False
    is_settled: bool = False
    """Whether the support is beyond doubt."""

    @cached_property
    def model(self) -> Model:
        """All sources, with the noise free unless it is declared."""
        return Model.of(self.problem, self.options.tolerance >= 1e-5, self.deadline)

    @cached_property
    def point(self) -> Likelihood:
        """The powers of all sources, at first roughly."""
        return starting_point(self.model)

    def choose(self, problem: sk.Problem) -> Choice:
        """Return the support that the powers point to."""
        return choice.choose(problem, self.point, self.options.swaps, self.options.false_alarm)

    @cached_property
    def greedy_fits(self) -> list[tk.Fit]:
        """The answers of greedy pursuit."""
        return choice.greedy_fits(self.problem)

    @cached_property
    def rivals(self) -> list[tk.Indices]:
        """The sources that `somp` and `music` choose."""
        problem, groups = self.problem, self.problem.groups
        supports = [fit.support for fit in self.greedy_fits]
        supports = supports if groups is None else [np.unique(groups[each]) for each in supports]
        supports += [choice.subspace_support(problem)] if problem.is_joint else []
        return list({each.tobytes(): each for each in supports}.values())

    def settle_on(self, fit: tk.Fit) -> None:
        """Take a least-squares fit that leaves no doubt."""
        limits = self.options.tolerance, self.options.max_iter
        self.chosen, self.descent = shortcut.powers_on(self.problem, fit, *limits)
        self.is_settled = True

    def adopt(self, located: tk.Sources) -> None:
        """Take the columns nearest to these sources."""
        params = self.model.noise_alone()
        params[located.points] = 1 / max(len(located.points), 1)
        self.chosen = choice.on_sources(Likelihood(self.model, params), located.points)
        self.located = located

    @property
    def wants_all_powers(self) -> bool:
        """Whether the support is still open, or the user is owed a power for every source."""
        if self.is_off_grid:
            return self.chosen is not None
        return not (self.is_settled and self.options.early_stop)

    @property
    def is_open(self) -> bool:
        """Whether a better support may be looked for."""
        return self.options.swaps and not self.is_settled and perf_counter() < self.deadline

    @property
    def has_room(self) -> bool:
        """Whether the support leaves rows to spare, as least squares needs."""
        assert self.chosen
        fits = self.model.sizes[self.chosen.sources].sum() < self.model.n_measurements
        return bool(fits)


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
    if (
        problem.is_joint
    ):  # Greedy selection finds all but the sources that only the covariance shows.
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
        margin = Tests(state.point, state.options.false_alarm, problem.n_candidates).hurdles[0]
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
    chosen, found, located = state.chosen, state.descent, state.located
    stats: dict[str, Any] = {
        "k_rule": f"likelihood-ratio tests, false-alarm rate {options.false_alarm:g}"
    }
    fields: dict[str, Any] = {"stats": stats, "status": sk.Status.CONVERGED, "notes": state.notes}
    if located:
        stats["sources"] = located.model
        fields["sources"] = located if state.is_off_grid else None
    if found:
        stats |= {"iterations": len(found.costs) - 1, "costs": found.costs}
        fields["status"] = found.status
    if perf_counter() > state.deadline:
        fields["status"] = sk.Status.TIME_LIMIT
    if not (chosen and found):
        assert located
        in_support = np.bincount(located.points, minlength=problem.n_candidates)
        return sk.Estimate(support=per_column(problem, in_support).nonzero()[0], **fields)
    powers = found.point.powers if len(found.point.powers) == len(chosen.powers) else chosen.powers
    return estimate(problem, powers, found.point.noise, chosen, **fields)
