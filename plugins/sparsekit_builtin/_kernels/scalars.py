"""Arithmetic on one number that kernels share."""

from sparsekit import kernel


@kernel
def square(value: complex) -> float:
    """Return |value|², without the root that `abs` would take."""
    return value.real * value.real + value.imag * value.imag
