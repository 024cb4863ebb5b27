"""Yes/no and count outcomes: generalised linear models on a support."""
