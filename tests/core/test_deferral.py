"""A result works out its details when they are read, and does not keep X alive for that."""

import copy
import gc
import pickle
import weakref
from dataclasses import fields, replace

import numpy as np
import pytest

import sparsekit as sk
from sparsekit.core.solving.seeds import make_rng


def doubtful(seed=0, shape=(30, 60)):
    """A problem whose column 0 has a near copy, so that the answer has a substitute."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal(shape)
    X[:, 1] = X[:, 0] + 1e-3 * X[:, 1]
    return sk.Problem(X, X[:, [0, 7, 9]].sum(axis=1) + 0.1 * rng.standard_normal(len(X)), k=3)


def assert_same(result, other):
    for field in fields(result):
        if field.name != "seconds":
            np.testing.assert_equal(getattr(result, field.name), getattr(other, field.name))


@pytest.mark.parametrize("solver", ["omp", "auto", "lasso"])
@pytest.mark.parametrize(
    "passed_on", [copy.copy, copy.deepcopy, replace, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_a_copy_of_an_unread_result_is_whole(solver, passed_on):
    read = sk.solve(doubtful(), solver)
    assert read.substitutes in ({0: [1]}, {1: [0]})
    assert_same(read, passed_on(sk.solve(doubtful(), solver)))


def test_a_pickle_holds_no_copy_of_x():
    problem = doubtful(shape=(300, 200))
    assert len(pickle.dumps(sk.solve(problem, "omp"))) < problem.X.nbytes / 20


@pytest.mark.parametrize("solver", ["omp", "auto"])
def test_collected_results_let_go_of_their_problems(solver):
    results, matrices = [], []
    gc.disable()  # No cycle may hold X either.
    try:
        for seed in range(12):
            problem = doubtful(seed)
            results.append(sk.solve(problem, solver))
            matrices.append(weakref.ref(problem.X))
        assert sum(each() is not None for each in matrices) <= 2
    finally:
        gc.enable()
    for seed, result in enumerate(results):
        assert_same(result, sk.solve(doubtful(seed), solver))


def test_changing_a_large_x_that_was_not_copied_changes_no_result():
    X = doubtful(shape=(1100, 2000)).X.astype(np.float32)
    y = X[:, [0, 7, 9]].sum(axis=1) + X[:, 1999]
    result = sk.solve(sk.Problem(X, y, k=3), "omp")
    expected = copy.copy(sk.solve(sk.Problem(X, y, k=3), "omp"))
    X[:] = 1
    assert result.substitutes
    assert_same(result, expected)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="'Result' object has no attribute 'suport'"):
        _ = sk.solve(doubtful(), "omp").suport


@pytest.mark.parametrize("seed", [0, 7, 2**70])
def test_a_solver_gets_numpys_generator_for_the_seed(seed):
    for _ in range(2):
        ours, theirs = make_rng(seed), np.random.default_rng(seed)
        assert ours.random() == theirs.random()
        for _ in range(2):
            assert [a.random() for a in ours.spawn(2)] == [b.random() for b in theirs.spawn(2)]
        assert pickle.loads(pickle.dumps(ours)).random() == theirs.random()
