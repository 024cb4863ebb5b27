"""The work that `solve()` does around a solver, checked against the plain formulas."""

import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls

import sparsekit as sk
from planted import planted
from sparsekit import toolkit as tk
from sparsekit.testing import run_checks


def answering(**fields):
    """Return a solver that gives one fixed estimate."""

    class Fixed(sk.Solver):
        name = "fixed"
        capabilities = sk.Capabilities(complex=True, snapshots=True)

        def run(self, problem, rng):
            return sk.Estimate(**fields)

    return Fixed()


@given(
    seed=st.integers(0, 999),
    noise=st.sampled_from(["white", "weights", "noise_cov"]),
    intercept=st.booleans(),
    imaginary=st.sampled_from([0, 1j]),
    n_snapshots=st.sampled_from([1, 3]),
)
def test_the_refit_is_generalised_least_squares(seed, noise, intercept, imaginary, n_snapshots):
    rng = np.random.default_rng(seed)
    X = (rng.standard_normal((12, 6)) + imaginary * rng.standard_normal((12, 6)) + 5) * rng.random(
        6
    )
    Y, mixing = rng.standard_normal((12, n_snapshots)) + 3, np.eye(12)
    known = {}
    if noise == "weights":
        known["weights"] = rng.random(12) * (np.arange(12) > 0)
        mixing = np.diag(np.sqrt(known["weights"]))
    elif noise == "noise_cov":
        root = rng.standard_normal((12, 30)) + imaginary * rng.standard_normal((12, 30))
        known["noise_cov"] = root @ root.conj().T
        mixing = np.linalg.inv(np.linalg.cholesky(known["noise_cov"]))
    result = sk.solve(
        sk.Problem(X, Y, k=2, intercept=intercept, **known), answering(support=[4, 1])
    )
    columns = np.c_[X[:, [1, 4]], np.full(12, intercept)]
    expected = np.linalg.lstsq(mixing @ columns, mixing @ Y)[0]
    np.testing.assert_allclose(result.coef[[1, 4]].reshape(2, -1), expected[:2], atol=1e-8)
    np.testing.assert_allclose(result.intercept, expected[2], atol=1e-8)


def test_the_nonnegative_refit_drops_columns_that_it_does_not_use():
    X, y, _ = planted(30, 8, 8, 0.1, seed=0)
    result = sk.solve(sk.Problem(X, y, k=8, amplitudes="nonnegative"), answering(support=range(8)))
    np.testing.assert_allclose(result.coef, nnls(X, y)[0], atol=1e-10)
    assert result.support.tolist() == result.coef.nonzero()[0].tolist()


@pytest.mark.parametrize("alphabet", [(-2.0, 0.5, 3.0), (1j, -1j, 1, -1)])
def test_the_alphabet_refit_finds_the_best_values(alphabet):
    X, y, _ = planted(25, 4, 4, 2.0, seed=1, values=alphabet)
    result = sk.solve(sk.Problem(X, y, k=4, amplitudes=alphabet), answering(support=range(4)))
    best = min(product(alphabet, repeat=4), key=lambda values: np.linalg.norm(y - X @ values))
    np.testing.assert_allclose(result.coef, best)


@pytest.mark.parametrize("amplitudes", ["any", "ternary"])
@pytest.mark.parametrize("imaginary", [0, 1j])
def test_swap_losses_equal_a_refit_of_each_swap(amplitudes, imaginary):
    X, y, _ = planted(15, 9, 3, 1.0, seed=2)
    X = X + imaginary * planted(15, 9, 3, 1.0, seed=3)[0]
    problem = sk.Problem(X, y + 0 * imaginary, amplitudes=amplitudes)
    fit = sk.fit_support(problem, np.array([0, 1, 2]))
    losses = tk.swap_losses(problem, fit)
    for leaving, entering in product(range(3), range(3, 9)):
        A = X[:, np.where(fit.support == leaving, entering, fit.support)]
        options = [np.where(fit.support == leaving, sign, fit.coef) for sign in (-1, 1)]
        options = [np.linalg.lstsq(A, y)[0]] if amplitudes == "any" else options
        rss = min(np.linalg.norm(y - A @ coef) ** 2 for coef in options)
        assert losses[leaving, entering] == pytest.approx(rss - fit.rss)


def test_each_form_of_estimate_gives_a_support():
    X, y, theta = planted(30, 10, 2, 0.01, seed=4)
    truth = theta.nonzero()[0].tolist()
    for fields in (
        {"scores": abs(theta) + 0.1},
        {"scores": abs(theta) - 5},
        {"coef": theta + 0.01},
        {"support": range(10)},
        {"path": [[], truth[:1], list(range(10))]},
    ):
        assert sk.solve(sk.Problem(X, y, k=2), answering(**fields)).support.tolist() == truth


def test_without_refit_the_solvers_own_coefficients_come_back_in_user_units():
    X, y = np.diag([2.0, 4.0]), np.array([0, 10.0])
    result = sk.solve(sk.Problem(X, y, k=1), answering(coef=np.array([0, 0.5])), refit=False)
    np.testing.assert_allclose(X @ result.coef, 0.5 * y)


def test_a_solver_without_groups_is_given_whole_groups():
    X, _, _ = planted(60, 30, 0, 0, seed=5)
    y = X[:, [3, 4, 5, 21, 22]] @ [1, -2, 1, 3, 1] + 0.01 * X[::-1, 0]
    for k in (2, None):
        result = sk.solve(sk.Problem(X, y, k=k, groups=np.arange(30) // 3), "omp")
        assert result.support.tolist() == [3, 4, 5, 21, 22, 23]


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"support": [0, 0]},
        {"support": [-1]},
        {"support": [10]},
        {"support": [0.5]},
        {"scores": np.ones(3)},
        {"coef": np.full(10, np.nan)},
        {"coef": np.full(10, 1j)},
        {"scores": np.full(10, 1j)},
        {"powers": -np.ones(10)},
        {"steps": iter([[0]])},
        {"support": [0], "fit": sk.fit_support(sk.Problem(np.eye(2), [1, 2]), np.array([1]))},
        {"support": [0], "status": "time limit"},
        {"support": [0], "notes": "One sentence."},
    ],
)
def test_nonsense_from_a_solver_is_refused(fields):
    X, y, _ = planted(30, 10, 2, 0.01, seed=4)
    with pytest.raises(sk.SolverError, match="fixed returned an invalid answer"):
        sk.solve(sk.Problem(X, y, k=2), answering(**fields))


@pytest.mark.parametrize("amplitudes", ["any", "nonnegative"])
def test_bands_with_a_zero_column_or_only_noise(amplitudes):
    rng = np.random.default_rng(0)
    X, noise = rng.standard_normal((2, 20, 30)), rng.standard_normal((2, 20, 5))
    X[0, :, 3] = 0
    for y, support in ((noise, []), (noise + 5 * X[:, :, [3]] + 5 * X[:, :, [8]], [3, 8])):
        result = sk.solve(sk.Problem.from_bands(X, y, amplitudes=amplitudes), "somp")
        assert result.support.tolist() == support


@pytest.mark.parametrize("dtype", [np.float32, complex, int])
def test_a_matrix_stored_by_column_is_copied_whole(dtype):
    X = np.arange(3 * 1100).reshape(1100, 3).astype(dtype).T
    copy = sk.Problem(X, np.ones(3)).X
    assert copy.flags.c_contiguous
    np.testing.assert_array_equal(copy, X)


def test_a_problem_is_immutable_and_owns_its_data():
    X, y, _ = planted(5, 4, 1, 0, seed=0)
    problem = sk.Problem(X, y, k=1)
    X[0, 0] = 99
    assert problem.X[0, 0] != 99
    with pytest.raises(AttributeError):
        problem.k = 2
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(problem)).X[0, 0] = 1


def test_the_conformance_suite_catches_faulty_solvers():
    class Careless(sk.Solver):
        name = "careless"
        capabilities = sk.Capabilities(complex=True)

        def run(self, problem, rng):
            return sk.Estimate(scores=abs(problem.X.real.T @ problem.y.real))

    def failed(solver):
        return {outcome.name for outcome in run_checks(solver) if outcome.fault}

    assert failed(Careless()) == {"recovers complex data"}
    assert "recovers an easy problem" in failed(answering(support=[0]))


@pytest.mark.parametrize(("amplitudes", "values"), [("nonnegative", (0, 2)), ("ternary", (-1, 1))])
def test_a_covariance_does_not_contradict_true_amplitudes(amplitudes, values):
    rng = np.random.default_rng(0)
    X, theta = rng.standard_normal((20, 30)), rng.choice(values, (3, 100))
    Y = X[:, :3] @ theta + 0.01 * rng.standard_normal((20, 100))
    problem = sk.Problem.from_covariance(X, Y @ Y.T / 100, 100, k=3, amplitudes=amplitudes)
    result = sk.solve(problem, "somp")
    assert result.status == "finished"
    np.testing.assert_allclose(result.coef[:3], np.sqrt((theta**2).mean(axis=1)), atol=0.01)


@pytest.mark.parametrize(("amplitudes", "values"), [("binary", (0, 1)), ("ternary", (-1, 0, 1))])
def test_an_alphabet_leaves_room_for_zeros_within_rows_and_groups(amplitudes, values):
    rng = np.random.default_rng(0)
    X, theta = rng.standard_normal((30, 40)), np.zeros((40, 8))
    theta[:4] = rng.choice(values, (4, 8))
    theta[:4, 0] = 1, 0, 0, 1
    Y = X @ theta + 0.05 * rng.standard_normal((30, 8))
    joint = sk.Problem(X, Y, k=5, amplitudes=amplitudes)
    grouped = sk.Problem(X, Y[:, 0], k=3, amplitudes=amplitudes, groups=np.arange(40) // 2)
    for problem, truth in ((joint, theta), (grouped, theta[:, 0])):
        result = sk.solve(problem, answering(support=range(5)))
        np.testing.assert_array_equal(result.coef, truth)
        assert result.support.tolist() == [0, 1, 2, 3]
        assert result.status != "model does not fit"


@pytest.mark.parametrize(
    "known", [{"k": 10**400}, {"noise_std": 1e200}, {"names": 3}, {"amplitudes": None}]
)
def test_a_strange_declaration_is_refused_by_name(known):
    with pytest.raises(sk.InvalidProblem, match=f"^{next(iter(known))} is"):
        sk.Problem(np.eye(3), np.ones(3), **known)


def test_an_alphabet_may_be_a_set():
    assert sk.Problem(np.eye(3), np.ones(3), amplitudes={2, 0, 1}).amplitudes == (1, 2)


@pytest.mark.parametrize("amplitudes", ["ternary", "nonnegative"])
def test_an_empty_answer_says_when_the_amplitudes_ruled_out_a_good_fit(amplitudes):
    X, y, _ = planted(40, 60, 4, 1e-4, seed=0, values=(-0.01,))
    noise = planted(40, 60, 0, 0.01, seed=1)[1]
    for data, misfit in ((y, True), (noise, False)):
        result = sk.solve(sk.Problem(X, data, k=4, amplitudes=amplitudes), answering(support=[]))
        assert (result.status == "model does not fit") == misfit


def test_a_fit_that_any_columns_would_reach_says_so():
    X, y, _ = planted(5, 20, 2, 0.1, seed=0)
    for k, intercept, expected in ((5, False, True), (4, True, True), (4, False, False)):
        result = sk.solve(sk.Problem(X, y, k=k, intercept=intercept), answering(support=range(k)))
        assert any("other columns would fit" in note for note in result.notes) == expected


def test_columns_too_far_apart_to_share_a_unit_are_refused():
    X = np.diag([1e-90, 1e90, 0])
    assert sk.solve(sk.Problem(X, [1, 0, 0], k=1), "stg").support.tolist() == [0]
    with pytest.raises(sk.InvalidProblem, match="cannot share a unit"):
        sk.Problem(X, [1, 0, 0], normalize=False)
    assert sk.Problem(X[1:], [1, 0], normalize=False).n_features == 3
