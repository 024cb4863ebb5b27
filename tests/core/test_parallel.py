import os
import pickle
import threading
import time

import cloudpickle
import numpy as np
import pytest

import sparsekit as sk
from planted import planted
from sparsekit import toolkit
from sparsekit.analysis import validation
from sparsekit.analysis.posterior import tempering
from sparsekit.core import parallel, processes
from sparsekit.core.solving import batch


@pytest.fixture(params=["forked", "started"])
def two_cores(monkeypatch, request):
    if request.param == "started":
        monkeypatch.setattr(processes, "can_fork", lambda: False)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr(parallel, "usable_cores", lambda: 2)
    monkeypatch.setattr(parallel, "_REPAYS_FORK", 1e-9)
    monkeypatch.setattr(parallel, "_REPAYS_START", 1e-9)


def slow_here(flag, elsewhere):
    """Return a function that dawdles in this process until another one has called it."""
    home = os.getpid()

    def function(item):
        if os.getpid() != home:
            flag.touch()
            return elsewhere(item)
        for _ in range(3000 * (item > 1)):
            if not flag.exists():
                time.sleep(0.01)
        return item, "here"

    return function


def test_another_process_shares_the_work_and_starts_no_more(two_cores, tmp_path):
    function = slow_here(tmp_path / "flag", lambda item: (item, parallel.cores_for_one_call()))
    items, places = zip(*parallel.in_processes(function, range(50)), strict=True)
    assert items == tuple(range(50))
    assert set(places) == {"here", 1}


def test_what_another_process_dies_on_is_done_here(two_cores, tmp_path):
    function = slow_here(tmp_path / "flag", lambda item: os._exit(1))
    assert list(parallel.in_processes(function, range(9))) == [(i, "here") for i in range(9)]
    assert (tmp_path / "flag").exists()


def test_threads_keep_the_order_and_pass_errors_on(two_cores):
    assert list(parallel.in_threads(abs, range(0, -40, -1))) == list(range(40))
    with pytest.raises(ZeroDivisionError):
        list(parallel.in_threads(lambda item: 1 / item, range(-20, 20)))


@pytest.mark.parametrize("solver", ["omp", "nnls"])
def test_the_work_of_a_batch_gives_the_same_answers_anywhere(solver, monkeypatch):
    rng = np.random.default_rng(0)
    X, Y = rng.standard_normal((12, 8000 if solver == "omp" else 8)), rng.standard_normal((12, 600))
    problem = sk.Problem(X, Y, k=2, intercept=True)
    monkeypatch.setattr(parallel, "cores_for_one_call", lambda: 1)
    alone = sk.solve_each(problem, solver)

    def as_if_elsewhere(function, items):
        return map(pickle.loads(cloudpickle.dumps(function)), items)

    monkeypatch.setattr(parallel, "cores_for_one_call", lambda: 2)
    monkeypatch.setattr(toolkit, "in_processes", as_if_elsewhere)
    monkeypatch.setattr(batch, "in_processes", as_if_elsewhere)
    shared = sk.solve_each(problem, solver)
    np.testing.assert_allclose(shared.coef, alone.coef, atol=1e-12)
    assert shared.statuses == alone.statuses


def test_a_team_runs_its_items_at_once_and_passes_errors_on():
    with parallel.thread_team(3) as call_on_each:
        meeting = threading.Barrier(3, timeout=30)
        call_on_each(lambda _: meeting.wait(), range(3))
        with pytest.raises(ZeroDivisionError):
            call_on_each(lambda item: 1 / item, [1, 2, 0])


@pytest.mark.parametrize("known", [{}, {"amplitudes": "ternary"}, {"groups": np.arange(40) // 2}])
def test_uncertainty_is_the_same_on_any_number_of_cores(known, monkeypatch):
    X, y, _ = planted(30, 40, 3, 1.5, seed=0)
    monkeypatch.setattr(parallel, "usable_cores", lambda: 4)
    monkeypatch.setattr(tempering, "_REPAYS_THREAD", 1)
    sizes, found = [], []
    monkeypatch.setattr(
        tempering, "thread_team", lambda size: sizes.append(size) or parallel.thread_team(size)
    )
    for limit in (1, 4):  # A sweep sets it to 1 in its workers.
        monkeypatch.setenv("OMP_NUM_THREADS", str(limit))
        found.append(sk.uncertainty(sk.Problem(X, y, **known), effort=0.01))
        assert set(sizes) == {limit}
        sizes.clear()
    np.testing.assert_array_equal(*(each.probabilities for each in found))
    np.testing.assert_array_equal(*(each.intervals for each in found))


@pytest.mark.parametrize("seed", [int, np.random.default_rng])
def test_folds_give_the_same_answers_in_any_process(seed, monkeypatch):
    X, y, _ = planted(30, 60, 8, 2.0, seed=0)
    problem, solver = sk.Problem(X, y, k=8), "rls:n_subsets=1,n_votes=1"
    alone = sk.cross_validate(problem, solver, folds=4, seed=seed(1))

    def each_elsewhere(function, items):
        return [pickle.loads(cloudpickle.dumps(function))(item) for item in items]

    monkeypatch.setattr(validation, "in_processes", each_elsewhere)
    shared = sk.cross_validate(problem, solver, folds=4, seed=seed(1))
    np.testing.assert_allclose(shared.predictions, alone.predictions, atol=1e-12)


def test_a_generator_seeds_a_batch_alike_in_any_process(monkeypatch):
    X, y, _ = planted(30, 60, 8, 2.0, seed=0)
    problem, solver = sk.Problem(X, np.outer(y, [1, 2, 3]), k=8), "rls:n_subsets=1,n_votes=1"
    alone = sk.solve_each(problem, solver, seed=np.random.default_rng(1))

    def each_elsewhere(function, items):
        return [pickle.loads(cloudpickle.dumps(function))(item) for item in items]

    monkeypatch.setattr(batch, "in_processes", each_elsewhere)
    shared = sk.solve_each(problem, solver, seed=np.random.default_rng(1))
    np.testing.assert_array_equal(shared.coef, alone.coef)
