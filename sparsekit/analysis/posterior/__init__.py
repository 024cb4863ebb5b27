"""Sampling from the posterior over supports, for `uncertainty`."""
