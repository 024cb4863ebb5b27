"""Fit Σ = X diag(γ) Xᴴ + s²I to a sample covariance. Import inside `run`: it loads SciPy."""
