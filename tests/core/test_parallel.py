import os
import pickle
import time

import cloudpickle
import numpy as np
import pytest

import sparsekit as sk
from sparsekit import toolkit
from sparsekit.core import parallel
from sparsekit.core.solving import batch


@pytest.fixture(params=["forked", "started"])
def two_cores(monkeypatch, request):
    if request.param == "started":
        monkeypatch.setattr(parallel, "_can_fork", lambda: False)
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
    X, Y = rng.standard_normal((12, 2000 if solver == "omp" else 8)), rng.standard_normal((12, 600))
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
