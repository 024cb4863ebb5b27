"""Compiled loops. Import them inside `run`: numba takes half a second to load."""
