"""Group interchangeable columns into sets that each very likely hold a true one."""

from collections.abc import Callable

import numpy as np

from sparsekit.analysis.posterior.gibbs import EMPTY
from sparsekit.core.arrays import Array, Indices

COVERAGE = 0.95
MOST_MEMBERS = 100
"""A set that needs more says too little to be reported."""
PURITY = 0.5
"""The least correlation within a set, as in SuSiE. Unrelated columns are no stand-ins."""


def credible_sets(
    supports: Array, inclusion: Array, correlations: Callable[[int], Array]
) -> list[Indices]:
    """Return disjoint sets that each meet a share `COVERAGE` of the sampled supports.

    A set starts from a likely candidate and takes in its stand-ins: those that appear when the
    set is absent, and not otherwise. `correlations(j)` gives those of candidate j with all.
    """
    from scipy.sparse import csc_array

    draws, slots = (supports != EMPTY).nonzero()
    entries = np.ones(len(draws)), (draws, supports[draws, slots])
    holds = csc_array(entries, shape=(len(supports), len(inclusion)))
    weights = np.full(len(supports), 1 / len(supports))
    overall, free = weights @ holds, np.ones(len(inclusion), bool)
    sets, misses_left = [], max(3, round(inclusion.sum()))
    for anchor in np.argsort(-inclusion, kind="stable"):
        if not misses_left or not inclusion[anchor]:
            break
        if not free[anchor]:
            continue
        members, absent, related = [anchor], weights.copy(), free.copy()
        while len(members) <= MOST_MEMBERS:
            absent[holds.indices[holds.indptr[members[-1]] : holds.indptr[members[-1] + 1]]] = 0
            missing = absent.sum()
            if missing <= 1 - COVERAGE:
                sets.append(np.sort(members))
                free[members] = False
                break
            when_absent = absent @ holds
            when_present = (overall - when_absent) / max(1 - missing, 1e-300)
            related &= correlations(members[-1]) >= PURITY
            stands_in = related & (when_absent / missing > 2 * when_present)
            if not stands_in.any():
                break
            members.append(np.argmax(when_absent * stands_in))
        misses_left -= int(free[anchor])
    return sets
