import numpy as np
import pytest
from sklearn.linear_model import Lasso

import sparsekit as sk
from sparsekit_builtin._kernels.coordinate_descent import relax
from sparsekit_builtin.solvers.convex.working_set import WorkingSet


@pytest.mark.parametrize("imaginary", [0, 1j])
def test_a_working_set_keeps_its_gram_matrix_as_columns_come_and_go(imaginary):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((13, 200)) + imaginary * rng.standard_normal((13, 200))
    norms = np.linalg.norm(X, axis=0)
    chosen = WorkingSet(sk.Problem(X, X[:, 0]).matrix.unit())
    for new in np.split(rng.permutation(200), 10):
        chosen.add(new)
        chosen.keep(np.flatnonzero(rng.random(len(chosen)) < 0.8))
        A, count = (X / norms)[:, chosen.columns], len(chosen)
        np.testing.assert_allclose(chosen.atoms, A.T)
        np.testing.assert_allclose(chosen.gram()[:count, :count], A.T @ A.conj(), atol=1e-14)


@pytest.mark.parametrize("positive", [False, True])
def test_coordinate_descent_reaches_the_lasso(positive):
    # The exact method that follows it would hide a wrong guess, at a cost in time.
    rng = np.random.default_rng(0)
    atoms, y = rng.standard_normal((12, 30)), rng.standard_normal(30)
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    coef, residual, upper = np.zeros(12), y.copy(), np.full(12, 0.3)
    relax(atoms, np.full(12, -np.inf if positive else -0.3), upper, coef, residual, 100)
    peer = Lasso(0.3 / 30, fit_intercept=False, positive=positive, tol=1e-13).fit(atoms.T, y)
    np.testing.assert_allclose(coef, peer.coef_, atol=1e-9)
    np.testing.assert_allclose(residual, y - coef @ atoms, atol=1e-12)
