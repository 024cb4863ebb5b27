"""Local search with the coefficients held to an alphabet."""

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search.findings import Findings


def polish_on_alphabet(findings: Findings, support: tk.Indices, values: tk.Array) -> tk.Fit:
    """Make the best swap, or with k unknown the best addition or removal, while one helps."""
    fit = findings.fit(support, values)
    while not (fit.exact or findings.is_late):
        best = fit
        for leaving, entering in _moves(findings, fit):
            moved = _moved(findings, fit, leaving, entering)
            best = moved if findings.improves(moved, best) else best
        if best is fit:
            break
        fit = best
    return fit


def _moves(findings: Findings, fit: tk.Fit) -> list[tuple[list[int], list[int]]]:
    """Return the promising moves, as the positions that leave and the columns that enter."""
    problem, size = findings.problem, len(fit.support)
    assert problem.alphabet is not None
    moves: list[tuple[list[int], list[int]]] = []
    if 0 < size < problem.n_features:
        columns, rises, places = findings.swaps(fit)
        if rises.min(initial=0) < 0:
            moves.append(([int(places[rises.argmin()])], [int(columns[rises.argmin()])]))
    if size != problem.k:
        slopes, energies = tk.correlate(problem.X, fit.residual).conj(), problem.column_norms**2
        values = problem.alphabet[:, None]
        gains = (2 * (values * slopes).real - np.abs(values) ** 2 * energies).max(axis=0)
        gains[fit.support] = -np.inf
        if gains.max() > 0:
            moves.append(([], [int(gains.argmax())]))
        if size and problem.k is None:
            rises = np.abs(fit.coef) ** 2 * energies[fit.support]
            moves.append(([int((rises + 2 * (fit.coef * slopes[fit.support]).real).argmin())], []))
    return moves


def _moved(findings: Findings, fit: tk.Fit, leaving: list[int], entering: list[int]) -> tk.Fit:
    X = findings.problem.X
    residual = fit.residual + X[:, fit.support[leaving]] @ fit.coef[leaving]
    values = tk.correlate(X[:, entering], residual) / findings.problem.column_norms[entering] ** 2
    support = np.append(np.delete(fit.support, leaving), np.array(entering, np.intp))
    return findings.fit(support, np.append(np.delete(fit.coef, leaving), values))
