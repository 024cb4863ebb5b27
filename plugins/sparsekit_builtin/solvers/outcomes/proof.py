"""Branch and bound on the deviance, which never falls when columns are dropped."""

import numpy as np

from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.outcomes.swapping import Swapping

_MOST_CANDIDATES = 40  # With more, the budget would end long before the proof.


def is_proven(search: Swapping) -> bool:
    """Try to rule out every support that might beat the incumbent, which may improve on the way."""
    outcome, incumbent, problem = search.outcome, search.incumbent, search.outcome.problem
    if problem.n_candidates > _MOST_CANDIDATES or 2 * problem.n_features > problem.n_measurements:
        return False
    k, labels = problem.k or 0, tk.candidates_of(problem)
    # A node is a fit, places to drop from it, and the members that all supports below it hold.
    nodes = [(outcome.learned(outcome.fit(np.arange(len(labels)))), tk.NO_COLUMNS, list[int]())]
    while nodes and search.budget.left > 0:
        parent, dropped, held = nodes.pop()
        bar = incumbent.best.objective if incumbent.k_of(incumbent.best) else np.inf
        fit = outcome.changed(parent, dropped, target=bar) if parent.objective < bar else parent
        if fit.objective >= bar:
            continue
        if len(held) == k or incumbent.k_of(fit) <= k:
            others = np.flatnonzero(~np.isin(labels[fit.support], held) & (len(held) == k))
            incumbent.offer(outcome.changed(fit, others))
            continue
        strongest = (places for _, places in reversed(tk.Moves(outcome, fit).removals))
        free = (places for places in strongest if labels[fit.support[places[0]]] not in held)
        while len(held) < k and (places := next(free, None)) is not None:
            nodes.append((fit, places, held))
            held = [*held, labels[fit.support[places[0]]]]
        nodes.append((fit, tk.NO_COLUMNS, held))
    return not nodes
