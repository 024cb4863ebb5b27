"""The one way in which kernels are compiled."""

from sparsekit import kernel

__all__ = ["kernel"]
