"""When a non-negative solution of Xθ = y is the only one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from time import perf_counter
from typing import Any, Literal

import numpy as np

from sparsekit.analysis import circuits
from sparsekit.analysis.columns import ROUNDING, checked_design, real_equations
from sparsekit.core.arrays import Array, as_numbers, check_finite
from sparsekit.core.errors import InvalidOption, InvalidProblem

_HOPELESS = 10**7  # Past this many subsets, most of the time goes to the hunt for a witness.
_BORDERLINE = "The columns are too nearly dependent to tell."


@dataclass(frozen=True, eq=False)
class Verdict:
    """Whether a uniqueness statement holds, and if not, the evidence."""

    holds: bool | None
    """None means undecided: the time ran out, or the answer is within rounding error."""
    witness: Array | None
    """When `holds` is False, a checked counter-example of shape (d,)."""
    reason: str
    timed_out: bool = False
    """Whether more time might decide it."""

    def __bool__(self) -> bool:
        if self.holds is None:
            raise ValueError(f"The verdict is undecided, so read `holds`. {self.reason}")
        return self.holds


def is_unique_nonnegative(X: Any, x0: Any) -> Verdict:
    """Say whether x0 is the only x ≥ 0 with X·x = X·x0. If not, `witness` is another.

    It is exactly when the columns of its support S are independent, and no kernel vector is
    non-negative and non-zero off S: one linear feasibility program. Every entry above 0 counts as
    part of S, so clear a solver's rounding errors first.
    """
    X, x0 = checked_design(X), as_numbers("x0", x0)
    if x0.shape != X.shape[1:] or x0.dtype.kind == "c":
        raise InvalidProblem(
            f"x0 has shape {x0.shape}; it needs one real number for each of the "
            f"{X.shape[1]} columns of X."
        )
    check_finite("x0", x0)
    if x0.min() < 0:
        entry = int(np.argmax(x0 < 0))
        raise InvalidProblem(f"x0[{entry}] is {x0[entry]}: x0 cannot be negative.")
    A, units = real_equations(X)
    unique, direction = circuits.escape(A, x0.nonzero()[0])
    if unique:
        return Verdict(True, None, "No other non-negative vector gives the same measurements.")
    if direction is None:
        return Verdict(None, None, _BORDERLINE)
    direction /= units
    falling = direction < 0
    if falling.any():
        step = (x0[falling] / -direction[falling]).min()
    else:
        step = (x0.max() or 1.0) / direction.max()
    other = x0 + step * direction
    other[other <= ROUNDING * x0] = 0
    return Verdict(False, other, "The witness is non-negative and gives the same measurements.")


def sign_condition(
    X: Any, k: int, kind: Literal["or", "and"], *, time_limit: float = 10.0
) -> Verdict:
    """Say whether every real v ≠ 0 with X·v = 0 has more than k entries of each sign, or of one.

    Condition I ("or": more than k positive or more than k negative entries) holds exactly when no
    two k-sparse non-negative vectors give the same measurements. Condition II ("and") holds
    exactly when each of them is the only non-negative solution, so that NNLS finds it.

    The search is exhaustive, and so takes time exponential in k. `holds` is None if `time_limit`
    seconds pass first. When it is False, `witness` is a kernel vector that breaks the condition.
    """
    started, X = perf_counter(), checked_design(X)
    if not isinstance(k, Integral) or isinstance(k, bool) or k < 0:
        raise InvalidProblem(f"k is {k!r}; it must be a whole number, 0 or more.")
    if kind not in ("or", "and"):
        raise InvalidOption(f"kind is {kind!r}; use 'or' (condition I) or 'and' (condition II).")
    if not isinstance(time_limit, Real) or not time_limit >= 0:
        raise InvalidOption(f"time_limit is {time_limit!r}; it must be 0 seconds or more.")
    A, units = real_equations(X)
    k, deadline = int(k), started + time_limit
    claim = f"Every kernel vector has at least {k + 1} positive {kind} {k + 1} negative entries."
    if len(A) == A.shape[1] or (kind == "or" and k == 0):
        return Verdict(True, None, claim)
    try:
        for vectors in _candidates(A, k, kind, deadline):
            if (witness := circuits.checked_witness(A, vectors, k, kind)) is not None:
                witness /= units
                signs = f"{(witness > 0).sum()} positive and {(witness < 0).sum()} negative entries"
                return Verdict(False, witness / abs(witness).max(), f"A kernel vector has {signs}.")
            if perf_counter() > deadline:
                reason = f"Neither a witness nor a proof was found in {time_limit:g} s."
                return Verdict(None, None, reason, timed_out=True)
    except circuits.Borderline:
        return Verdict(None, None, _BORDERLINE)
    return Verdict(True, None, claim)


def _candidates(A: Array, k: int, kind: str, deadline: float) -> Iterator[Array]:
    """Yield batches of kernel vectors from two searches in turn, until the exhaustive one ends.

    Only that one can prove the condition. The other finds witnesses sooner.
    """
    searches = circuits.exhaustive(A, k, kind), circuits.likely_circuits(A, kind, deadline)
    is_hopeless = math.comb(A.shape[1], min(k, len(A), A.shape[1] - len(A))) > _HOPELESS
    # The first gets this many seconds for each second of the other.
    spent, share = [0.0, 0.0], 0.1 if is_hopeless else 4
    while True:
        turn, before = int(spent[0] > 0.01 + share * spent[1]), perf_counter()
        if (vectors := next(searches[turn], None)) is None:
            return
        yield vectors
        spent[turn] += perf_counter() - before
