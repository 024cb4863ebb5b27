"""A result works out its details when they are read, and does not keep X alive for that."""

import copy
import gc
import pickle
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import fields, replace

import numpy as np
import pytest

import sparsekit as sk
from sparsekit.core.model.symptoms import symptoms_of
from sparsekit.core.solving.seeds import make_rng
from sparsekit_builtin.solvers.greedy.omp import OMP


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


def test_an_unread_result_lists_its_fields_for_completion():
    assert {field.name for field in fields(sk.Result)} <= set(dir(sk.solve(doubtful(), "omp")))


class Faulty(sk.Solver):
    name = "faulty"

    def run(self, problem, rng):
        return sk.Estimate(support=[0, 7, 9], rivals=lambda fit: 1 / 0)


def test_a_fault_in_one_result_reaches_its_reader_and_no_later_solve():
    faulty = sk.solve(doubtful(), Faulty())
    assert all(sk.solve(doubtful(), "omp").substitutes for _ in range(4))
    with pytest.raises(ZeroDivisionError):
        _ = faulty.substitutes


class Failing(OMP):
    name = "failing"

    def run(self, problem, rng):
        return replace(super().run(problem, rng), rivals=lambda fit: 1 / 0)


def test_compare_charges_a_fault_in_the_details_to_its_solver():
    sizes = {"features": 40, "measurements": 30, "sparsity": 3, "noise": 0.1}
    rows = sk.compare([Failing(), "omp"], **sizes, trials=4, jobs=1)
    assert {row["solver"]: row["failures"] for row in rows} == {"failing": 4, "omp": 0}


def test_a_solver_may_reuse_what_it_returned():
    scores, stats, notes = np.zeros(60), {}, []

    class Thrifty(sk.Solver):
        name = "thrifty"

        def run(self, problem, rng):
            scores[:], notes[:] = abs(problem.y @ problem.X), [f"y starts at {problem.y[0]}."]
            stats["first"] = problem.y[0]
            return sk.Estimate(scores=scores, stats=stats, notes=notes)

    expected = copy.deepcopy(sk.solve(doubtful(0), Thrifty()))
    unread, _ = (sk.solve(doubtful(seed), Thrifty()) for seed in (0, 1))
    assert_same(unread, expected)


def test_the_details_of_a_large_problem_are_not_timed():
    class Slow(sk.Solver):
        name, capabilities = "slow", sk.Capabilities(any_matrix=True)

        def run(self, problem, rng):
            return sk.Estimate(support=[0, 7, 9], rivals=lambda fit: time.sleep(0.2) or [])

    problem = doubtful(shape=(1100, 2000))
    started = time.perf_counter()
    assert sk.solve(problem, Slow()).seconds < time.perf_counter() - started - 0.2


@pytest.mark.parametrize("refit", [True, False])
@pytest.mark.parametrize("change", ["rows", "support"])
def test_a_pursuits_coefficients_are_not_taken_for_another_fit(change, refit):
    class Wrapper(sk.Solver):
        name = "wrapper"

        def run(self, problem, rng):
            if change == "rows":
                return OMP().run(problem.replace(X=problem.X[:20], y=problem.y[:20]), rng)
            return replace(OMP().run(problem, rng), support=[2, 7, 9])

    problem = doubtful()
    result = sk.solve(problem, Wrapper(), refit=refit)
    expected = np.linalg.lstsq(problem.X[:, result.support], problem.y)[0]
    np.testing.assert_allclose(result.values, expected)


def test_under_robust_noise_a_pursuit_reports_the_fit_without_the_outliers():
    clean = doubtful(shape=(60, 80))
    y = clean.y + 20 * (np.arange(60) < 4)
    result = sk.solve(clean.replace(y=y, noise_model="robust"), "omp", refit=False)
    assert result.outliers.tolist() == [0, 1, 2, 3]
    expected = np.linalg.lstsq(clean.X[4:, result.support], y[4:])[0]
    np.testing.assert_allclose(result.values, expected)


def test_threads_may_solve_and_read_at_once():
    problems = [doubtful(seed) for seed in range(4)]
    expected = [copy.copy(sk.solve(each, "omp")) for each in problems]
    with ThreadPoolExecutor(4) as pool:
        solving = [pool.submit(sk.solve, each, "omp") for each in problems * 10]
        read = pool.map(lambda each: replace(each.result()), solving * 2)
        for result, other in zip(read, expected * 20, strict=True):
            assert_same(result, other)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_a_column_on_few_rows_is_noticed_in_any_unit(unit):
    residual = np.random.default_rng(0).uniform(-1, 1, 40)
    spread, single = np.ones((40, 1)) * unit, np.eye(40, 1) * unit
    assert symptoms_of(residual, spread).tails == 0
    assert symptoms_of(residual, single).tails == np.inf
