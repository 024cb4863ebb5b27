"""How sure the data are about each column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.analysis.credible_sets import COVERAGE, credible_sets
from sparsekit.analysis.neighbours import AlphabetModel, SlabModel
from sparsekit.analysis.sampler import Sample, State, sample_supports
from sparsekit.core.arrays import Array, Indices
from sparsekit.core.errors import InvalidOption
from sparsekit.core.problem import Problem
from sparsekit.core.selection import columns_of
from sparsekit.core.solve import has_nothing_to_fit, make_rng
from sparsekit.core.standardize import Standardized
from sparsekit.facade import solve

_WORK = 1e8  # Neighbouring supports weighed, in all, under the default number of steps.
_FEWEST_STEPS, _MOST_STEPS = 300, 4000
_LEARNING_ROUNDS = 4


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The posterior over supports, in summary."""

    probabilities: Array
    """Shape (d,): the probability that each column is in the support."""
    credible_sets: Sequence[Indices]
    """Disjoint, sorted index arrays that each hold a true column with 95% probability."""
    notes: Sequence[str]

    def __repr__(self) -> str:
        lines = [f"Uncertainty(expected number of columns: {self.probabilities.sum():.1f})"]
        lines += [f"  {COVERAGE:.0%} set: {members.tolist()}" for members in self.credible_sets]
        return "\n".join(lines + [f"  note: {note}" for note in self.notes])


def uncertainty(problem: Problem, *, seed: Any = 0, n_steps: int | None = None) -> Uncertainty:
    """Return each column's posterior probability, and credible sets of interchangeable columns.

    Args:
        problem: The data, and what is known about the answer.
        seed: Fixes every random choice.
        n_steps: The length of the walk over supports. By default it is 4,000, and less on large
            problems.
    """
    if n_steps is not None and (not isinstance(n_steps, int) or n_steps < 2):
        raise InvalidOption(f"n_steps is {n_steps!r}; it must be a whole number, 2 or more.")
    best = solve(problem, seed=seed)
    standard = Standardized(problem, keep_twins=True)
    work, rng = standard.problem, make_rng(seed)
    if has_nothing_to_fit(work) or (problem.k is not None and not len(best.support)):
        return Uncertainty(np.zeros(problem.n_features), [], [])

    plain = not work.is_joint and work.groups is None
    model = AlphabetModel(work) if plain and work.alphabet is not None else SlabModel(work)
    support = standard.columns.searchsorted(best.support)
    coef = best.coef[best.support] / standard.coef_units[support] if plain else np.empty(0)
    state: State = tuple(model.choices(support, coef))
    if n_steps is None:
        per_step = (len(support) + 1) * work.n_features * work.n_bands
        n_steps = int(np.clip(_WORK / per_step, _FEWEST_STEPS, _MOST_STEPS))
    for _ in range(_LEARNING_ROUNDS):
        sample = sample_supports(model, work, state, n_steps // 40 + 1, rng)
        likeliest = rng.choice(len(sample.states), 20, p=sample.weights)
        model.learn([sample.states[each] for each in likeliest], np.ones(20))
        state = sample.last
    sample = sample_supports(model, work, state, n_steps, rng)

    supports = [[choice // model.choices_each for choice in each] for each in sample.states]
    sets = credible_sets(supports, sample.weights, sample.inclusion)
    inclusion = sample.inclusion if work.groups is None else sample.inclusion[work.groups]
    return Uncertainty(
        standard.in_user_columns(np.minimum(inclusion, 1)),
        [standard.columns[columns_of(work, members)] for members in sets],
        _notes(sample, len(sets)),
    )


def _notes(sample: Sample, n_sets: int) -> list[str]:
    unplaced = round(sample.inclusion.sum()) - n_sets
    if unplaced < 1:
        return []
    return [
        f"The data point to about {n_sets + unplaced} columns, but place only {n_sets} of them "
        f"within a {COVERAGE:.0%} set."
    ]
