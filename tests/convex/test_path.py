import numpy as np
import pytest
from sklearn.linear_model import Lasso

import sparsekit as sk
from planted import planted
from sparsekit_builtin import lasso_path


@pytest.mark.parametrize("amplitudes", ["any", "nonnegative"])
@pytest.mark.parametrize(
    "penalties", [None, np.geomspace(0.9, 1e-4, 60), [0.02, 1, 0.5, 0.02, 0.021, 0.001, 0.45]]
)
def test_every_point_of_a_wide_path_is_optimal(amplitudes, penalties):
    X, y, _ = planted(70, 900, 12, 0.5, seed=3)
    path = lasso_path(sk.Problem(X, y, amplitudes=amplitudes), penalties)
    norms, size = np.linalg.norm(X, axis=0), np.abs if amplitudes == "any" else np.positive
    slopes = (y - path.coef @ X.T) @ X / norms
    slopes /= path.penalties[:, None] * size(y @ X / norms).max()
    assert size(slopes).max() < 1 + 1e-7
    np.testing.assert_allclose(slopes[path.coef != 0], np.sign(path.coef[path.coef != 0]), 1e-7)
    assert (path.engine, path.status) == ("fast", sk.Status.CONVERGED)


@pytest.mark.parametrize("engine", ["cvxpy", "fast"])
def test_the_path_is_in_the_users_units_and_columns(engine):
    X, y, _ = planted(30, 12, 3, 0.3, seed=4)
    X, y, weights = 50 * X + 7, y + 100, np.linspace(0.5, 1.5, 30)
    X[:, 2] = 0
    problem = sk.Problem(X, y, intercept=True, weights=weights, normalize=False)
    path = lasso_path(problem, [0.01, 0.3, 1], engine=engine)
    largest = np.abs((weights * (y - np.average(y, weights=weights))) @ X).max() / 30
    for index, penalty in enumerate(path.penalties):
        peer = Lasso(penalty * largest, tol=1e-13).fit(X, y, sample_weight=weights)
        np.testing.assert_allclose(path.coef[index], peer.coef_, atol=1e-9)
        assert path.intercept[index] == pytest.approx(peer.intercept_)
        single = sk.solve(problem, f"lasso:engine={engine}:penalty={penalty}", refit=False)
        np.testing.assert_array_equal(path.supports[index], single.support)


@pytest.mark.parametrize("y", [[0, 0, 0], [0, 0, 1]])
def test_nothing_to_fit(y):
    path = lasso_path(sk.Problem(np.eye(3, 2), y))
    assert path.coef.shape == (100, 2)
    assert not path.coef.any()
    assert path.status is sk.Status.NOTHING_TO_FIT


@pytest.mark.parametrize("penalties", [[], [0], [2], [np.nan], ["a"], [[0.1]], [0.1j]])
def test_bad_penalties_are_refused(penalties):
    with pytest.raises(sk.InvalidOption, match="penalties"):
        lasso_path(sk.Problem(np.eye(2), [1, 2]), penalties)


def test_a_covariance_is_refused():
    with pytest.raises(sk.IncompatibleSolver, match="needs the vectors"):
        lasso_path(sk.Problem.from_covariance(np.eye(2), np.eye(2), 5))


@pytest.mark.parametrize(("noise", "amplitudes"), [(0, "any"), (0.5, "nonnegative")])
def test_a_fixed_penalty_keeps_every_lasso_entry(noise, amplitudes):
    """A refit would drop some of them: those it sets to zero."""
    for seed in range(6):
        X, y, _ = planted(30, 80, 6, noise, seed, values=(1.0,))
        problem = sk.Problem(X, y, amplitudes=amplitudes)
        result = sk.solve(problem, "lasso:penalty=0.05:engine=fast", refit=False)
        np.testing.assert_allclose(result.coef, lasso_path(problem, 0.05, engine="fast").coef[0])
