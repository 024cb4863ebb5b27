import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

import sparsekit as sk
from sparsekit.experiments.plan.settings import make_plan
from sparsekit.experiments.run import cluster
from sparsekit.experiments.run.shipment import Shipment
from sparsekit.experiments.store.records import Task
from sweeps_support import timeless, wait_until

distributed = pytest.importorskip("distributed")
psutil = pytest.importorskip("psutil")  # It comes with distributed.

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    """The address, then the scheduler and two workers, which can import the plugin's module."""
    folder = tmp_path_factory.mktemp("dask")
    path = [str(Path(__file__).parent), os.environ.get("PYTHONPATH")]
    env = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))}
    processes = []

    def launch(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOOPBACK]
        processes.append(subprocess.Popen(command, env=env, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        contact = folder / "scheduler.json"
        launch("scheduler", "--port", "0", "--scheduler-file", contact)
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        for _ in range(2):
            launch("worker", address, "--nthreads=1", "--no-nanny", f"--local-directory={folder}")
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_worker_without_the_plugin_is_named(dask, start):
    run = start("--solvers=topk", "--scheduler", dask[0])
    notes = run.communicate(timeout=120)[1]
    assert run.returncode == 1
    assert "The Dask worker tcp://127.0.0.1" in notes
    assert "does not have sweep-plugin" in notes


def test_a_solver_that_kills_its_process_leaves_the_cluster_whole(dask, compare):
    address, (_, *workers) = dask
    result = compare("faulty:fault=kill", scheduler=address, measurements=20, trials=4)
    assert "signal 9" in result.failures[0]
    assert result.rows[0]["trials"] == 4
    assert [worker.poll() for worker in workers] == [None, None]


def test_dask_takes_every_kind_of_axis_and_metric(dask, compare):
    def size(result, truth):
        return abs(result.coef).sum()

    settings = {"noise": None, "snr": "0,20", "design": "toeplitz", "metric": [size, "within"]}
    settings |= {"vary": ["design.rho=0,0.5", "topk.jitter=0,1"], "noise_kind": "heavy-tailed"}
    remote = compare(scheduler=dask[0], trials=2, **settings)
    assert timeless(remote.rows) == timeless(compare(trials=2, **settings).rows)
    assert all(row["size"] > 0 for row in remote)


def test_dask_gives_the_local_records_although_a_worker_is_killed(dask, compare, tmp_path):
    address, (_, *workers) = dask
    settings = {"solvers": f"topk:jitter=1:pause=0.004:visits={tmp_path}", "trials": 400}
    killed_at = []

    def kill_one(comparison):
        if comparison.n_done and not killed_at and len(list(tmp_path.iterdir())) == 2:
            workers[0].kill()
            killed_at.append(comparison.n_done)

    remote = compare(scheduler=address, progress=kill_one, **settings)
    assert 0 < killed_at[0] < 800
    assert timeless(remote.records) == timeless(compare(**settings).records)


def test_losing_the_scheduler_is_an_error_that_keeps_the_stored_trials(dask, compare, tmp_path):
    address, (scheduler, *_) = dask
    out = tmp_path / "run.jsonl"

    def kill_it(comparison):
        if comparison.n_done:
            scheduler.kill()

    with pytest.raises(sk.SparsekitError, match="stopped working"):
        compare("topk:pause=0.01", trials=9999, scheduler=address, out=out, progress=kill_it)
    assert sk.load_runs(out)[0].n_done


def test_runs_that_share_a_thread_keep_their_processes_until_idle(plugin, tmp_path, monkeypatch):
    solver = plugin.TopK(visits=str(tmp_path))
    plan = make_plan({"solvers": solver, "measurements": 40}, sk.default_registry())
    job, tasks = Shipment.of(plan), [Task(plan.cells[0], 0, (solver.label,))]
    for run, idle_seconds in [("first", 60), ("second", 60), ("first", 0), ("second", 0)]:
        monkeypatch.setattr(cluster, "_IDLE_SECONDS", idle_seconds)
        assert cluster._Batch(run, {}, job, tasks, 0)().records
    processes = [int(visit.name) for visit in tmp_path.iterdir()]
    assert len(processes) == 2
    wait_until(lambda: not any(map(psutil.pid_exists, processes)), 20)


def test_an_unreachable_scheduler_is_a_clear_error(compare, monkeypatch):
    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(sk.SparsekitError, match="Cannot reach a Dask scheduler"):
            compare(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}")
