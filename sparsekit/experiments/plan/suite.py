"""The leaderboard's problems. A name keeps its meaning: change a problem only under a new one."""

from typing import Any


def _problem(n: int, d: int, k: int, noise: float, signal: str, **more: Any) -> dict[str, Any]:
    sizes = {"measurements": n, "features": d, "sparsity": k, "noise": noise}
    return sizes | {"signal": signal} | more


SUITE = {
    "easy": _problem(80, 256, 8, 0.1, "uniform"),
    "near-limit": _problem(80, 256, 30, 0.5, "uniform"),
    "alphabet": _problem(45, 64, 30, 1, "ternary"),
    "correlated": _problem(60, 200, 10, 0.6, "uniform", design="toeplitz:rho=0.9"),
    "non-negative": _problem(40, 128, 16, 0.4, "nonnegative"),
    "snapshots": _problem(20, 40, 25, 0.45, "gaussian", snapshots=40),
    "hidden-k": _problem(56, 128, 18, 0.5, "uniform", hide="k,noise"),
    "real-noise": _problem(100, 200, 6, 0.5, "uniform", hide="k,noise", noise_kind="contaminated"),
}
"""The settings of `compare` for each."""

TRIALS = 100
