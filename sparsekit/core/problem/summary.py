"""Rows that stand in for marginal z-scores and the correlation matrix of the columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, as_numbers, check_finite, energy
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.matrix.rows import Projection
from sparsekit.core.model.mismatch import Mismatch, fit_mismatch
from sparsekit.core.text import column_name, listed

_ROUNDING = 0.02  # What R may be off by, on its diagonal and in its symmetry.
_LEAST_SIGNAL = 1e-8  # Over the noise. A direction with less is left out.
_HAS_SIGN = 2  # A smaller z-score changes its sign with any slight mismatch.
_NOTABLE = 1e-3  # The ε from which the mismatch is worth a note.


class SummaryRows(NamedTuple):
    """A regression with white noise whose likelihood is that of the summary statistics."""

    X: Array
    y: Array
    noise_std: float
    notes: tuple[str, ...]


def checked_summary(z: Any, R: Any) -> tuple[Array, Array]:
    """Return z as a vector and R as a symmetric matrix, or say what is wrong with them."""
    scores, correlations = as_numbers("z", z), as_numbers("R", R)
    scores = scores[:, 0] if scores.shape[1:] == (1,) else scores
    if scores.ndim != 1 or not len(scores) or correlations.shape != scores.shape * 2:
        raise InvalidProblem(
            f"z has shape {scores.shape} and R {correlations.shape}. They must be (d,) and (d, d)."
        )
    if "c" in (scores.dtype.kind, correlations.dtype.kind):
        raise InvalidProblem("z and R must be real.")
    check_finite("z", scores)
    check_finite("R", correlations)
    for j in np.flatnonzero(np.abs(correlations.diagonal() - 1) > _ROUNDING)[:1]:
        raise InvalidProblem(
            f"R[{j}, {j}] is {correlations[j, j]:g}, not 1: R must hold correlations. For sums of "
            "products, use from_gram."
        )
    if np.abs(correlations - correlations.T).max() > _ROUNDING:
        raise InvalidProblem("R is not symmetric. If it holds one triangle, fill in the other.")
    if np.abs(correlations).max() > 1 + _ROUNDING:
        raise InvalidProblem("R has entries beyond ±1, so it is not a correlation matrix.")
    return scores, (correlations + correlations.T) / 2


def summary_names(z: Any, R: Any) -> Any:
    """Return the labels of a Series or DataFrame, if they are more than positions and agree."""
    given = getattr(z, "index", None) if hasattr(z, "iloc") else None, getattr(R, "columns", None)
    labels = [list(each) for each in given if each is not None]
    labels = [each for each in labels if each != list(range(len(each)))]
    if len(labels) == 2 and labels[0] != labels[1]:
        ours, theirs = next(pair for pair in zip(*labels, strict=True) if pair[0] != pair[1])
        raise InvalidProblem(f"z has {ours!r} where R has {theirs!r}. Put them in the same order.")
    return labels[0] if labels else None


def rows_for_summary(z: Array, R: Array, n: int, names: Sequence[str] | None) -> SummaryRows:
    """Return rows for a y and columns of variance 1, whitened under the fitted mismatch."""
    if n < 3:
        raise InvalidProblem(f"n is {n}; z-scores need at least 3 samples.")
    z = z * np.sqrt((n - 1) / (z**2 + n - 2))  # From t statistics to correlations times √(n − 1).
    spectrum, basis = np.linalg.eigh(R)
    spectrum = spectrum.clip(0)
    mismatch = fit_mismatch(z, spectrum, basis)
    roots = (spectrum + mismatch.floor / mismatch.inflation) ** -0.5
    X, y = (basis * (spectrum * roots * (n - 1) ** 0.5)).T, basis.T @ z * roots
    if len(mismatch.faults):  # Each takes a coefficient of its own, which leaves its z-score out.
        without = Projection((basis[mismatch.faults] * roots).T)
        X, y = without(X), without(y)
    else:
        has_signal = spectrum * roots**2 > _LEAST_SIGNAL
        X, y = X[has_signal], y[has_signal]
    # One more row holds the part of y that no column reaches.
    rest = max(n - 1 - energy(y), 1) ** 0.5
    notes = _notes(mismatch, z, R, names)
    return SummaryRows(
        np.pad(X, [(0, 1), (0, 0)]), np.append(y, rest), mismatch.inflation**0.5, notes
    )


def _notes(mismatch: Mismatch, z: Array, R: Array, names: Sequence[str] | None) -> tuple[str, ...]:
    faults, notes = mismatch.faults, []
    is_flipped = np.abs(z[faults] + mismatch.expected) < np.abs(z[faults] - mismatch.expected) / 2
    is_flipped &= np.abs(z[faults]) > _HAS_SIGN
    for chosen, words in (
        (faults[is_flipped], "The allele seems flipped between z and R at"),
        (faults[~is_flipped], "R and the other z-scores contradict the z-score at"),
    ):
        if len(chosen):
            labels = [column_name(names, j) for j in chosen.tolist()]
            notes.append(f"{words} {listed(labels)}. Such z-scores were left out.")
    if mismatch.floor > _NOTABLE:
        notes.append(
            f"R matches z only to about ±{mismatch.floor**0.5:.2g} in each z-score, as when it is "
            "rounded or comes from other samples. The answer allows for that."
        )
    if R.min() >= 0 and np.count_nonzero(is_flipped) > 2:
        notes.append("R has no negative entry. It must hold r with its sign, and not r².")
    return tuple(notes)
