"""Local search with the coefficients held to an alphabet."""

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.state import SearchState


def polish_on_alphabet(state: SearchState, support: tk.Indices, values: tk.Array) -> tk.Fit:
    """Make the best swap, or with k unknown the best addition or removal, while one helps."""
    fit = state.fit(support, values)
    while not (fit.exact or state.budget.is_late):
        best = fit
        for leaving, entering in _moves(state, fit):
            moved = _moved(state, fit, leaving, entering)
            best = moved if state.incumbent.improves(moved, best) else best
        if best is fit:
            break
        fit = best
    return fit


def _moves(state: SearchState, fit: tk.Fit) -> list[tuple[list[int], list[int]]]:
    """Return the promising moves, as the positions that leave and the columns that enter."""
    problem, size = state.problem, len(fit.support)
    assert problem.alphabet is not None
    moves: list[tuple[list[int], list[int]]] = []
    if 0 < size < problem.n_features:
        columns, rises, places = state.near(fit).best_swaps(0.0)
        if rises.min(initial=0) < 0:
            moves.append(([int(places[rises.argmin()])], [int(columns[rises.argmin()])]))
    if size != problem.k:
        correlations, energies = (
            problem.matrix.correlate(fit.residual).conj(),
            problem.column_norms**2,
        )
        values = problem.alphabet[:, None]
        gains = (2 * (values * correlations).real - np.abs(values) ** 2 * energies).max(axis=0)
        gains[fit.support] = -np.inf
        if gains.max() > 0:
            moves.append(([], [int(gains.argmax())]))
        if size and problem.k is None:
            rises = np.abs(fit.coef) ** 2 * energies[fit.support]
            moves.append(
                ([int((rises + 2 * (fit.coef * correlations[fit.support]).real).argmin())], [])
            )
    return moves


def _moved(state: SearchState, fit: tk.Fit, leaving: list[int], entering: list[int]) -> tk.Fit:
    problem, new = state.problem, np.array(entering, np.intp)
    residual = fit.residual + fit.columns[:, leaving] @ fit.coef[leaving]
    values = tk.correlate(problem.matrix.columns(new), residual) / problem.column_norms[new] ** 2
    support = np.append(np.delete(fit.support, leaving), new)
    return state.fit(support, np.append(np.delete(fit.coef, leaving), values))
