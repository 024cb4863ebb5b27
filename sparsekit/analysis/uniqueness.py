"""When a non-negative solution of Xθ = y is the only one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations
from numbers import Integral, Real
from time import perf_counter
from typing import Any, Literal

import numpy as np

from sparsekit.analysis import circuits
from sparsekit.analysis.columns import ROUNDING, checked_design, real_equations, unit_columns
from sparsekit.core.arrays import Array, Indices, as_numbers, check_finite, column_norms
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.twins import find_twins

_PROGRAM_IN_SUBSETS = 10  # One cone test costs about as much as this many subsets' circuits.
_HOPELESS = 10**7  # Past this many subsets, most of the time goes to the hunt for a witness.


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
    unique, direction = _escape(A, x0.nonzero()[0])
    if unique:
        return Verdict(True, None, "No other non-negative vector gives the same measurements.")
    if direction is None:
        return Verdict(None, None, "The columns are too nearly dependent to tell.")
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
    claim = f"Every kernel vector has at least {k + 1} positive {kind} {k + 1} negative entries."
    holds = Verdict(True, None, claim)
    if len(A) == A.shape[1] or (kind == "or" and k == 0):
        return holds

    # The exhaustive search can prove the condition. The other only finds witnesses, but sooner.
    searches = [
        _exhaustive(A, int(k), kind),
        circuits.likely_circuits(A, kind, started + time_limit),
    ]
    hopeless = math.comb(A.shape[1], min(k, len(A), A.shape[1] - len(A))) > _HOPELESS
    spent, share = [0.0, 0.0], 0.1 if hopeless else 4
    while True:
        turn, before = int(spent[0] > 0.01 + share * spent[1]), perf_counter()
        try:
            vectors = next(searches[turn])
        except StopIteration:
            return holds
        except _Borderline:
            return Verdict(None, None, "The columns are too nearly dependent to tell.")
        witness = circuits.checked_witness(A, vectors, int(k), kind)
        if witness is not None:
            witness /= units
            signs = f"{(witness > 0).sum()} positive and {(witness < 0).sum()} negative entries"
            return Verdict(False, witness / np.abs(witness).max(), f"A kernel vector has {signs}.")
        spent[turn] += perf_counter() - before
        if perf_counter() - started > time_limit:
            reason = f"Neither a witness nor a proof was found in {time_limit:g} s."
            return Verdict(None, None, reason, timed_out=True)


class _Borderline(Exception):
    """Rounding error hides the answer."""


def _exhaustive(A: Array, k: int, kind: str) -> Iterator[Array]:
    """Yield batches of kernel vectors, among which is a witness if there is any."""
    rank, d = A.shape
    yield _obvious(A)
    size = min(2 * k - 1, rank) if kind == "or" else rank
    if rank and _PROGRAM_IN_SUBSETS * math.comb(d, min(k, d)) < math.comb(d, size):
        for support in combinations(range(d), min(k, d)):
            unique, direction = _escape(A, np.array(support, np.intp))
            if unique:
                yield np.empty((0, d))
                continue
            if direction is not None:
                yield direction[None]
            if kind == "and":
                raise _Borderline
            break  # Condition II implies condition I, but its failure says nothing.
        else:
            return
    yield from circuits.enumerate_circuits(A, size)


def _obvious(A: Array) -> Array:
    """Return the kernel vectors of a zero column, and of a pair of multiples of either sign."""
    norms = column_norms(A)
    vectors = np.zeros((3, len(norms)))
    vectors[0, norms.argmin()] = 1
    for column, (first, factor) in find_twins(Dense(A.view())).items() if len(A) else ():
        row = vectors[1 + (factor.real > 0)]
        if not row.any():
            row[column], row[first] = 1, -factor.real
    return vectors


def _escape(A: Array, support: Indices) -> tuple[bool, Array | None]:
    """Look for a kernel vector that is not negative off `support`.

    Return whether there is provably none, and else the vector if it can be trusted. By Gordan's
    theorem, either 0 is a mixture of the other columns once the support is projected out, or the
    nearest mixture separates them all from 0. One non-negative least-squares fit finds whichever.
    """
    from scipy.optimize import nnls

    vector, others = np.zeros(A.shape[1]), np.delete(np.arange(A.shape[1]), support)
    support = support[: len(A) + 1]  # So many are dependent already.
    basis, lengths, mixtures = np.linalg.svd(A[:, support])
    if len(support) > np.count_nonzero(lengths > ROUNDING):
        vector[support] = mixtures[-1] if len(A) else 1
        return False, circuits.cleaned(vector)
    if not len(others):
        return True, None
    outside = basis[:, len(support) :].T @ A[:, others]
    reach = column_norms(outside)
    if reach.min() <= ROUNDING:
        vector[others[reach.argmin()]] = 1
    else:
        outside = unit_columns(outside)[0]
        system = np.vstack([outside, np.ones(len(others))])
        weights = nnls(system, np.eye(len(system))[-1], maxiter=30 * len(others) + 100)[0]
        nearest = outside @ weights
        if (nearest @ outside).min() > ROUNDING * np.linalg.norm(nearest):
            return True, None
        vector[others] = weights / reach
    vector[support] = -mixtures.T @ (basis[:, : len(support)].T @ (A @ vector) / lengths)
    vector = circuits.cleaned(vector)
    return False, vector if circuits.is_in_kernel(A, vector) else None
