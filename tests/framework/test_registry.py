import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import sparsekit as sk

EXAMPLE = Path(__file__).parents[1] / "example_plugin"
SOLVER = """
import sparsekit as sk
class Mine(sk.Solver):
    name = {name!r}
@sk.hookimpl
def {hook}():
    return [Mine]
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lay out an installed distribution whose entry point is always called "plugin"."""
    modules = []

    def add(distribution, source):
        (tmp_path / f"{distribution}.py").write_text(source)
        info = tmp_path / f"{distribution}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.0")
        (info / "entry_points.txt").write_text(f"[sparsekit]\nplugin = {distribution}")
        modules.append(distribution)
        monkeypatch.syspath_prepend(tmp_path)

    yield add
    for module in modules:
        sys.modules.pop(module, None)


def solver_source(name, hook="sparsekit_solvers"):
    return SOLVER.format(name=name, hook=hook)


def test_entry_points_of_one_name_both_load(install):
    install("first", solver_source("one"))
    install("second", solver_source("two"))
    owners = sk.Registry.discover().solvers.owners
    assert (owners["one"], owners["two"], owners["omp"]) == (
        "first",
        "second",
        "sparsekit-recovery",
    )


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("import not_installed_anywhere", "ModuleNotFoundError"),
        ("raise SystemExit(3)", "SystemExit"),
        ("x = 1", "no function marked"),
        (solver_source("mine", "sparsekit_solver"), "Did you mean 'sparsekit_solvers'"),
        (solver_source("mine").replace("[Mine]", "1 / 0"), "ZeroDivisionError"),
        (solver_source("mine").replace("[Mine]", "[int, Mine()]"), "not a subclass"),
        (solver_source("mine").replace("solvers()", "solvers(extra)"), "could not be registered"),
        (solver_source("a,b"), "needs a name"),
        (solver_source("omp"), "both sparsekit-recovery and broken offer the solver 'omp'"),
    ],
)
def test_a_broken_plugin_gives_one_warning_and_stops_nothing(install, source, said):
    install("broken", source)
    install("sound", solver_source("fine"))
    with pytest.warns(sk.PluginWarning) as caught:
        registry = sk.Registry.discover()
    assert len(caught) == 1
    assert said in str(caught[0].message)
    assert registry.solvers.owners["omp"] == "sparsekit-recovery"
    assert "fine" in registry.solvers


def test_a_registry_of_ones_own():
    class First(sk.Solver):
        name = "first"

        def run(self, problem, rng):
            return sk.Estimate(support=[0])

    class Plugin:
        @sk.hookimpl
        def sparsekit_solvers(self):
            return [First]

    registry = sk.Registry()
    registry.register(Plugin())
    problem = sk.Problem([[1, 0], [0, 1]], [1, 2], k=1)
    assert sk.solve(problem, "first", registry=registry).support.tolist() == [0]
    assert "first" not in sk.default_registry().solvers


def test_a_misspelt_name_gets_a_suggestion(cli):
    for command in (["describe", "rsl"], ["check", "rsl"], ["compare", "--solvers", "rsl"]):
        run = cli(*command)
        assert run.code == 2
        assert "Did you mean 'rls'?" in run.err


def test_the_example_package_installs_and_runs_in_compare(tmp_path):
    options = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--target", tmp_path]
    subprocess.run([sys.executable, "-m", "pip", "install", *options, EXAMPLE], check=True)
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))

    def sparsekit(line):
        command = [sys.executable, "-m", "sparsekit", *line.split()]
        environment = os.environ | {"PYTHONPATH": paths}
        return subprocess.run(command, env=environment, check=True, capture_output=True).stdout

    sparsekit("check topk")
    rows = json.loads(
        sparsekit(
            "compare --solvers topk,omp --design sparse:density=0.5 --measurements 300 "
            "--sparsity 2 --trials 10 --format json"
        )
    )
    assert [(row["solver"], row["exact_rate"]) for row in rows] == [("topk", 1), ("omp", 1)]
