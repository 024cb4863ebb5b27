import tracemalloc

import numpy as np
import pandas  # noqa: F401  (Its import must not count as memory.)
import pytest

import sparsekit as sk


@pytest.mark.parametrize("solver", ["omp", "nnls"])
def test_each_block_of_vectors_lands_in_its_place(solver):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((30, 1500)), np.zeros((30, 800))
    Y[:, 790], Y[:, 799] = X[:, 7], X[:, 3] + 2 * X[:, 900]
    counts = []
    batch = sk.solve_each(sk.Problem(X, Y, k=2), solver, progress=counts.append)
    np.testing.assert_allclose(X @ batch.coef, Y, atol=1e-9)
    assert batch.statuses[0] is sk.Status.NOTHING_TO_FIT
    assert batch.statuses[790] is sk.Status.EXACT_FIT
    assert sum(counts) == 800
    assert 1 < len(counts) < 800


def test_the_coefficients_are_made_dense_only_on_request(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((12, 400)), rng.standard_normal((12, 12_000))
    problem = sk.Problem(X, Y, k=2, intercept=True, keep=[5])
    sk.solve_each(problem, "omp")
    tracemalloc.start()
    batch = sk.solve_each(problem, "omp")
    assert len(batch.supports) == len(batch.to_pandas()) / 3 == 12_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < batch.coef.nbytes
    for vector in (0, 6000, 11_999):
        single = sk.solve(problem.replace(y=Y[:, vector]), "omp")
        np.testing.assert_allclose(batch.sparse_coef[:, [vector]].toarray()[:, 0], single.coef)
        np.testing.assert_array_equal(batch.supports[vector], single.support)
        assert batch.intercept[vector] == pytest.approx(single.intercept)
