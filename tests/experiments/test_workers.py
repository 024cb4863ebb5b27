import json
import os
import pty
import signal
import sys
import threading
import types

import numpy as np
import pytest
from rich.console import Console

import sparsekit as sk
from sparsekit.cli.sweep_live import overview
from sparsekit.core.parallel import usable_cores
from sparsekit.experiments.plan.axes import Cell
from sparsekit.experiments.plan.settings import make_scenario
from sparsekit.experiments.run.sandbox import Sandbox
from sweeps_support import lines_in, timeless, wait_until


@pytest.mark.parametrize(
    ("fault", "status", "words"),
    [
        ("raise", "error", "RuntimeError: [red]boom"),
        ("quit", "error", "SystemExit"),
        ("nonsense", "error", "SolverError"),
        ("exit", "crash", "exit code 1"),
        ("kill", "crash", "signal 9"),
        ("hang", "timeout", "within 2 s"),
    ],
)
def test_a_fault_costs_its_own_trial_and_no_other(compare, plugin, fault, status, words):
    settings = {"measurements": 20, "trials": 4}
    world = make_scenario({}, sk.default_registry())
    cursed = [plugin.is_cursed(world.instance(Cell(20, 12, 2, 0.3, 1), t)[0]) for t in range(4)]
    assert 0 < sum(cursed) < 4
    where = {} if status == "error" else {"jobs": 1, "timeout": 2 if fault == "hang" else None}
    result = compare([plugin.Faulty(fault=fault), "topk"], **where, **settings)
    faulty, healthy = result.records[::2], result.records[1::2]
    assert [record["status"] == status for record in faulty] == cursed
    assert timeless(healthy) == timeless(compare(**settings).records)
    assert (result.rows[0]["trials"], result.rows[0]["failures"]) == (4, sum(cursed))
    assert words in result.failures[0]


def test_a_solver_that_declines_an_instance_is_not_charged_for_it(compare):
    (row,) = result = compare("faulty:fault=decline", measurements=20, trials=30)
    declined = sum(record["status"] == "skipped" for record in result.records)
    assert declined
    assert (row["trials"], row["failures"]) == (30 - declined, 0)


def test_what_a_solver_prints_stays_out_of_the_results(compare, capfd):
    assert not compare("faulty:fault=chatter", jobs=1).failures
    printed = capfd.readouterr()
    assert "Timeout" in printed.err
    assert not printed.out


def test_two_workers_give_the_records_of_one(compare, tmp_path):
    solver = f"topk:jitter=1:visits={tmp_path}"
    expected = timeless(compare(solver, trials=300).records)
    for visit in tmp_path.iterdir():
        visit.unlink()
    assert timeless(compare(solver, trials=300, jobs=1).records) == expected

    slow = f"topk:pause=0.05:visits={tmp_path}"
    together = compare([solver, slow], trials=65, jobs=2).records
    assert len(list(tmp_path.iterdir())) == 1 + 2
    quick = [record for record in together if "pause" not in record["solver"]]
    assert timeless(quick) == [record for record in expected if record["trial"] < 65]


def test_a_short_run_starts_one_worker(compare, tmp_path):
    compare(f"topk:visits={tmp_path}", jobs=8)
    assert len(list(tmp_path.iterdir())) == 1


def test_a_class_from_a_notebook_runs_and_its_imports_are_not_timed(compare, tmp_path, monkeypatch):
    (tmp_path / "slow_to_load.py").write_text("import time\nfor _ in range(5): time.sleep(0.1)\n")
    monkeypatch.syspath_prepend(tmp_path)
    notebook = types.ModuleType("notebook_cell")
    monkeypatch.setitem(sys.modules, "notebook_cell", notebook)
    source = """
import os, sparsekit as sk
class Mine(sk.Solver):
    name = "mine"
    def run(self, problem, rng):
        import slow_to_load
        assert os.environ["OPENBLAS_NUM_THREADS"] == "1"
        return sk.Estimate(scores=abs(problem.X.T @ problem.y))
"""
    exec(source, vars(notebook))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "4")
    result = compare([notebook.Mine(), "topk"], jobs=1, measurements=20)
    mine, topk = result.rows
    assert (mine["failures"], mine["coef_error"]) == (0, topk["coef_error"])
    assert result.records[0]["seconds"] < 0.45


def test_compiling_is_not_timed_and_does_not_count_towards_the_timeout(compare):
    class Late(sk.Solver):
        name = "late"

        def run(self, problem, rng):
            import time

            from numba.core.compiler_lock import global_compiler_lock

            if len(problem.y) == 20 and not os.environ.get("COMPILED"):  # Not the first solve.
                with global_compiler_lock:
                    time.sleep(2.5)
                os.environ["COMPILED"] = "yes"
            return sk.Estimate(support=[0, 1])

    result = compare(Late(), jobs=1, timeout=2, trials=1)
    assert not result.failures
    assert result.rows[1]["seconds"] < 2


def test_a_limit_shorter_than_an_import_is_not_spent_on_it(compare, tmp_path, monkeypatch):
    for name in ("needed_first", "needed_later"):
        (tmp_path / f"{name}.py").write_text("import time; time.sleep(0.5)")
    monkeypatch.syspath_prepend(tmp_path)

    class Stepwise(sk.Solver):
        name = "stepwise"

        def run(self, problem, rng):
            __import__("needed_later" if "needed_first" in sys.modules else "needed_first")
            return sk.Estimate(support=[0, 1])

    (row,) = compare(Stepwise(), jobs=1, timeout=0.4, trials=1, measurements=20)
    assert row["failures"] == 0


def test_a_long_sweep_starts_its_workers_together(compare, monkeypatch):
    batches, release = [], threading.Event()

    def run(self, job, tasks, seconds, note):
        batches.append(tasks)
        if len(batches) == 2:
            release.set()
        raise sk.SparsekitError("together" if release.wait(5) else "alone")

    monkeypatch.setattr(Sandbox, "run", run)
    with pytest.raises(sk.SparsekitError, match="together"):
        compare(jobs=2, trials=1000)


def test_ctrl_c_prints_what_is_finished(start, tmp_path):
    out = tmp_path / "run.jsonl"
    run = start(
        *("--solvers=topk:pause=0.01", "--trials=9999", "--format=json", "--out", out),
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(lambda: lines_in(out) > 5)
    run.send_signal(signal.SIGINT)
    printed, notes = run.communicate(timeout=60)
    assert run.returncode == 130
    assert 5 <= sum(row["trials"] for row in json.loads(printed)) < 9999
    assert "Stopped after" in notes
    assert "Traceback" not in notes


def test_ctrl_c_inside_a_kernel_is_not_stored_as_a_failure(compare, tmp_path):
    @sk.kernel
    def spin(turns):
        state = np.ones(2)
        for _ in range(turns):
            state[0] = np.sin(state[0] + state[1])
        return state, state

    class Spinning(sk.Solver):
        name = "spinning"

        def run(self, problem, rng):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
            spin(10**7)

    spin(1)
    out, before = (
        tmp_path / "run.jsonl",
        signal.signal(signal.SIGVTALRM, signal.default_int_handler),
    )
    try:
        with pytest.raises(KeyboardInterrupt):
            compare([Spinning()], out=out)
    finally:
        signal.signal(signal.SIGVTALRM, before)
    assert lines_in(out) == 0


def test_a_terminal_shows_the_table_while_it_fills(start, with_plugin):
    ours, theirs = pty.openpty()
    env = with_plugin | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"}
    run = start("--solvers=topk:pause=0.01", "--trials=9999", "--jobs=1", stderr=theirs, env=env)
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        seen = b""
        while seen.count(b"95% CI") < 2:
            seen += terminal.read(4096)
        assert run.poll() is None


@pytest.mark.parametrize(("quota", "most"), [("50000 100000", 1), ("max 100000", os.cpu_count())])
def test_a_containers_quota_limits_the_workers(tmp_path, monkeypatch, quota, most):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(os.cpu_count()), raising=False)
    (tmp_path / "cpu.max").write_text(quota)
    assert usable_cores(tmp_path / "cpu.max") == most


def test_a_sweep_too_long_for_the_terminal_shows_as_a_grid(compare):
    sizes = {"features": 40, "measurements": "10:39", "sparsity": "1:10", "trials": 1}
    result, console = compare("topk,topk:jitter=1", **sizes), Console(width=80)
    with console.capture() as screen:
        console.print(overview(result, 80, 18))
    lines = screen.get().splitlines()
    assert lines[0] == "Across: n from 10 to 39. Up: k."
    assert len(lines) == 3 + 10
    for k, line in zip(range(10, 0, -1), lines[2:], strict=False):
        for solver, (label, marks) in zip(
            result.solvers, np.reshape(line.split(), (2, 2)), strict=True
        ):
            rates = [
                row["exact_rate"] for row in result if (row["k"], row["solver"]) == (k, solver)
            ]
            assert (label, marks) == (str(k), "".join("#" if rate else "0" for rate in rates))
