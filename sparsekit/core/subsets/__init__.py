"""The fit on a support: add, drop and swap."""
