"""The peers of doors.py: for each solver, the other programs that do its job."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import abess
import celer
import fastsparsegams
import numpy as np
import pylops
import skglm
import spams
from celer.homotopy import mtl_path
from scipy.optimize import nnls
from sklearn import linear_model

from sparsekit import toolkit as tk

PENALTY = 0.05


class Job(NamedTuple):
    spec: str
    peers: dict[str, Callable]
    """Each maps (X, y) to coefficients."""
    loss: Callable
    """Of (X, y, coefficients)."""
    needs_unit_columns: bool = True
    changes: dict = {}  # noqa: RUF012
    """To the problem that sparsekit is given."""
    refit: bool = True
    in_double: bool = False
    """Whether the peers get double precision, since in single they stop short."""


def prepared(case, job):
    """Return X and y as the peers want them: by column, and scaled if they do not scale."""
    X, y = case.X, case.y
    if job.in_double:
        X, y = X.astype(float, copy=False), y.astype(float, copy=False)
    if job.needs_unit_columns:
        X = X / tk.column_norms(X)
    return np.asfortranarray(X), y


def rss(X, y, coef):
    return tk.energy(y - X @ coef)


def greedy(solver, case):
    k = case.known["k"]
    if case.problem().is_complex:
        pursue = partial(pylops.optimization.sparsity.omp, niter_outer=k, niter_inner=k, sigma=0)
        peers = {"PyLops": lambda X, y: pursue(pylops.MatrixMult(X, dtype=complex), y)[0]}
        return Job(solver, peers, rss)
    peers = {
        "scikit-learn": partial(linear_model.orthogonal_mp, n_nonzero_coefs=k),
        "SPAMS": lambda X, y: spams.omp(column(y), X, L=k, numThreads=1).toarray()[:, 0],
    }
    return Job(solver, peers, rss, in_double=True)


def column(y):
    return np.asfortranarray(y[:, None])


def subsets(solver, case):
    k = case.known["k"]

    def l0learn(X, y):
        wide = X.astype(float, copy=False), y.astype(float, copy=False)
        model = fastsparsegams.fit(*wide, max_support_size=k + 1, intercept=False)
        fits = [coef for coef in model.coeffs[0].toarray().T if np.count_nonzero(coef) <= k]
        return min(fits, key=partial(rss, X, y))

    def splicing(X, y):
        return abess.LinearRegression(support_size=k, fit_intercept=False).fit(X, y).coef_

    return Job(solver, {"abess": splicing, "L0Learn": l0learn}, rss, needs_unit_columns=False)


def nonnegative(solver, case):
    peers = {"SciPy": lambda X, y: nnls(X, y)[0]}
    return Job("nnls:prune=false", peers, rss, False, {"k": None}, refit=False)


def lasso(solver, case):
    n = len(case.y)
    penalty = PENALTY * float(np.abs(case.y @ case.X / tk.column_norms(case.X)).max())

    def fitted(model, X, y, **settings):
        return model(penalty / n, fit_intercept=False, **settings).fit(X, y).coef_

    def homotopy(X, y):
        return spams.lasso(column(y), X, lambda1=penalty, numThreads=1).toarray()[:, 0]

    def loss(X, y, coef):
        return rss(X, y, coef) + 2 * penalty * np.abs(coef).sum()

    peers = {
        "scikit-learn": partial(fitted, linear_model.Lasso, tol=1e-6, max_iter=10**5),
        "celer": partial(fitted, celer.Lasso, tol=1e-6),
        "skglm": partial(fitted, skglm.Lasso, tol=1e-4 * penalty / n),
        "SPAMS": homotopy,
    }
    return Job(f"lasso:penalty={PENALTY}", peers, loss, True, {"k": None}, refit=False)


def reweighted(solver, case):
    """PyLops gets one short budget, with which it finds the support of every input."""
    settings = {"kind": "model", "epsI": 0.1, "nouter": 15, "iter_lim": 20}

    def irls(X, y):
        operator = pylops.MatrixMult(X, dtype=X.dtype)
        return pylops.optimization.sparsity.irls(operator, y, **settings)[0]

    return Job(solver, {"PyLops": irls}, partial(rss_of_strongest, case.known["k"]))


def rss_of_strongest(k, X, y, coef):
    A = X[:, np.argsort(-tk.column_norms(coef.reshape(len(coef), -1).T))[:k]]
    return rss(A, y, np.linalg.lstsq(A, y)[0])


def simultaneous(solver, case):
    k, one_group = case.known["k"], np.zeros(1, np.int32)

    def somp(X, y):
        return spams.somp(np.asfortranarray(y), X, one_group, L=k, numThreads=1).toarray()

    return Job(solver, {"SPAMS": somp}, rss)


def multi_task(solver, case):
    """The peers' k strongest rows count as their support, so they may stop early."""
    k, norms = case.known["k"], tk.column_norms(case.X)
    alpha = 0.3 * float((tk.column_norms(case.y.T @ case.X) / norms).max()) / len(case.y)

    def fitted(model, X, y, tol):
        return model(alpha, fit_intercept=False, tol=tol).fit(X, y).coef_.T

    peers = {
        "scikit-learn": partial(fitted, linear_model.MultiTaskLasso, tol=0.01),
        "celer": lambda X, y: mtl_path(X, y, alphas=[alpha], tol=0.01)[1][..., 0].T,
        "skglm": partial(fitted, skglm.MultiTaskLasso, tol=0.01 * alpha),
    }
    if case.X.dtype != float:  # They take double precision only.
        del peers["celer"], peers["skglm"]
    return Job(solver, peers, partial(rss_of_strongest, k))


JOBS = {
    "omp": greedy,
    "ols": greedy,
    "auto": subsets,
    "best-subset": subsets,
    "nnls": nonnegative,
    "lasso": lasso,
    "irls": reweighted,
    "somp": simultaneous,
    "cov-ml": multi_task,
    "cov-ml:early_stop=true": multi_task,
}


def job_for(solver, case):
    """Return the job on which a solver meets its peers, or None if no peer does it."""
    only_real = case.problem().is_complex and solver not in ("omp", "irls")
    if solver not in JOBS or case.known["k"] is None or only_real:
        return None
    return JOBS[solver](solver, case)
