import json

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def _in_a_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def arrays():
    """X, and y = 2·X[:, 1] − 3·X[:, 4] + noise."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((30, 8))
    return X, 2 * X[:, 1] - 3 * X[:, 4] + 0.01 * rng.standard_normal(30)


def _with_a_solver(arguments):
    return arguments if "--solver" in arguments else (*arguments, "--solver", "omp")


@pytest.fixture
def solved(cli):
    """Run `solve` with omp, require success, and return its JSON with stderr under "err"."""

    def run(*arguments):
        done = cli("solve", *_with_a_solver(arguments), "--format", "json")
        assert done.code == 0, done.err
        return json.loads(done.out) | {"err": done.err}

    return run


@pytest.fixture
def refused(cli):
    """Run `solve`, require that it rejects the input, and return stderr."""

    def run(*arguments):
        done = cli("solve", *_with_a_solver(arguments))
        assert (done.code, done.out) == (2, ""), done.err
        return done.err

    return run
