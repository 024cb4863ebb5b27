"""The `forms` part of doors.py: `auto` on each form of X, under each model, and what builds on it.

Every job has the same X and support, so a row that stands out from the first shows a slow path.
"""

import subprocess
import sys
from functools import partial
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
from door_cases import NOISE
from scipy import signal, sparse, special
from scipy.sparse.linalg import aslinearoperator

import sparsekit as sk


def jobs(case, folder):
    """Yield a name and a call. A call that finds a support returns it."""
    X, y, k = case.X, case.y, len(case.support)
    (n, d), rng = X.shape, np.random.default_rng(0)
    clean = X[:, case.support] @ np.linalg.lstsq(X[:, case.support], y)[0]

    def auto(X, y, **known):
        return lambda: sk.solve(sk.Problem(X, y, **known)).support

    np.save(file := Path(folder) / "X.npy", X)
    forms = {
        "array": X,
        "prepared": sk.prepare(X),
        "DataFrame": pd.DataFrame(X),
        "memory map": np.load(file, mmap_mode="r"),
        "operator": aslinearoperator(X),
        "Dask": da.from_array(X, chunks=(n // 2 + 1, d)),
    }
    for name, form in forms.items():
        yield name, auto(form, y)
    thin = sparse.csc_array(X * (rng.random(X.shape) < 0.2))
    yield "sparse", auto(thin, 3 * thin[:, case.support].sum(axis=1) + y - clean)
    moments = X.T @ X, X.T @ y, y @ y, n
    yield "Gram", lambda: sk.solve(sk.Problem.from_gram(*moments)).support

    yield "k and noise declared", auto(X, y, k=k, noise_std=NOISE)
    yield "k declared", auto(X, y, k=k)
    yield "noise declared", auto(X, y, noise_std=NOISE)
    yield "offset", auto(X, y + 10)
    yield "outliers", auto(X, y + 10 * rng.standard_normal(n) * (rng.random(n) < 0.04))
    yield "autocorrelated", auto(X, clean + signal.lfilter([0.5], [1, -0.9], y - clean))
    yield "binomial", auto(X, rng.random(n) < special.expit(2 * clean))
    yield "poisson", auto(X, rng.poisson(np.exp(1 + clean / clean.std())), family="poisson")
    yield "pure noise", auto(X, y - clean)

    problem = sk.Problem(X, y)
    yield "uncertainty", partial(sk.uncertainty, problem)
    yield "reconstruct", partial(sk.reconstruct, problem)
    yield "cross_validate", partial(sk.cross_validate, problem)

    np.savez(data := Path(folder) / "problem.npz", X=X, y=y)
    fit = Path(folder) / "fit.json"
    np.save(tones := Path(folder) / "tones.npy", np.cos(0.7 * np.arange(n)) + y - clean)
    yield "sparsekit solve", _command("solve", data, "--out", fit, "--force")
    yield "sparsekit predict", _command("predict", fit, data)
    yield "sparsekit diagnose", _command("diagnose", data)
    yield "sparsekit locate", _command("locate", tones, "--atoms", "tones")


def _command(*words):
    line = [sys.executable, "-m", "sparsekit", *words]
    return partial(subprocess.run, line, check=True, capture_output=True)
