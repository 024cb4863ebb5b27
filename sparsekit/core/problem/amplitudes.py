"""What the non-zero coefficients are declared to be."""

from collections.abc import Iterator, Set
from typing import Any, Literal, TypeAlias

from sparsekit.core.arrays import as_numbers, check_finite
from sparsekit.core.errors import InvalidProblem, did_you_mean

Amplitudes: TypeAlias = str | tuple[float, ...] | tuple[complex, ...]
AmplitudeKind: TypeAlias = Literal["any", "nonnegative", "alphabet"]

NAMED_ALPHABETS = {"ternary": (-1.0, 1.0), "binary": (1.0,)}
_NAMES = ("any", "nonnegative", *NAMED_ALPHABETS)


def checked_amplitudes(amplitudes: Any) -> Amplitudes:
    """Return a known name, or the distinct non-zero values as a sorted tuple."""
    if isinstance(amplitudes, str):
        if amplitudes not in _NAMES:
            raise InvalidProblem(
                f"amplitudes is {amplitudes!r}; use one of {', '.join(_NAMES)}, or a tuple of "
                f"the non-zero values allowed.{did_you_mean(amplitudes, _NAMES)}"
            )
        return amplitudes
    if amplitudes is None:
        raise InvalidProblem("amplitudes is None; use 'any' when nothing is known about them.")
    if isinstance(amplitudes, Set | Iterator):
        amplitudes = list(amplitudes)
    values = as_numbers("amplitudes", amplitudes).ravel()
    check_finite("amplitudes", values)
    alphabet = sorted(set(values[values != 0].tolist()), key=lambda a: (a.real, a.imag))
    if not alphabet:
        raise InvalidProblem("amplitudes must hold at least one non-zero value.")
    return tuple(alphabet)


def sign_of(amplitudes: Amplitudes) -> float:
    """Return ±1 when every amplitude is real and has that sign, and otherwise 0."""
    if isinstance(amplitudes, str):
        return float(amplitudes in ("nonnegative", "binary"))
    signs = {0.0 if value.imag else -1.0 if value.real < 0 else 1.0 for value in amplitudes}
    return signs.pop() if len(signs) == 1 else 0.0
