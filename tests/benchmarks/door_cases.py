"""The inputs of doors.py."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import sparsekit as sk

REGISTRY = sk.default_registry()
NOISE, N_SNAPSHOTS = 0.3, 25
SIGNALS = {"beam": "ternary", "nnls": "nonnegative"}
JOINT = ("cov-ml", "cov-ml:early_stop=true", "cov-nnls", "co-lasso", "msbl", "somp", "music")


class Input(NamedTuple):
    design: str
    n: int
    d: int
    k: int
    dtype: type | None = None
    is_table: bool = False
    """As from a DataFrame: stored by column, with an intercept, and with nothing declared."""


INPUTS = {
    "small": Input("gaussian", 48, 90, 5),
    "wide": Input("gaussian", 150, 1500, 11),
    "tall": Input("gaussian", 2500, 110, 13),
    "correlated": Input("toeplitz:rho=0.85", 220, 700, 9),
    "complex": Input("complex-gaussian", 110, 450, 9),
    "float32": Input("gaussian", 260, 900, 17, np.float32),
    "table": Input("toeplitz:rho=0.5", 600, 400, 12, is_table=True),
    "tenfold": Input("gaussian", 480, 4700, 35),  # Ten times the entries of "wide".
}


def redraw_inputs(seed):
    """Stretch n and d of each input by up to a quarter, and k in step with n."""
    rng = np.random.default_rng(seed)
    for name, given in INPUTS.items():
        rows, columns = rng.uniform(0.8, 1.25, 2)
        sizes = (round(each) for each in (given.n * rows, given.d * columns, given.k * rows))
        INPUTS[name] = Input(given.design, *sizes, given.dtype, given.is_table)


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    support: np.ndarray
    known: dict

    def problem(self, **changes):
        return sk.Problem(self.X, self.y, **self.known | changes)


def make_case(input_name, solver, n_vectors=1):
    design, n, d, k, dtype, is_table = INPUTS[input_name]
    rng = np.random.default_rng(n * d)
    X = REGISTRY.designs.create(design).sample(n, d, rng)
    X *= np.sqrt(n) / np.linalg.norm(X, axis=0)  # Some peers need equal norms.
    signal = REGISTRY.signals.create(SIGNALS.get(solver, "uniform"))
    support = np.sort(rng.choice(d, k, replace=False))
    y = X[:, support] @ signal.sample((k, N_SNAPSHOTS if solver in JOINT else n_vectors), rng)
    y = (y + NOISE * rng.standard_normal(y.shape)).squeeze()
    known = {"k": k, "noise_std": NOISE, "amplitudes": signal.amplitudes}
    if is_table:
        X, y = np.asfortranarray(X), y + 3
        known |= {"k": None, "noise_std": None, "intercept": True}
    return Case(X.astype(dtype or X.dtype), y.astype(dtype or y.dtype), support, known)


def accepts(solver, case):
    return REGISTRY.solvers.create(solver).objection(case.problem()) is None
