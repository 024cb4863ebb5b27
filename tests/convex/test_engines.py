"""Both engines against optimality conditions, each other, scikit-learn and SciPy."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog, nnls
from sklearn.linear_model import Lasso

import sparsekit as sk
from planted import unscaled
from sparsekit_builtin._kernels.active_set import nonnegative_qp
from sparsekit_builtin.solvers.convex.cvxpy_engine import _kept_program
from sparsekit_builtin.solvers.convex.subproblem import Subproblem

both_engines = pytest.mark.parametrize("engine", ["cvxpy", "fast"])
KINDS = ["gaussian", "correlated", "positive", "ties", "low rank", "pools"]


def design(kind, n, d, seed=0):
    """Unit columns, and a unit y."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, d))
    if kind == "correlated":
        for j in range(1, d):
            X[:, j] = 0.95 * X[:, j - 1] + 0.3 * X[:, j]
    elif kind == "positive":
        X = rng.random((n, d))
    elif kind == "ties":  # Few distinct values: copies, and many equal correlations.
        X = np.sign(X)
        X[:, d // 2 :] = X[:, : d - d // 2]
    elif kind == "low rank":
        X = rng.standard_normal((n, 3)) @ rng.standard_normal((3, d))
    elif kind == "pools":
        X = (X > 0.5) + 0.0
        X[rng.integers(n, size=d), np.arange(d)] = 1
    y = X[:, :3] @ [1, 1, 1][:d] + (0.5 if kind == "ties" else 0.3 * rng.standard_normal(n))
    return X / np.linalg.norm(X, axis=0), y / np.linalg.norm(y)


def violation(X, y, coef, weights, tilt=0.0, nonnegative=False):
    slopes = X.conj().T @ (y - X @ coef) + tilt
    outside = (slopes if nonnegative else np.abs(slopes)) - weights
    assert not nonnegative or coef.min() >= 0
    return np.where(coef != 0, np.abs(slopes - weights * np.sign(coef)), outside).max()


@given(
    st.sampled_from(KINDS),
    st.sampled_from([1, 2, 7, 30, 61]),
    st.sampled_from([1, 3, 20, 90, 450, 1500]),
    st.booleans(),
    st.integers(0, 10**6),
)
@pytest.mark.parametrize("round_", range(6))
def test_fast_engine_is_optimal_through_any_sequence_of_weights(
    round_, kind, n, d, nonnegative, seed
):
    X, y = design(kind, n, d, seed + round_)
    program, rng = Subproblem(unscaled(X, y), "fast", nonnegative), np.random.default_rng(seed)
    for penalty in 10 ** rng.uniform(-6, 0, 4):
        weights = rng.uniform(0.1, 2, d) * (rng.random(d) > rng.choice([0, 0.1]))
        tilt = weights * rng.choice([-1, 0, 0, 0.5, 1], d) * rng.integers(2)
        coef = program.solve(penalty, weights, tilt)
        slack = 1e-9 * (1 + np.abs(coef).sum())
        assert violation(X, y, coef, penalty * weights, penalty * tilt, nonnegative) < slack
    assert program.status is sk.Status.CONVERGED


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(20, 45), (60, 12)])
@pytest.mark.parametrize("nonnegative", [False, True])
def test_engines_agree_with_zero_weights_and_a_tilt(kind, shape, nonnegative):
    X, y = design(kind, *shape)
    weights = np.random.default_rng(1).uniform(0.5, 1.5, shape[1])
    weights[[1, 4]] = 0
    tilt = 0.9 * weights * (np.arange(shape[1]) % 5 == 0)
    slow, fast = (Subproblem(unscaled(X, y), name, nonnegative) for name in ("cvxpy", "fast"))
    for penalty in (0.1, 0.003):
        one, other = slow.solve(penalty, weights, tilt), fast.solve(penalty, weights, tilt)
        assert violation(X, y, one, penalty * weights, penalty * tilt, nonnegative) < 1e-6
        np.testing.assert_allclose(X @ one, X @ other, atol=1e-6)  # θ itself need not be unique.
        if kind in ("gaussian", "correlated", "positive"):
            np.testing.assert_array_equal(one != 0, other != 0)


@both_engines
@pytest.mark.parametrize("kind", ["gaussian", "correlated"])
@pytest.mark.parametrize("unit", [1e-12, 1, 1e12])
@pytest.mark.parametrize("positive", [False, True])
def test_a_given_penalty_is_the_lasso_of_scikit_learn(engine, kind, unit, positive):
    X, y = design(kind, 30, 50)
    alpha = 0.05 * np.abs(X.T @ y).max() / 30
    peer = Lasso(alpha, fit_intercept=False, positive=positive, tol=1e-13, max_iter=10**6)
    expected, scales = peer.fit(X, y).coef_, np.logspace(-3, 3, 50)
    amplitudes = "nonnegative" if positive else "any"
    problem = sk.Problem(unit * X * scales, unit * y, amplitudes=amplitudes)
    result = sk.solve(problem, f"lasso:penalty=0.05:engine={engine}", refit=False)
    np.testing.assert_array_equal(result.support, expected.nonzero()[0])
    np.testing.assert_allclose(result.coef * scales, expected, atol=1e-7)
    assert result.stats["engine"] == engine


@both_engines
def test_without_normalize_the_penalty_falls_on_the_raw_coefficients(engine):
    X, y = design("gaussian", 30, 50)
    X = X * np.logspace(-1, 1, 50)
    peer = Lasso(0.02 * np.abs(X.T @ y).max() / 30, fit_intercept=False, tol=1e-13, max_iter=10**6)
    problem = sk.Problem(X, y, normalize=False)
    result = sk.solve(problem, f"lasso:penalty=0.02:engine={engine}", refit=False)
    np.testing.assert_allclose(result.coef, peer.fit(X, y).coef_, atol=1e-7)


@both_engines
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("unit", "shape"), [(1e-12, (40, 25)), (1e12, (40, 25)), (1, (18, 500))])
def test_nnls_is_that_of_scipy(engine, kind, unit, shape):
    X, y = design(kind, *shape)
    expected = nnls(X, y)[0]
    problem = sk.Problem(X, unit * y)
    coef = sk.solve(problem, f"nnls:prune=false:engine={engine}", refit=False).coef / unit
    assert coef.min() >= 0
    np.testing.assert_allclose(X @ coef, X @ expected, atol=1e-6)


@both_engines
@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize(("k", "d"), [(3, 60), (18, 60), (18, 500)])
def test_the_equality_form_is_the_linear_program(engine, nonnegative, k, d):
    X, _ = design("gaussian", 20, d)
    y = X[:, :k].sum(axis=1)
    y /= np.linalg.norm(y)
    weights = np.random.default_rng(2).uniform(0.5, 1.5, d)
    weights[7] = 0
    sides = 1 if nonnegative else 2
    best = linprog(np.tile(weights, sides), A_eq=np.hstack([X, -X][:sides]), b_eq=y)
    coef = Subproblem(unscaled(X, y), engine, nonnegative).solve(0.0, weights)
    np.testing.assert_allclose(X @ coef, y, atol=1e-8)
    assert weights @ np.abs(coef) == pytest.approx(best.fun, rel=1e-7)
    assert np.count_nonzero(coef) == np.count_nonzero(best.x > 1e-9)


@both_engines
@pytest.mark.parametrize("kind", ["gaussian", "low rank"])
def test_an_impossible_equality_gives_the_least_residual(engine, kind):
    X, y = design(kind, 30, 12)
    coef = Subproblem(unscaled(X, y), engine, nonnegative=True).solve(0.0)
    assert np.linalg.norm(y - X @ coef) == pytest.approx(nnls(X, y)[1], abs=1e-6)


@pytest.mark.parametrize("shape", [(15, 30), (30, 8), (25, 200)])
@both_engines
def test_complex_solutions_are_optimal(shape, engine):
    (A, a), (B, b) = design("gaussian", *shape), design("gaussian", *shape, seed=1)
    X, y = (A + 1j * B) / 2**0.5, (a + 1j * b) / 2**0.5
    tilt = 0.6j * (np.arange(shape[1]) % 3 == 0)
    program = Subproblem(unscaled(X, y), engine)
    for penalty in (0.05, 0.2):
        coef = program.solve(penalty, tilt=tilt)
        assert violation(X, y, coef, penalty, penalty * tilt) < 1e-5
    assert 0 < np.count_nonzero(coef) < shape[1]
    assert program.stats["engine"] == engine


@both_engines
def test_complex_data_with_real_positive_amplitudes(engine):
    X = design("gaussian", 12, 30)[0] + 1j * design("gaussian", 12, 30, seed=1)[0]
    problem = sk.Problem(X, X[:, [2, 9]] @ [1, 2], noise_std=0, amplitudes="nonnegative")
    result = sk.solve(problem, f"nnls:engine={engine}")
    assert result.support.tolist() == [2, 9]
    np.testing.assert_allclose(result.coef[[2, 9]], [1, 2])


def test_auto_picks_by_size_and_kind():
    def engine(n, d, factor=1):
        X, y = design("gaussian", n, d)
        return sk.solve(sk.Problem(X, factor * y), "lasso:penalty=0.5").stats["engine"]

    assert [engine(64, 64), engine(65, 64), engine(65, 64, 1j)] == ["cvxpy", "fast", "fast"]


def test_complex_descent_finishes_on_a_fine_grid():
    X = np.exp(1j * np.pi * np.outer(np.arange(6), np.linspace(-0.1, 0.1, 40))) / 6**0.5
    y = X[:, 10] + 1j * X[:, 25]
    y /= np.linalg.norm(y)
    program = Subproblem(unscaled(X, y), "fast")
    assert violation(X, y, program.solve(1e-3), 1e-3) < 1e-9
    assert program.status is sk.Status.CONVERGED
    capped = sk.solve(sk.Problem(X, y), "lasso:engine=fast:penalty=0.01:max_iterations=2")
    assert capped.status is sk.Status.ITERATION_LIMIT


def test_cvxpy_compiles_once(monkeypatch):
    from cvxpy.reductions.solvers.solving_chain import SolvingChain

    compiled, original = [], SolvingChain.apply
    monkeypatch.setattr(
        SolvingChain, "apply", lambda *args, **kw: compiled.append(1) or original(*args, **kw)
    )
    _kept_program.cache_clear()
    for seed in range(2):
        result = sk.solve(sk.Problem(*design("gaussian", 15, 20, seed), k=3), "irl1:engine=cvxpy")
        assert result.stats["n_solves"] > 3
    assert len(compiled) == 1


def test_a_kept_cvxpy_program_carries_nothing_between_fits_or_threads(monkeypatch):
    import cvxpy

    def fit(seed, cap="none"):
        solver = f"lasso:engine=cvxpy:penalty=0.1:max_iterations={cap}"
        return sk.solve(sk.Problem(*design("gaussian", 15, 20, seed)), solver, refit=False)

    _kept_program.cache_clear()
    first = [fit(seed).coef for seed in range(2)]
    assert fit(0, cap=2).status is sk.Status.ITERATION_LIMIT
    np.testing.assert_array_equal(fit(0).coef, first[0])

    both_ready, solve = threading.Barrier(2), cvxpy.Problem.solve

    def solve_together(*args, **settings):
        both_ready.wait(60)
        return solve(*args, **settings)

    monkeypatch.setattr(cvxpy.Problem, "solve", solve_together)
    with ThreadPoolExecutor(2) as pool:
        np.testing.assert_array_equal([result.coef for result in pool.map(fit, range(2))], first)


@pytest.mark.parametrize("solver", ["nnls", "irl1"])
def test_the_fast_engine_needs_less_memory_than_a_wide_x(solver):
    problem = sk.Problem(*design("gaussian", 120, 4000), k=3)
    sk.solve(problem, solver)
    tracemalloc.start()
    sk.solve(problem, solver)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < problem.X.nbytes


def test_the_working_set_does_not_grow_with_the_number_of_solves():
    X, y = design("gaussian", 60, 4000)
    program, rng = Subproblem(unscaled(X, y), "fast"), np.random.default_rng(0)
    program.solve(0.01)
    tracemalloc.start()
    for _ in range(20):
        program.solve(0.01, rng.lognormal(0, 2, 4000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes


def test_the_cap_counts_the_steps_of_a_whole_solve():
    problem = sk.Problem(*design("gaussian", 150, 2000))
    statuses = []
    for cap in (60, 10_000):  # No single working set takes 60 steps.
        program = Subproblem(problem, "fast", max_iterations=cap)
        program.solve(0.9 * program.largest_penalty)
        program.solve(1e-3)
        statuses.append(program.status)
    assert statuses == [sk.Status.ITERATION_LIMIT, sk.Status.CONVERGED]


def test_cvxpy_memory_is_linear_in_the_columns():
    def peak(d):
        problem = sk.Problem(*design("gaussian", 5, d))
        tracemalloc.start()
        Subproblem(problem, "cvxpy").solve(0.1)
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    peak(10)
    assert peak(4000) < 5 * peak(1000)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("warm", [False, True])
def test_the_gram_form_solves_nnls_in_any_units(kind, warm):
    X, y = design(kind, 25, 40)
    scales = np.logspace(-6, 6, 40)
    scaled = X * scales
    coef, optimal = nonnegative_qp(scaled.T @ scaled, scaled.T @ y, 1 / scales if warm else None)
    assert optimal
    assert violation(X, y, coef * scales, 0.0, nonnegative=True) < 1e-9


def test_more_steps_never_fit_worse():
    X, y = design("correlated", 40, 60)
    runs = [nonnegative_qp(X.T @ X, X.T @ y, max_steps=steps) for steps in (1, 3, 8, 1000)]
    residuals = [np.linalg.norm(y - X @ coef) for coef, _ in runs]
    assert [optimal for _, optimal in runs] == [False, False, False, True]
    assert 1 > residuals[0] > residuals[1] > residuals[2] > residuals[3]


def test_a_failure_of_cvxpy_is_not_reported_with_an_earlier_status(monkeypatch):
    import cvxpy

    solve = cvxpy.Problem.solve
    _kept_program.cache_clear()

    def fails_the_second_time(self, *args, **settings):
        if self.status is not None:
            raise cvxpy.SolverError
        return solve(self, *args, **settings)

    monkeypatch.setattr(cvxpy.Problem, "solve", fails_the_second_time)
    X = np.random.default_rng(0).standard_normal((10, 15))
    with pytest.raises(sk.SolverError, match="solver_error"):
        sk.solve(sk.Problem(X, X[:, :2].sum(axis=1), k=2, noise_std=0.1), "irl1:engine=cvxpy")
