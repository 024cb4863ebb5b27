import importlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

import sparsekit as sk

HERE = Path(__file__).parent


@pytest.fixture
def plugin(monkeypatch):
    monkeypatch.syspath_prepend(HERE)
    return importlib.import_module("sweep_plugin")


@pytest.fixture
def compare(plugin):
    """`sk.compare` with the test plugin, on small problems and by default in this process."""
    registry = sk.Registry.discover()
    registry.register(plugin)
    small = {"features": 12, "measurements": "10,20", "sparsity": 2, "noise": 0.3, "trials": 10}

    def run(solvers="topk", **settings):
        where = {} if "scheduler" in settings else {"jobs": 0}
        return sk.compare(solvers, registry=registry, **small | where | settings)

    return run


@pytest.fixture(scope="session")
def with_plugin(tmp_path_factory):
    """An environment in which the test plugin is an installed distribution."""
    site = tmp_path_factory.mktemp("site")
    info = site / "sweep_plugin-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: sweep-plugin\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text("[sparsekit]\nsweep = sweep_plugin\n")
    path = [str(site), str(HERE), os.environ.get("PYTHONPATH")]
    return os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, path))}


@pytest.fixture
def start(with_plugin):
    """Start `sparsekit compare` as its own process, on the `compare` fixture's problems."""
    started = []

    def run(*arguments, **options):
        small = ["--features=12", "--measurements=10,20", "--sparsity=2", "--noise=0.3"]
        command = [sys.executable, "-m", "sparsekit", "compare", *small, *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        started.append(subprocess.Popen(command, **{"env": with_plugin} | pipes | options))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()
