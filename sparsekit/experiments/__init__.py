"""Planted experiments: plan them, run them, store them and sum them up. Nothing here prints."""
