"""What the joint solvers declare and report alike."""

import numpy as np

import sparsekit as sk

EVERY_KIND = sk.Capabilities(snapshots=True, bands=True, complex=True, groups=True, unknown_k=True)


def column_powers(problem: sk.Problem, powers: sk.Array) -> sk.Array:
    """Spread one value per source (a column, or a group) over the columns."""
    return powers if problem.groups is None else powers[problem.groups]


def strengths(problem: sk.Problem, powers: sk.Array) -> sk.Array:
    """Return the amplitude by which each source is ranked."""
    return np.sqrt(powers)
