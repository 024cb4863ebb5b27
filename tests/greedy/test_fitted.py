"""Where a pursuit's own coefficients are reported in place of a refit, they equal that refit."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sparsekit as sk


@pytest.mark.parametrize("solver", ["omp", "ols", "somp"])
@given(
    seed=st.integers(0, 10**6),
    shape=st.sampled_from([(20, 40), (120, 600), (700, 100)]),
    shared=st.sampled_from([0, 1, 30, 1e4]),
    noise=st.sampled_from([0, 0.1]),
    is_complex=st.booleans(),
    normalize=st.booleans(),
    intercept=st.booleans(),
)
def test_coefficients_are_those_of_least_squares(
    solver, seed, shape, shared, noise, is_complex, normalize, intercept
):
    rng = np.random.default_rng(seed)

    def draw(*size):
        return rng.standard_normal(size) + (1j * rng.standard_normal(size) if is_complex else 0)

    each = (3,) if solver == "somp" else ()
    X = draw(*shape) + shared * draw(shape[0], 1)
    y = X[:, :3] @ draw(3, *each) + noise * draw(shape[0], *each)
    X *= 10.0 ** rng.integers(-3, 3, shape[1])
    result = sk.solve(sk.Problem(X, y, k=5, normalize=normalize, intercept=intercept), solver)

    A = np.column_stack([X[:, result.support], np.ones((len(y), int(intercept)))])
    norms, k = np.linalg.norm(A, axis=0), len(result.support)
    expected = np.linalg.lstsq(A / norms, y)[0][:k]
    found = (result.values.T * norms[:k]).T
    np.testing.assert_allclose(found, expected, atol=1e-13 * (10 + shared) * np.linalg.norm(y))
    # An exact fit keeps no column that it does not need.
    assert np.abs(found.reshape(k, -1)).max(axis=1).min() > 1e-11 * np.linalg.norm(y)


def test_a_fit_on_single_columns_is_not_reported_for_groups():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 40))
    y = X[:, [0, 9]].sum(axis=1) + 0.1 * rng.standard_normal(60)
    problem = sk.Problem(X, y, k=2, groups=np.arange(40) // 4)
    refitted, own = (sk.solve(problem, "omp", refit=refit) for refit in (True, False))
    np.testing.assert_allclose(own.coef, refitted.coef)
    assert np.count_nonzero(own.coef) == 8
