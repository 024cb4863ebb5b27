import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

import sparsekit as sk
from plain_rls import mean_solution, plain_rls
from planted import planted
from sparsekit_builtin.solvers.peeling.row_gram import RowGram
from sparsekit_builtin.solvers.peeling.subsets import Subsets, SubsetSolver
from sparsekit_builtin.solvers.peeling.system import PeeledSystem


def listed(subsets):
    rows = [subsets.rows(each) for each in range(len(subsets.drawn))]
    step = subsets.per_size
    return [rows[start : start + step] for start in range(0, len(rows), step)]


def fast_draws(n_rows, sizes, n_subsets, rng):
    return listed(Subsets.draw(n_rows, sizes, n_subsets, rng))


def assert_means_match(X, fractions, rng, n_subsets=20):
    y = rng.standard_normal(len(X))
    sizes = [max(1, int(fraction * min(X.shape))) for fraction in fractions]
    subsets = Subsets.draw(len(X), sizes, n_subsets, rng)
    assert [len(set(each[0])) for each in listed(subsets)] == sizes
    plain = np.array([mean_solution(X, y, each) for each in listed(subsets)])
    fast = SubsetSolver(X, y, RowGram(), subsets.drawn_are_dropped).means(subsets)
    assert np.abs(fast - plain).max() <= 1e-8 * np.abs(plain).max()


DESIGNS = {
    "wide": lambda rng: rng.standard_normal((35, 64)),
    "square": lambda rng: rng.standard_normal((50, 50)),
    "fewer columns than rows": lambda rng: rng.standard_normal((64, 45)),
    "half as many columns": lambda rng: rng.standard_normal((64, 30)),
    "tall": lambda rng: rng.standard_normal((400, 20)),
    "repeated rows": lambda rng: rng.standard_normal((25, 64))[rng.integers(25, size=40)],
    "low rank": lambda rng: rng.standard_normal((40, 12)) @ rng.standard_normal((12, 60)),
    "pooling": lambda rng: np.vstack([np.eye(6)[:, rng.integers(6, size=70)] for _ in range(5)]),
    "zero rows": lambda rng: rng.standard_normal((30, 50)) * (np.arange(30) % 9 > 0)[:, None],
    "uneven rows": lambda rng: rng.standard_normal((30, 50)) * np.logspace(-2, 2, 30)[:, None],
    "coherent": lambda rng: rng.standard_normal((30, 1)) + 0.01 * rng.standard_normal((30, 50)),
}


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("fractions", [np.linspace(0.85, 0.9, 5), [0.6], [0.3]], ids=str)
def test_means_equal_one_lstsq_per_subset(design, fractions):
    rng = np.random.default_rng(0)
    assert_means_match(DESIGNS[design](rng), fractions, rng)


@pytest.mark.parametrize(
    ("shape", "fraction"),
    [((140, 300), 0.6), ((200, 150), 0.7), ((150, 70), 0.9), ((600, 70), 0.9)],
    ids=["dropped rows", "dropped and kept rows", "kept rows", "no Gram matrix"],
)
@pytest.mark.parametrize("repeats", [0, 1])
def test_large_blocks_equal_one_lstsq_per_subset(shape, fraction, repeats):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    X[: repeats * len(X) // 30] = X[-1]
    sizes_of_every_remainder = fraction + np.arange(4) / min(shape)
    assert_means_match(X, sizes_of_every_remainder + 1e-9, rng, n_subsets=3)


@given(st.integers(1, 30), st.integers(1, 30), st.floats(0.05, 1), st.integers(0, 999))
def test_means_equal_lstsq_for_any_shape(n, d, fraction, seed):
    rng = np.random.default_rng(seed)
    assert_means_match(rng.choice([-1.0, 1.0], (n, d)), [fraction, 1], rng, n_subsets=110)


@pytest.mark.parametrize("n", [14, 22, 30, 250])
@pytest.mark.parametrize(
    ("solver", "settings"), [("rls", {}), ("rawls", {"fractions": [0.6], "flip": False})]
)
def test_whole_runs_equal_the_transcription(n, solver, settings):
    for seed in range(3):  # Too noisy to solve, so that equal answers mean equal steps.
        X, y, _ = planted(n, 24, 10, 4.0, seed)
        problem = sk.Problem(X, y, k=10, amplitudes="ternary")
        fast = sk.solve(problem, f"{solver}:n_subsets=6", seed=seed, refit=False)
        rng = np.random.default_rng(seed)
        plain = plain_rls(X, y, 10, rng, n_subsets=6, draw=fast_draws, **settings)
        np.testing.assert_array_equal(fast.coef, plain)


@pytest.mark.parametrize("amplitudes", ["any", "ternary"])
def test_the_updated_system_equals_one_formed_afresh(amplitudes):
    X, y, _ = planted(20, 204, 8, 1.0, seed=0)
    system = PeeledSystem(sk.Problem(X, y, k=8, amplitudes=amplitudes))
    for position in range(8):
        gram = system.X @ system.X.T
        np.testing.assert_allclose(system.row_gram.matrix(system.X), gram, atol=1e-10)
        if system.X.shape[1] >= 200:
            np.testing.assert_allclose(system.row_gram.inverse(), np.linalg.inv(gram), atol=1e-14)
        np.testing.assert_allclose(system.column_gram(), system.X.T @ system.X, atol=1e-10)
        system.peel(position, 1.0)
    chosen = X[:, system.support]
    coef = np.linalg.lstsq(chosen, y)[0] if amplitudes == "any" else np.ones(8)
    assert system.y @ system.X[:, 20] == pytest.approx((y - chosen @ coef) @ X[:, 20])


@pytest.mark.parametrize("amplitudes", ["any", "ternary"])
@pytest.mark.parametrize("design", ["square at the end", "a row of one column", "uneven rows"])
def test_means_stay_exact_as_columns_are_peeled(amplitudes, design):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((203 if design == "square at the end" else 30, 206))
    if design == "a row of one column":
        X[4] = np.arange(206) == 1
    if design == "uneven rows":
        X *= np.logspace(-2, 2, 30)[:, None]
    system = PeeledSystem(sk.Problem(X, rng.standard_normal(len(X)), amplitudes=amplitudes))
    for position in range(6):
        X, y = system.X, system.y
        subsets = Subsets.draw(len(X), [int(0.9 * len(X))], 2, rng)
        plain = mean_solution(X, y, listed(subsets)[0])
        fast = SubsetSolver(X, y, system.row_gram, True).means(subsets)[0]
        assert np.abs(fast - plain).max() <= 1e-8 * np.abs(plain).max()
        system.peel(position, 1.0)


def test_every_subset_is_equally_likely():
    subsets = Subsets.draw(6, [4], 6000, np.random.default_rng(0))
    _, counts = np.unique(listed(subsets)[0], axis=0, return_counts=True)
    assert len(counts) == 15
    assert chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize(("solver", "rate"), [("rls", 0.77), ("rawls", 0.36), ("ridge-peel", 0.8)])
def test_rate_on_the_papers_problem(solver, rate):
    hits = 0
    for seed in range(100):
        X, y, theta = planted(50, 64, 30, 0.5, seed)
        result = sk.solve(sk.Problem(X, y, k=30, noise_std=0.5, amplitudes="ternary"), solver)
        hits += np.array_equal(result.support, theta.nonzero()[0])
    assert hits / 100 == pytest.approx(rate, abs=0.13)


@pytest.mark.parametrize("solver", ["rls", "rawls", "ridge-peel"])
@pytest.mark.parametrize(
    ("values", "declared"),
    [
        ((0.1, -7, 30), "any"),
        ((0.1, 7, 30), "nonnegative"),
        ((1, 2, 5), (1, 2, 5)),
        ((-3, 3), (-3, 3)),
        ((-2,), (-2,)),
    ],
)
def test_amplitudes_other_than_plus_or_minus_one(solver, values, declared):
    X, y, theta = planted(60, 100, 6, 0.001, 3, values)
    result = sk.solve(sk.Problem(X, y, k=6, amplitudes=declared), solver)
    np.testing.assert_allclose(result.coef, theta, atol=0.001)


@pytest.mark.parametrize("solver", ["rls", "ridge-peel"])
def test_tall_designs_form_no_matrix_of_rows_by_rows(solver):
    X, y, theta = planted(5000, 10, 3, 0.1, 0)
    problem = sk.Problem(X, y, k=3)
    sk.solve(problem, solver)
    tracemalloc.start()
    support = sk.solve(problem, solver).support
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert support.tolist() == theta.nonzero()[0].tolist()
    assert peak < 10 * X.nbytes


def test_votes_that_cannot_matter_are_skipped_without_changing_the_answer():
    X, y, _ = planted(82, 100, 8, 6.0, seed=0)
    problem = sk.Problem(X, y, k=8, amplitudes="ternary")
    fast = sk.solve(problem, "rls:n_subsets=2", refit=False)
    plain = plain_rls(X, y, 8, np.random.default_rng(0), n_subsets=2, draw=fast_draws)
    np.testing.assert_array_equal(fast.coef, plain)


@pytest.mark.parametrize("name", ["rls", "rawls"])
def test_one_run_gives_the_answer_for_every_k(name):
    X, y, _ = planted(20, 40, 8, 2.0, seed=0)
    solver = sk.default_registry().solvers.create(name)
    steps = solver.run(sk.Problem(X, y), np.random.default_rng(0)).steps
    for k in range(1, 9):
        assert next(steps) == solver.run(sk.Problem(X, y, k=k), np.random.default_rng(0)).support


@pytest.mark.parametrize("solver", ["rls", "rawls"])
@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("amplitudes", ["any", "ternary"])
def test_a_result_says_when_it_is_not_the_papers_algorithm(solver, k, amplitudes):
    X, y, _ = planted(30, 40, 3, 0.1, seed=0)
    notes = sk.solve(sk.Problem(X, y, k=k, amplitudes=amplitudes), solver).notes
    assert any("not the paper's" in note for note in notes) == (amplitudes == "any")


@pytest.mark.parametrize(("large", "k"), [(1, 4), (300, 31)])
def test_a_tall_search_ends_when_only_noise_is_left_and_no_sooner(large, k):
    # Beside one large entry, many small and equal ones look like noise, one column at a time.
    rng = np.random.default_rng(0)
    X, theta = rng.standard_normal((130, 60)), np.r_[large, np.ones(k - 1)]
    result = sk.solve(sk.Problem(X, X[:, :k] @ theta + 0.1 * rng.standard_normal(130)), "rls")
    assert result.support.tolist() == list(range(k))
    assert max(each.k for each in result.path) < 48
