"""What holds for every command: options, inputs, pipes and Ctrl-C."""

import io
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sparsekit.cli import main

# The kernel never returns, so only the other thread can end the process.
STUCK = """
import signal, sys, numba, sparsekit as sk
from sparsekit.cli import main

@numba.njit("void(int64)", nogil=True)
def spin(state):
    while state:
        state = state * 3 | 1

def solve(*arguments, **options):
    print("solving", flush=True)
    spin(1)

sk.solve = solve
signal.signal(signal.SIGINT, signal.default_int_handler)
main(["solve", "d.npz", "--solver", "omp,ols", "--out", "a.json"])
"""


def test_no_command_replaces_its_input(cli, arrays):
    np.savez("mine.npz", X=arrays[0], y=arrays[1])
    Path("link.npz").symlink_to("mine.npz")
    before = Path("mine.npz").read_bytes()
    planted = "--design file:path=mine.npz:X,rows=first -k 2"
    sweep = f"compare {planted} --solvers omp --trials 1 --jobs 0"
    assert cli(*f"{sweep} --out r.jsonl".split()).code == 0
    for line in [
        f"generate {planted} --out ./mine.npz",
        f"generate {planted} --out link.npz",
        "generate --run r.jsonl --out mine.npz",
        f"{sweep} --out mine.npz",
        "solve link.npz:X :y --out mine.npz",
    ]:
        assert "is an input" in cli(*line.split(), "--force").err
    assert Path("mine.npz").read_bytes() == before


@pytest.mark.parametrize(
    "line",
    [
        "compare --design toeplitz:rho=0.1 --design toeplitz:rho=0.9",
        "solve d.npz --solver omp --solvers ols",
        "generate --out a.npz -k 2 --sparsity=3",
    ],
)
def test_an_option_that_takes_one_value_is_not_given_two(cli, line):
    done = cli(*line.split())
    assert done.code == 2
    assert "more than once" in done.err


def test_a_pipe_gets_utf8_whatever_the_locale(arrays, monkeypatch):
    frame = pd.DataFrame(arrays[0]).add_prefix("θ").assign(温度=arrays[1])
    frame.to_csv("t.csv", index=False)
    pipes = {name: io.TextIOWrapper(io.BytesIO(), "cp1252") for name in ("stdout", "stderr")}
    for name, pipe in pipes.items():
        monkeypatch.setattr(sys, name, pipe)
    with pytest.raises(SystemExit):
        main(["solve", "t.csv", "--target", "温度", "--solver", "omp", "--format", "csv"])
    for pipe, name in zip(pipes.values(), ("θ4", "温度"), strict=True):
        pipe.flush()
        assert name in pipe.buffer.getvalue().decode()


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_ends_a_solve_that_is_stuck_in_a_kernel(arrays):
    np.savez("d.npz", X=arrays[0], y=arrays[1])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", STUCK], **pipes) as running:
        try:
            assert running.stdout.readline() == "solving\n"
            with pytest.raises(subprocess.TimeoutExpired):  # Time to enter the kernel.
                running.wait(0.2)
            running.send_signal(signal.SIGINT)
            assert running.communicate(timeout=60) == ("", "")
        finally:
            running.kill()
    assert running.returncode == 130
    assert os.listdir() == ["d.npz"]  # noqa: PTH208
