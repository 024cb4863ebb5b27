"""How sure the data are about each column."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np

from sparsekit.analysis.posterior.alphabet import AlphabetSampler
from sparsekit.analysis.posterior.columns import ColumnSampler
from sparsekit.analysis.posterior.credible_sets import COVERAGE, credible_sets
from sparsekit.analysis.posterior.gibbs import EMPTY, empty_odds
from sparsekit.analysis.posterior.intervals import (
    Conditional,
    linear_conditionals,
    mixed_intervals,
    thinned,
)
from sparsekit.analysis.posterior.outcome import OutcomeSampler
from sparsekit.analysis.posterior.pool import Pool, correlations
from sparsekit.analysis.posterior.slab import SlabSampler
from sparsekit.analysis.posterior.tempering import HEATS, UNSETTLED, Ladder, Sample, Sampler
from sparsekit.core.arrays import Array, Indices
from sparsekit.core.errors import InvalidOption
from sparsekit.core.model.criterion import candidates_of, count_chosen, largest_k
from sparsekit.core.outcomes.standard import StandardOutcome, may_learn_intercept
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.solving.repeats import without_repeats
from sparsekit.core.solving.reporting import result_of
from sparsekit.core.solving.seeds import make_rng
from sparsekit.core.solving.selection import columns_of
from sparsekit.core.solving.solve import find, has_nothing_to_fit, solve_with
from sparsekit.core.solving.solver import Solver
from sparsekit.core.solving.status import Status
from sparsekit.core.text import column_name, listed, printable
from sparsekit.facade import accepting

_FEW_HEATS = HEATS[:3:2]  # Under a family every replica costs a fit for each new support.


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The posterior over supports, in summary."""

    probabilities: Array
    """Shape (d,): the probability that each column is in the support; 1 for a kept one."""
    credible_sets: Sequence[Indices]
    """Disjoint, sorted index arrays that each hold a true column with 95% probability."""
    notes: Sequence[str]
    feature_names: Sequence[str] | None = None
    intervals: Array | None = None
    """Shape (d, 2): a 95% interval for each coefficient, averaged over supports, so it reaches 0
    unless the column is nearly certain. Complex bounds hold for the real and the imaginary part.
    None for snapshots and bands, where a column has many coefficients."""

    def __repr__(self) -> str:
        lines = [f"Uncertainty(expected number of columns: {self.probabilities.sum():.1f})"]
        for members in self.credible_sets:
            names = [column_name(self.feature_names, j) for j in members.tolist()]
            lines.append(f"  {COVERAGE:.0%} set: {listed(names)}")
        return printable("\n".join(lines + [f"  note: {note}" for note in self.notes]))


def uncertainty(problem: Problem, *, seed: Any = 0, effort: float = 1.0) -> Uncertainty:
    """Return each column's probability and interval, and credible sets of interchangeable columns.

    Args:
        problem: The data, and what is known about the answer.
        seed: Fixes every random choice.
        effort: Multiplies the most work that sampling may take.
    """
    if not isinstance(effort, Real) or not 0 < float(effort) < np.inf:
        raise InvalidOption(f"effort is {effort!r}; it must be a positive number.")
    solver = accepting("auto", problem)
    assumed = solver.assume(problem)
    analyse = _of_linear if assumed.is_linear else _of_outcome
    found = analyse(solver, assumed, seed, effort)
    if found.intervals is not None and problem.amplitudes == "nonnegative":
        chosen = np.setdiff1d(np.arange(problem.n_features), problem.keep)
        found.intervals[chosen] = found.intervals[chosen].real.clip(0)
    return found


def _of_linear(solver: Solver, problem: Problem, seed: Any, effort: float) -> Uncertainty:
    distinct = without_repeats(problem)[0]
    found = find(solver, distinct, seed, perf_counter())
    best = result_of(solver, problem, found, refit=True)
    misfit = [f"Model does not fit. {best.status.message}"] if best.status is Status.MISFIT else []
    misfit = [*problem.remarks, *misfit]
    pool = Pool(distinct if found.regression is None else found.regression.for_search(), best)
    work, given = pool.problem, pool.standard.original
    sample = Sample.of_nothing(work.n_candidates)
    sampler: Sampler | None = None
    if not has_nothing_to_fit(work) and (problem.k is None or len(pool.support)):
        odds = _slot_odds(work, pool.support, pool.n_candidates, len(pool.held))
        if work.is_joint or work.groups is not None:
            sampler = SlabSampler(work, odds)
        elif work.alphabet is None:
            sampler = ColumnSampler(work, odds, len(pool.held), pool.held_energy)
        else:
            sampler = AlphabetSampler(work, odds)
        start = sampler.choices(pool.support, pool.values)
        ladder = Ladder(sampler, start, len(odds), work.n_candidates, make_rng(seed))
        sample = ladder.settled(effort)
    summary = _summary(given, work, pool.columns, sample, pool.held)
    summary = replace(summary, notes=[*misfit, *summary.notes])
    if work.is_joint:
        return summary
    parts, counts = _conditionals(pool, sampler, sample, len(best.support) + len(problem.keep))
    return replace(summary, intervals=mixed_intervals(parts, counts, summary.probabilities))


def _conditionals(
    pool: Pool, sampler: Sampler | None, sample: Sample, size: int
) -> tuple[list[Conditional], Array]:
    """Fit some of the sampled supports, of about this size, and say how often each came."""
    work, given = pool.problem, pool.standard.original
    slots, counts = thinned(sample.choices, len(work.y), size)
    draws = [each[each != EMPTY] for each in slots]
    if isinstance(sampler, AlphabetSampler):
        supports = [pool.columns[each % work.n_features] for each in draws]
        values = [sampler.values(each) * pool.standard.coef_units[0] for each in draws]
    else:
        supports, values = [pool.columns[columns_of(work, each)] for each in draws], None
    given = given if work.noise_std is not None else given.derive(noise_std=None)
    return linear_conditionals(given, supports, values), counts


def _of_outcome(solver: Solver, problem: Problem, seed: Any, effort: float) -> Uncertainty:
    problem = problem.derive(intercept=bool(problem.intercept) or may_learn_intercept(problem))
    answer = solve_with(solver, problem, seed, refit=False)
    form = StandardOutcome(problem, keep_twins=True)
    work, outcome, columns = form.problem, form.outcome, form.standard.columns
    support = columns.searchsorted(answer.support)
    best = outcome.learned(outcome.fit(support, answer.values / form.units[support]))
    sample, fits, counts = Sample.of_nothing(work.n_candidates), [best], np.ones(1)
    if len(support) or (problem.k is None and answer.status is not Status.NOTHING_TO_FIT):
        odds = _slot_odds(work, support, work.n_candidates, 0)
        sampler, rng = OutcomeSampler(outcome, best, odds), make_rng(seed)
        start = sampler.choices(support, best.coef)
        sample = Ladder(sampler, start, len(odds), work.n_candidates, rng, _FEW_HEATS).settled(
            effort
        )
        draws, counts = thinned(sample.choices, 20 * len(best.design), best.design.shape[1])
        fits = [sampler.fit(tuple(each[each != EMPTY].tolist())) for each in draws]
    summary = _summary(problem, work, columns, sample, NO_COLUMNS)
    parts = [
        Conditional(np.append(problem.keep, columns[fit.support]), *form.posterior(fit))
        for fit in fits
    ]
    return replace(summary, intervals=mixed_intervals(parts, counts, summary.probabilities))


def _slot_odds(work: Problem, support: Indices, n_candidates: int, n_held: int) -> Array:
    """Return the `empty_odds` of as many slots as the supports may need."""
    n_slots = count_chosen(work, support)
    if work.k is not None:
        return np.full(n_slots, -np.inf)
    most = work.n_candidates if work.is_joint else largest_k(work)
    n_slots = max(n_slots, min(most, n_slots * 3 // 2 + 8 + n_held // 16))
    return empty_odds(n_slots, n_candidates, n_held)


def _summary(
    given: Problem, work: Problem, columns: Indices, sample: Sample, held: Indices
) -> Uncertainty:
    """Return all but the intervals. `columns` holds the user's index of each of `work`."""
    credible = credible_sets(sample.supports, sample.inclusion, partial(correlations, work))
    inclusion = sample.inclusion[candidates_of(work)]
    probabilities = np.zeros(given.n_features)
    probabilities[columns], probabilities[given.keep] = np.minimum(inclusion, 1), 1
    sets = [*held[:, None], *(columns[columns_of(work, members)] for members in credible)]
    notes = _notes(len(held) + round(sample.inclusion.sum()), len(sets), sample.change)
    return Uncertainty(probabilities, sets, notes, given.names)


def _notes(expected: int, n_sets: int, change: float) -> list[str]:
    notes = []
    if expected > n_sets:
        notes.append(
            f"The data point to about {expected} columns, but place only {n_sets} of them "
            f"within a {COVERAGE:.0%} set."
        )
    if change > UNSETTLED:
        notes.append(
            f"Very different supports compete, and probabilities still moved by {change:.1f} "
            "late in sampling. A larger effort sharpens them."
        )
    return notes
