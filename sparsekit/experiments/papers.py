"""The experiments behind the figures of the two papers."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sparsekit.experiments.summary.tables import Row

THEOREM, SUBSETS = "rls-3", "rls-2"


class PaperFigure(NamedTuple):
    """A figure's title, and the settings of `compare` that give its data."""

    title: str
    settings: Mapping[str, Any]


SUBSET_SOLVERS: dict[str, Row] = {
    f"rls:n_subsets={m}:n_votes=1:min_fraction={share}:max_fraction={share}": {
        "n_subsets": m,
        "fraction": share,
    }
    for m in (1, 5, 20, 100)
    for share in (0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
}
"""RLS with one subset size and no vote, as in Algorithm 1, for each point of Figure 2."""

# The compiled engine finds the supports that cvxpy does, in a small part of the time.
_L1 = [f"{name}:engine=fast" for name in ("lasso", "irl1", "isd", "trimmed-lasso")]
_RLS = {"solvers": ["rls", "rawls", "omp", *_L1], "features": 64}
_DESIGNS = _RLS | {"sparsity": 30, "measurements": "35:60:5", "noise": "0.5,1"}
# Ramesh's talk states no noise level and names no baselines. Its method has no swaps.
_COVARIANCE = {
    "solvers": "cov-ml:swaps=false,msbl,cov-nnls,co-lasso,somp",
    "signal": "gaussian",
    "measurements": 20,
    "noise": 0.45,
}

FIGURES = {
    SUBSETS: PaperFigure(
        "RLS Figure 2: the size and number of subsets",
        # The paper states no noise level for this figure, so both of its others are drawn.
        {"solvers": list(SUBSET_SOLVERS), "measurements": 50, "sparsity": 20, "noise": "0.5,1"},
    ),
    THEOREM: PaperFigure("RLS Figure 3: how least squares amplifies noise", {}),
    "rls-4": PaperFigure("RLS Figure 4: Gaussian design", _DESIGNS),
    "rls-5": PaperFigure("RLS Figure 5: correlated design", _DESIGNS | {"design": "toeplitz"}),
    "rls-6": PaperFigure("RLS Figure 6: Bernoulli design", _DESIGNS | {"design": "bernoulli"}),
    "rls-7": PaperFigure(
        "RLS Figure 7: sparsity", _RLS | {"measurements": 40, "noise": 1, "sparsity": "2,5:30:5"}
    ),
    "cov-1": PaperFigure(
        "Covariance Figure 1: more sources than measurements",
        _COVARIANCE | {"features": 40, "sparsity": 25, "snapshots": "10:60:10,80,100,150,200"},
    ),
    "cov-2": PaperFigure(
        "Covariance Figure 2: sparsity",
        _COVARIANCE | {"features": 70, "snapshots": 50, "sparsity": "5:40:5"},
    ),
}


def described(name: str, rows: list[Row]) -> list[Row]:
    """Return a figure's rows, with the subsets of each solver if it is the one about subsets."""
    if name != SUBSETS:
        return rows
    by_label = dict(zip({row["solver"]: 0 for row in rows}, SUBSET_SOLVERS.values(), strict=True))
    return [by_label[row["solver"]] | row for row in rows]
