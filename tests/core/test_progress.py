"""Progress while a solve runs, and what Ctrl-C returns."""

import io
import json
import sys
import time

import numpy as np
import pytest

import sparsekit as sk
from operators import n_wrong, partial_transform, plant
from sparsekit import toolkit as tk
from sparsekit.cli import main
from sparsekit.core.solving import status_line, watch
from sparsekit.sklearn import SparseRegressor

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 60))
Y = X[:, [3, 7]] @ [2.0, -1.0] + 0.01 * RNG.standard_normal(40)


class Stopped(sk.Solver):
    """Finds a fit, waits until `until()`, and is then interrupted."""

    name = "stopped"
    capabilities = sk.Capabilities(unknown_k=True)
    until = staticmethod(lambda: True)

    def run(self, problem, rng):
        best = tk.Incumbent(problem)
        for support in ([3], [3, 7], [20]):
            best.offer(sk.fit_support(problem, np.array(support)))
        deadline = time.perf_counter() + 20
        while not self.until() and time.perf_counter() < deadline:
            time.sleep(0.01)
        raise KeyboardInterrupt


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def at_once(monkeypatch):
    monkeypatch.setattr(watch, "_LEAST_SALVAGED", 0)
    monkeypatch.setattr(status_line, "PATIENCE", 0)


def test_ctrl_c_returns_the_best_fit_in_the_users_units(at_once):
    result = sk.solve(sk.Problem(X, Y + 5, intercept=True), Stopped())
    assert result.status is sk.Status.INTERRUPTED
    assert result.support.tolist() == [3, 7]
    np.testing.assert_allclose([*result.values, result.intercept], [2, -1, 5], atol=0.01)
    assert any("Ctrl-C" in note for note in result.notes)


def test_ctrl_c_still_ends_a_loop_of_quick_solves(monkeypatch):
    monkeypatch.setattr(watch, "_LEAST_SALVAGED", 60)
    with pytest.raises(KeyboardInterrupt):
        sk.solve(sk.Problem(X, Y), Stopped())


@pytest.mark.parametrize(
    "call",
    [
        lambda: sk.cross_validate(sk.Problem(X, Y), Stopped()),
        lambda: sk.solve_each(sk.Problem(X, np.c_[Y, Y]), Stopped()),
        lambda: SparseRegressor(Stopped()).fit(X, Y),
    ],
)
def test_no_unfinished_fit_passes_for_a_finished_one(at_once, call):
    with pytest.raises(KeyboardInterrupt):
        call()


def test_ctrl_c_during_message_passing(at_once):
    operator = partial_transform(2048, 8192, RNG)
    y, support, _ = plant(operator, 300, 0.01, RNG)
    problem, forward = sk.Problem(operator, y), operator.forward
    operator.products = 0

    def pressed(coef):
        if operator.products > 14:
            operator.forward = forward
            raise KeyboardInterrupt
        return forward(coef)

    operator.forward = pressed
    result = sk.solve(problem)
    assert result.status is sk.Status.INTERRUPTED
    assert n_wrong(result.support, support) < 30


@pytest.mark.parametrize("place", ["terminal", "notebook", "log"])
def test_the_fit_so_far_is_shown_to_whoever_can_see_it(at_once, monkeypatch, place):
    screen, started = Terminal() if place == "terminal" else io.StringIO(), time.perf_counter()
    monkeypatch.setattr(sys, "stdout" if place == "notebook" else "stderr", screen)
    if place == "notebook":
        monkeypatch.setitem(sys.modules, "ipykernel", sys)

    def until():
        return time.perf_counter() > started + 0.4 if place == "log" else "far" in screen.getvalue()

    monkeypatch.setattr(Stopped, "until", staticmethod(until))
    sk.solve(sk.Problem(X, Y), Stopped())
    if place == "log":
        assert not screen.getvalue()
    else:
        *_, shown, wiped, end = screen.getvalue().split("\r")
        assert "2 columns so far, explaining 100.0%" in shown
        assert (wiped, end) == (" " * len(shown), "")


def test_the_command_saves_an_interrupted_fit(at_once, monkeypatch, tmp_path):
    np.savez(tmp_path / "d.npz", X=X, y=Y)
    monkeypatch.setattr(type(sk.default_registry().solvers.create("omp")), "run", Stopped().run)
    with pytest.raises(SystemExit) as exit:
        main(["solve", str(tmp_path / "d.npz"), "--solver", "omp", "--out", f"{tmp_path}/a.json"])
    saved = json.loads((tmp_path / "a.json").read_text())
    assert (exit.value.code, saved["status"], saved["support"]) == (130, "interrupted", [3, 7])
