import numpy as np
import pytest
from scipy.optimize import nnls

import sparsekit as sk
from planted import planted


def spectra(n_vectors):
    """A library of near-duplicates of four smooth spectra, and noisy mixtures of them."""
    rng, bands = np.random.default_rng(0), np.linspace(0, 1, 60)[:, None]
    materials = np.exp(-(((bands - [0.1, 0.4, 0.6, 0.9]) / 0.25) ** 2))
    X = np.repeat(materials, 20, axis=1) * (1 + 0.03 * rng.standard_normal((60, 80)))
    return X, materials @ rng.random((4, n_vectors)) + 0.01 * rng.standard_normal((60, n_vectors))


@pytest.mark.parametrize("shape", [(80, 40), (60, 100), (50, 300)])
@pytest.mark.parametrize(("noise", "declared"), [(0, 0), (0, None), (0.05, 0.05), (0.05, None)])
def test_positive_is_not_the_same_as_present(shape, noise, declared):
    found = 0
    for seed in range(8):
        X, y, theta = planted(*shape, 3, noise, seed, values=(1.0, 2.0))
        result = sk.solve(sk.Problem(X, y, noise_std=declared), "nnls:engine=fast")
        found += np.array_equal(result.support, theta.nonzero()[0])
        assert not noise or np.count_nonzero(nnls(X, y)[0]) > 10
    assert found >= 7


@pytest.mark.parametrize("noise", [0, 0.05])
def test_both_engines_take_the_same_one_of_many_exact_fits(noise):
    X, y, _ = planted(15, 80, 3, noise, seed=1, values=(1.0,))
    slow, fast = (
        sk.solve(sk.Problem(X, y), f"nnls:prune=false:engine={engine}", refit=False)
        for engine in ("cvxpy", "fast")
    )
    np.testing.assert_allclose(slow.coef, fast.coef, atol=1e-7)


def test_a_library_of_near_duplicates_keeps_the_nnls_residual_and_says_so():
    X, Y = spectra(1)
    problem = sk.Problem(X, Y, amplitudes="nonnegative")
    result = sk.solve(problem, "nnls")
    assert np.linalg.norm(Y[:, 0] - X @ result.coef) == pytest.approx(nnls(X, Y[:, 0])[1])
    assert any("near-duplicates" in note for note in result.notes)
    assert len(sk.solve(problem, "nnls:prune=true").support) < len(result.support)


def test_choosing_nnls_declares_non_negativity():
    X, y, _ = planted(40, 12, 6, 0.01, seed=2)
    for k in (None, 3, 10):
        result = sk.solve(sk.Problem(X, y, k=k), "nnls")
        assert result.coef.min() >= 0
    y = X[:, :2] @ [3, -1]
    assert sk.solve(sk.Problem(X, y), "nnls").status is sk.Status.MISFIT
    both_signs = sk.solve(sk.Problem(np.hstack([X, -X]), y), "nnls")
    assert both_signs.support.tolist() == [0, 13]
    for refused in (sk.Problem(X, y, amplitudes="ternary"), sk.Problem(X, 1j * y)):
        with pytest.raises(sk.IncompatibleSolver, match="nnls"):
            sk.solve(refused, "nnls")


@pytest.mark.parametrize("engine", ["cvxpy", "fast"])
def test_an_iteration_cap_returns_the_best_point_so_far(engine):
    X, y, _ = planted(60, 40, 8, 0.1, seed=3, values=(1.0,))
    solver = f"nnls:engine={engine}:max_iterations=3:prune=false"
    result = sk.solve(sk.Problem(X, y), solver, refit=False)
    assert result.status is sk.Status.ITERATION_LIMIT
    assert result.coef.min() >= 0
    assert nnls(X, y)[1] < np.linalg.norm(y - X @ result.coef) < np.linalg.norm(y)


@pytest.mark.parametrize("known", [{}, {"k": 3}, {"noise_std": 0.01}, {"intercept": True}])
@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("kind", ["library", "tall", "wide"])
def test_solve_each_is_solve_on_each_vector(kind, refit, known):
    X, Y = spectra(4)
    if kind != "library":
        rng = np.random.default_rng(5)
        X = rng.standard_normal((40, 20) if kind == "tall" else (20, 70))
        Y = X[:, :3] @ rng.uniform(1, 2, (3, 4)) + 0.01 * rng.standard_normal((len(X), 4))
    Y = np.column_stack([Y * [1, 1, 1e-9, 1], 0 * Y[:, 0], X[:, 5], X[:, 1] + X[:, -1]])
    Y = np.column_stack([Y, Y[:, 0] - 2 * X[:, 7], -Y[:, 0]])
    batch = sk.solve_each(sk.Problem(X, Y, **known), "nnls", refit=refit)
    answers = zip(Y.T, batch.coef.T, batch.supports, batch.statuses, strict=True)
    for y, coef, support, status in answers:
        single = sk.solve(sk.Problem(X, y, **known), "nnls:engine=fast", refit=refit)
        np.testing.assert_array_equal(support, single.support)
        assert status is single.status
        np.testing.assert_allclose(coef, single.coef, atol=1e-7 * np.linalg.norm(y))


@pytest.mark.parametrize(("solver", "k"), [("nnls", 3), ("nnls:prune=false", None)])
def test_solve_each_draws_the_line_of_a_misfit_where_solve_does_and_reports_progress(solver, k):
    rng = np.random.default_rng(1)
    X = rng.standard_normal((40, 12)) + rng.standard_normal((40, 1))
    y = X[:, :3].sum(axis=1) + 0.2 * rng.standard_normal(40)
    Y, counts = y[:, None] - X[:, [5]] * np.linspace(0, 0.8, 70), []
    batch = sk.solve_each(sk.Problem(X, Y, k=k), solver, progress=counts.append)
    expected = [sk.solve(sk.Problem(X, y, k=k), f"{solver}:engine=fast").status for y in Y.T]
    assert list(batch.statuses) == expected
    assert set(expected) == {sk.Status.CONVERGED, sk.Status.MISFIT}
    assert sum(counts) == 70
    assert 1 < len(counts) < 70


@pytest.mark.parametrize("engine", ["cvxpy", "fast"])
@pytest.mark.parametrize("levels", [2, 3, 6])
def test_columns_that_cancel_do_not_grow_together(engine, levels):
    # Once centred, the indicators of all levels of a factor sum to zero.
    for seed in range(10):
        rng = np.random.default_rng(seed)
        A, indicators = rng.standard_normal((60, 8)), np.eye(levels)[np.arange(60) % levels]
        X, y = np.c_[A, indicators], A[:, 1] + 2 * A[:, 4] + 0.1 * rng.standard_normal(60)
        problem = sk.Problem(X, y, intercept=True)
        coef = sk.solve(problem, f"nnls:engine={engine}:prune=false", refit=False).coef
        X, y = X - X.mean(axis=0), y - y.mean()
        assert np.linalg.norm(y - X @ coef) == pytest.approx(nnls(X, y)[1], rel=1e-6)
        assert coef[8:].min() == 0
        assert sk.solve(problem.replace(k=2), f"nnls:engine={engine}").support.tolist() == [1, 4]
