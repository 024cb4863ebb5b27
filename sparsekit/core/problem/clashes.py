"""Refuse declarations that are sound one by one, but not together."""

from typing import TYPE_CHECKING, Any, cast

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.problem.arguments import REAL

if TYPE_CHECKING:
    from sparsekit.core.problem.declared import Problem


def check_target(problem: "Problem") -> None:
    """Refuse what `max_residual` cannot be used with."""
    if problem.coordinates is not None:
        raise InvalidProblem(
            "max_residual counts columns, and coordinates (or from_atoms) count sources. "
            "Declare noise_std, or pass the grid's columns alone."
        )
    if not problem.is_least_squares:
        raise InvalidProblem("max_residual bounds a least-squares fit, so it needs Gaussian noise.")


def check_form(problem: "Problem") -> None:
    """Refuse what needs rows or vectors that this form of the data does not have."""
    by_row = {"weights": problem.weights is not None, "noise_cov": problem.noise_cov is not None}
    by_row["intercept"] = bool(problem.intercept)
    if not problem.has_own_rows and not problem.is_linear:
        raise InvalidProblem(f"family={problem.family!r} needs the rows of X and y.")
    if not problem.has_own_rows and not problem.is_least_squares:
        raise InvalidProblem(f"noise_model={problem.noise_model!r} needs the rows of X and y.")
    if problem.atoms and problem.noise_model == "robust":
        raise InvalidProblem("from_atoms takes no robust noise. Give bad rows a weight of 0.")
    if problem.is_covariance and problem.intercept:
        raise InvalidProblem("An intercept cannot be fitted from a covariance.")
    if problem.is_covariance and problem.max_residual is not None:
        raise InvalidProblem("max_residual needs the vectors, which a covariance does not hold.")
    for setting, is_given in (by_row | {"keep": len(problem.keep) > 0}).items():
        if is_given and problem.n_bands > 1:
            raise InvalidProblem(f"{setting} cannot be used with bands. Whiten each band.")
        if is_given and problem.is_gram and setting in by_row:
            raise InvalidProblem(
                f"{setting} needs the rows, so apply it before forming the Gram matrix. For an "
                "intercept, centre X and y and pass n − 1, or keep a column of ones."
            )


def checked_k(problem: "Problem", k: Any) -> int | None:
    """Return `k` as an integer, or say which bound of the problem it breaks."""
    if k is None:
        return None
    if isinstance(k, bool) or not isinstance(k, REAL) or k % 1:
        raise InvalidProblem(f"k is {k!r}; it must be a whole number.")
    count = int(cast(float, k))
    if count < 0:
        raise InvalidProblem(f"k is {count}; it cannot be negative.")
    if count > problem.n_candidates:
        what = "columns" if problem.groups is None else "groups"
        what += " that are not kept" if len(problem.keep) else ""
        raise InvalidProblem(f"k is {count}, above the number of {what}, {problem.n_candidates}.")
    if count > problem.n_measurements and not problem.is_joint and problem.amplitudes == "any":
        raise InvalidProblem(
            f"k is {count}, above the number of rows, {problem.n_measurements}: one vector with "
            "free amplitudes cannot determine that many. Declare amplitudes, or add snapshots."
        )
    return count
