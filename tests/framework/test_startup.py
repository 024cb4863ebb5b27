import json
import subprocess
import sys

import numpy as np
import pytest

import sparsekit as sk

HEAVY = {"scipy", "numba", "cvxpy", "pandas", "matplotlib"}


def python(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True)


@pytest.mark.parametrize("command", ["--help", "list", "describe rls", "solve --help"])
def test_looking_around_loads_nothing_heavy(command):
    imports = python("-X", "importtime", "-m", "sparsekit", *command.split()).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & HEAVY


def test_the_garbage_collector_rests_only_while_a_command_starts():
    script = """
import contextlib, gc, sys, time
from sparsekit.cli import main
from sparsekit.core import startup
startup._LOADING_SECONDS = 0.5
sys.argv[1:] = ["--version"]
with contextlib.suppress(SystemExit):
    main()
while not gc.isenabled() and time.process_time() < 20:
    pass
print(gc.isenabled(), gc.get_freeze_count() > 0)
"""
    assert python("-c", script).stdout.endswith("True True\n")


INTERPRETED = """
import sys
from sparsekit.cli import main
from sparsekit.core import jit
jit._MOST_INTERPRETED = int(sys.argv[1])
try:
    main(["solve", sys.argv[2], "--intercept", "--format", "json"])
finally:
    print("numba" in sys.modules, file=sys.stderr)
"""


@pytest.mark.parametrize(("calls", "is_compiled"), [(10**6, False), (10, True)])
def test_a_small_table_gets_the_same_answer_without_numba(tmp_path, calls, is_compiled):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 12)).cumsum(axis=1)
    y = X[:, [2, 5, 9]].sum(axis=1) + 2 * rng.standard_normal(60)
    np.savez(tmp_path / "d.npz", X=X, y=y)
    expected = sk.solve(sk.Problem(X, y, intercept=True))
    done = python("-c", INTERPRETED, str(calls), tmp_path / "d.npz")
    assert done.stderr.split()[-1] == str(is_compiled)
    assert json.loads(done.stdout)["support"] == expected.support.tolist()
    assert json.loads(done.stdout)["coef"] == pytest.approx(expected.values)
