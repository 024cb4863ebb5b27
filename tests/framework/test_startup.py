import os
import subprocess
import sys

import pytest

HEAVY = {"scipy", "numba", "cvxpy", "pandas", "matplotlib"}
DRAW = """
import numpy as np
from sparsekit_builtin._kernels.subsets import shuffle_rows
drawn = np.zeros((1, 2), np.uint32)
shuffle_rows(drawn, 5)
print(drawn.tolist())
"""


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize("command", ["--help", "list", "describe rls", "solve --help"])
def test_looking_around_loads_nothing_heavy(command):
    imports = python("-X", "importtime", "-m", "sparsekit", *command.split()).stderr
    loaded = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "typer" in loaded
    assert not loaded & HEAVY


def test_only_the_first_run_compiles_and_says_so(tmp_path):
    first, second = (python("-c", DRAW, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "Compiling" in first.stderr
    assert second.stderr == ""


def test_kernels_run_when_no_cache_can_be_written():
    nowhere = "from numba.core.caching import CacheImpl; CacheImpl._locator_classes = []"
    assert python("-c", nowhere + DRAW).stdout == "[[0, 1]]\n"
