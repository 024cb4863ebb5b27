"""How sure the data are about each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np

from sparsekit.analysis.posterior.alphabet import AlphabetSampler
from sparsekit.analysis.posterior.columns import ColumnSampler
from sparsekit.analysis.posterior.credible_sets import COVERAGE, credible_sets
from sparsekit.analysis.posterior.gibbs import empty_odds
from sparsekit.analysis.posterior.pool import Pool
from sparsekit.analysis.posterior.slab import SlabSampler
from sparsekit.analysis.posterior.tempering import HEATS, Ladder, Sample, Sampler
from sparsekit.core.arrays import Array, Indices
from sparsekit.core.errors import InvalidOption
from sparsekit.core.model.criterion import count_chosen, largest_k
from sparsekit.core.problem import Problem
from sparsekit.core.solving.repeats import without_repeats
from sparsekit.core.solving.result import column_name
from sparsekit.core.solving.selection import columns_of
from sparsekit.core.solving.solve import find, has_nothing_to_fit, make_rng, result_of
from sparsekit.core.solving.status import Status
from sparsekit.core.text import listed, printable
from sparsekit.facade import accepting

_WORK = 4e8  # Choices weighed at effort 1, in a few seconds; up to four times that if unsettled.
_FEWEST_SWEEPS, _MOST_SWEEPS = 160, 20_000
_SETTLED, _UNSETTLED = 0.03, 0.3  # The largest change in a probability between two stages.


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The posterior over supports, in summary."""

    probabilities: Array
    """Shape (d,): the probability that each column is in the support; 1 for a kept one."""
    credible_sets: Sequence[Indices]
    """Disjoint, sorted index arrays that each hold a true column with 95% probability."""
    notes: Sequence[str]
    feature_names: Sequence[str] | None = None

    def __repr__(self) -> str:
        lines = [f"Uncertainty(expected number of columns: {self.probabilities.sum():.1f})"]
        for members in self.credible_sets:
            names = [column_name(self.feature_names, j) for j in members.tolist()]
            lines.append(f"  {COVERAGE:.0%} set: {listed(names)}")
        return printable("\n".join(lines + [f"  note: {note}" for note in self.notes]))


def uncertainty(problem: Problem, *, seed: Any = 0, effort: float = 1.0) -> Uncertainty:
    """Return each column's posterior probability, and credible sets of interchangeable columns.

    Args:
        problem: The data, and what is known about the answer.
        seed: Fixes every random choice.
        effort: Multiplies the most work that sampling may take.
    """
    if not isinstance(effort, Real) or not 0 < float(effort) < np.inf:
        raise InvalidOption(f"effort is {effort!r}; it must be a positive number.")
    solver = accepting("auto", problem)
    distinct = without_repeats(problem)[0]
    found = find(solver, distinct, seed, perf_counter())
    best = result_of(solver, problem, found, refit=True)
    misfit = [f"Model does not fit. {best.status.message}"] if best.status is Status.MISFIT else []
    pool = Pool(distinct if found.regression is None else found.regression.for_search(), best)
    work, probabilities = pool.problem, np.zeros(problem.n_features)
    probabilities[problem.keep] = probabilities[pool.held] = 1
    sets = [np.array([j]) for j in pool.held]
    if has_nothing_to_fit(work) or (problem.k is not None and not len(pool.support)):
        return Uncertainty(probabilities, sets, misfit, problem.names)

    n_slots = count_chosen(work, pool.support)
    odds = np.full(n_slots, -np.inf)
    if work.k is None:
        most = work.n_candidates if work.is_joint else largest_k(work)
        n_slots = max(n_slots, min(most, n_slots * 3 // 2 + 8))
        odds = empty_odds(n_slots, pool.n_candidates)
    sampler: Sampler
    if work.is_joint or work.groups is not None:
        sampler = SlabSampler(work, odds)
    else:
        sampler = (ColumnSampler if work.alphabet is None else AlphabetSampler)(work, odds)
    start = sampler.choices(pool.support, pool.values)
    sample, change = _sample(sampler, work, start, n_slots, effort, make_rng(seed))

    credible = credible_sets(sample.supports, sample.inclusion, pool.correlations)
    inclusion = sample.inclusion if work.groups is None else sample.inclusion[work.groups]
    probabilities[pool.columns] = np.minimum(inclusion, 1)
    sets += [pool.columns[columns_of(work, members)] for members in credible]
    notes = misfit + _notes(round(sample.inclusion.sum()), len(credible), change)
    return Uncertainty(probabilities, sets, notes, problem.names)


def _sample(
    sampler: Sampler,
    problem: Problem,
    start: Array,
    n_slots: int,
    effort: float,
    rng: np.random.Generator,
) -> tuple[Sample, float]:
    """Sample in stages of doubling length. Also return how far the last two stages differ."""
    ladder = Ladder(sampler, start, n_slots, problem.n_candidates, rng)
    sweep_cost = len(HEATS) * n_slots * sampler.n_choices * sampler.cost_per_candidate
    n_sweeps = int(effort * np.clip(_WORK / sweep_cost, _FEWEST_SWEEPS, _MOST_SWEEPS)) // 16 + 1

    for _ in range(4):  # This also lets the replicas forget where they started.
        supports = ladder.run(n_sweeps // 4 + 1).supports
        sampler.learn(supports[:: len(supports) // 10 + 1])
    later = ladder.run(n_sweeps)
    for doubling in (2, 4, 8, 16, 32):
        earlier, later = later, ladder.run(doubling * n_sweeps)
        change = float(np.abs(later.inclusion - earlier.inclusion).max())
        # Agreement proves little while heat melts the support: a rival may not have been met yet.
        held = np.isin(start % problem.n_candidates, ladder.hottest).sum()
        is_clear = change < _SETTLED and held >= 0.8 * len(start)
        if is_clear or (doubling >= 8 and change < _UNSETTLED / 2):
            break
    supports = np.concatenate([earlier.supports, later.supports])
    return Sample(supports, (earlier.inclusion + 2 * later.inclusion) / 3), change


def _notes(expected: int, n_sets: int, change: float) -> list[str]:
    notes = []
    if expected > n_sets:
        notes.append(
            f"The data point to about {expected} columns, but place only {n_sets} of them "
            f"within a {COVERAGE:.0%} set."
        )
    if change > _UNSETTLED:
        notes.append(
            f"Very different supports compete, and probabilities still moved by {change:.1f} "
            "late in sampling. A larger effort sharpens them."
        )
    return notes
