"""The attempts that search a tree over an alphabet."""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.rounding import polish_on_alphabet
from sparsekit_builtin.solvers.search.stages import GLANCE, shaken
from sparsekit_builtin.solvers.search.state import SearchState

NARROWEST = 64
_LEVELS = 384
_SURE = 4.0  # The log-odds of the best path against all dropped ones at which a beam is done.


def has_many_columns(state: SearchState) -> bool:
    """Whether a tree over all columns is deep enough for cheaper attempts to pay."""
    return state.problem.n_features > _LEVELS / 4


def shallow_beam(state: SearchState) -> tk.Fit:
    """Search a narrow beam over the few columns that a glance favours."""
    return beam(state, NARROWEST, rounds=GLANCE, levels=NARROWEST)


def wider_beam(state: SearchState) -> tk.Fit:
    """Search a beam four times as wide as the last."""
    return beam(state, NARROWEST * 4 ** min(state.turns.get("beam", 0), 15))


def beam(state: SearchState, width: int, rounds: int = 0, levels: int = _LEVELS) -> tk.Fit:
    """Search a tree with up to `width` paths, guided by a few rounds of propagation."""
    from sparsekit_builtin.solvers.search.propagation import LEAST_NOISE
    from sparsekit_builtin.solvers.search.trees import Tree

    problem, budget, n = state.problem, state.budget, state.problem.n_measurements
    noise = max(_assumed_rss(state), 10 * LEAST_NOISE * problem.y_energy) / n
    rounds = rounds or min(2 + problem.n_features // 32, 20)
    # Beams that can grow no wider must differ in some other way.
    bias = shaken(state) if width > NARROWEST**3 and state.turns else None
    tree = Tree(
        problem, state.propagation.run(rounds=rounds, bias=bias, noise=noise), noise, levels
    )
    width = int(min(width, tree.widest, max(budget.left / tree.path_work, NARROWEST)))
    finalists, odds = tree.search(width)
    budget.spend(tree.setup_work + width * tree.path_work)

    fit, *others = [polish_on_alphabet(state, *each) for each in finalists] or [state.best]
    for other in others:
        fit = other if state.incumbent.improves(other, fit) else fit
    is_sure = odds > _SURE and tree.is_complete and fit.rss <= 2 * noise * n and not budget.is_late
    is_best = not state.incumbent.improves(state.best, fit)
    if is_sure and is_best and finalists and np.array_equal(np.sort(finalists[0][0]), fit.support):
        state.certainty = sk.Status.CONVERGED
    return fit


def _assumed_rss(state: SearchState) -> float:
    """Return the RSS that a beam expects of the truth, which beats any wrong answer so far."""
    problem, bound = state.problem, 0.7 * state.least_rss
    if problem.noise_std is not None:
        return problem.noise_std**2 * problem.n_measurements
    # A beam that expects much noise finds a sparse answer that leaves much, and so stays put.
    return bound if "beam" in state.turns else min(bound, 0.03 * problem.y_energy)
