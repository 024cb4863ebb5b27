from dataclasses import dataclass

import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from sparsekit.cli import main

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="session")
def _one_blas_thread():
    import scipy.linalg  # noqa: F401  (SciPy's own BLAS must be loaded to be limited)

    with threadpool_limits(1):
        yield


@dataclass
class Run:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Run the command in this process: cli("list").out."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stopped:
            main([str(each) for each in arguments])
        return Run(stopped.value.code, *capsys.readouterr())

    return run
