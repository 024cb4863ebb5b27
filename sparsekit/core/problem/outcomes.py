"""Check a declared family against y and against the other declarations."""

from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from sparsekit.core.arrays import Array, frozen
from sparsekit.core.errors import InvalidProblem

if TYPE_CHECKING:
    from sparsekit.core.problem.declared import Problem

FamilyName: TypeAlias = Literal["gaussian", "binomial", "poisson"]

_LARGEST_COUNT = 1e12  # Beyond it, rounding swamps the differences between deviances.


def what_declares_gaussian(problem: "Problem") -> str | None:
    """Return a declaration that has a meaning only for a linear outcome, if there is one."""
    declared = {
        "noise_std": problem.noise_std is not None,
        "noise_cov": problem.noise_cov is not None,
        "noise_model": problem.noise_model is not None,
        "max_residual": problem.max_residual is not None,
        "an alphabet": problem.alphabet is not None,
        "coordinates": problem.coordinates is not None,
        "complex data": problem.is_complex,
    }
    return next((name for name, is_given in declared.items() if is_given), None)


def may_have_family(problem: "Problem") -> bool:
    """Say whether the family is undeclared, and y could be two values or counts."""
    if problem.family is not None or problem.is_joint or problem.noise_std is not None:
        return False
    first = problem.y[:3].real.tolist()  # These alone show most outcomes to be continuous.
    if len(set(first)) == 3 and any(value % 1 for value in first):
        return False
    return problem.has_own_rows and what_declares_gaussian(problem) is None


def as_binomial(problem: "Problem") -> "Problem | None":
    """Return the problem under the binomial family, if that is open and y has two values."""
    if not may_have_family(problem) or not (values := two_values(problem.y)):
        return None
    return problem.derive(family="binomial", **{} if values == (0, 1) else _coded(problem.y))


def two_values(y: Array) -> tuple[float, float] | None:
    """Return the lower and the higher value of a real y that has exactly two."""
    low, high = float(y.min()), float(y.max())
    return (low, high) if low < high and ((y == low) | (y == high)).all() else None


def outcome_fields(problem: "Problem") -> dict[str, Any]:
    """Refuse what the family rules out, and return the fields that code two values as 0 and 1."""
    family, y = problem.family, problem.y
    if clash := what_declares_gaussian(problem):
        raise InvalidProblem(f"family={family!r} cannot be used with {clash}.")
    low, high = y.min(), y.max()
    if family == "poisson" and not 0 <= low <= high <= _LARGEST_COUNT:
        raise InvalidProblem(
            f"family='poisson' needs counts from 0 to {_LARGEST_COUNT:g}, but y holds "
            f"{low if low < 0 else high:g}."
        )
    if family == "poisson" or 0 <= low <= high <= 1:
        return {}
    if two_values(y) is None:
        raise InvalidProblem(
            f"family='binomial' needs a y of two values, or of proportions from 0 to 1, but y has "
            f"{len(np.unique(y)):,} from {low:g} to {high:g}."
        )
    return _coded(y)


def _coded(y: Array) -> dict[str, Any]:
    """Return the fields of a problem whose y has two values, with the higher one as 1."""
    coded = frozen(1.0 * (y == y.max()))
    levels = f"{y.min():.15g}", f"{y.max():.15g}"
    return {"y": coded, "y_energy": float(coded.sum()), "target_levels": levels}
