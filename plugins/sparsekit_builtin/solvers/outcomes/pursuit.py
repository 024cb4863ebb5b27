"""Orthogonal matching pursuit on a likelihood.

Lozano, Świrszcz and Abe, "Group orthogonal matching pursuit for logistic regression", AISTATS 2011.
"""

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk


def pursue_outcome(outcome: tk.Outcome) -> sk.Estimate:
    """Add the column, or group, along which the likelihood is steepest, and refit."""
    problem, incumbent, fit = outcome.problem, tk.OutcomeIncumbent(outcome), outcome.empty
    labels = tk.candidates_of(problem)
    for size in range(problem.k or outcome.largest_k):
        slopes = tk.Moves(outcome, fit).slopes / problem.column_norms
        is_past_best = size >= max(tk.ALWAYS_TRIED // 2, 2 * incumbent.k_of(incumbent.best))
        if not slopes.any() or (is_past_best and not problem.k):
            break
        steepest = (np.bincount(labels, slopes**2) / np.bincount(labels)).argmax()
        fit = outcome.changed(fit, added=np.flatnonzero(labels == steepest))
        fit = outcome.learned(fit)
        if not problem.k:
            incumbent.offer(fit)
    incumbent.offer_subsets(fit)
    return incumbent.estimate()
