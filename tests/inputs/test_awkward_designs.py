"""Every solver on coherent, repeated, empty and badly scaled designs."""

from itertools import combinations

import numpy as np
import pytest

import sparsekit as sk
from awkward import DESIGNS, response, rss

each_design = pytest.mark.parametrize("design", DESIGNS, ids=lambda each: each.__name__)


def test_no_solver_crashes_or_prints(case, capfd):
    rng, solver = np.random.default_rng(12), case.solver
    if "effort" in solver.options():
        solver = f"{solver.name}:effort=0.02"
    for design, shape in zip(DESIGNS, [(12, 7), (5, 11), (2, 3)] * 3, strict=True):
        X, y = design(rng, *shape), np.empty((shape[0], 1 if case.able.single_vector else 6))
        y.T[:] = [response(rng, X, rng.integers(3), rng.choice([0, 0.1])) for _ in y.T]
        known = {"k": rng.choice([None, 1]), "intercept": rng.choice([None, True])}
        result = sk.solve(sk.Problem(X, y, amplitudes=case.amplitudes, **known), solver)
        assert np.isfinite(result.coef).all(), design.__name__
    assert not capfd.readouterr().out  # LAPACK writes there itself, past `sys.stdout`.


@each_design
def test_the_default_equals_brute_force(design):
    rng = np.random.default_rng(1)
    for _ in range(8):
        n, d, intercept = rng.choice([14, 40]), rng.integers(3, 13), rng.random() < 0.5
        X, k = design(rng, n, d), rng.integers(1, d + 1)
        y = response(rng, X, k, rng.choice([0.001, 0.1, 1]))
        found = sk.solve(sk.Problem(X, y, k=k, intercept=intercept, noise_model="gaussian"))
        X, y = X - intercept * X.mean(axis=0), y - intercept * y.mean()
        least = min(rss(X, y, columns) for columns in combinations(range(d), k))
        assert rss(X, y, found.support) <= least * (1 + 1e-5) + 1e-18 * (y @ y)


@each_design
def test_the_default_costs_no_more_than_a_cheap_solver(design):
    rng = np.random.default_rng(2)
    for n, d in [(40, 10), (30, 30), (30, 60)]:
        X = design(rng, n, d)
        problem = sk.Problem(X, response(rng, X, 4, 0.05), intercept=False, noise_model="gaussian")
        paths = [sk.solve(problem, each).path for each in ("auto", "omp", "ols", "lasso")]
        ours, *theirs = (min((size.cost for size in path), default=0) for path in paths)
        assert ours <= min(theirs) + 1e-3
