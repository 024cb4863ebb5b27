"""Kernels compile once for all processes, and again whenever their machine code would differ."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

import sparsekit as sk

CALLER = """
import sparsekit as sk
import callee
from constants import FIRST

@sk.kernel
def total(x):
    return FIRST + callee.SECOND + _helper(x)

@sk.kernel
def _helper(x):
    return callee.scaled(x)
"""
CALLEE = """
import sparsekit as sk
from constants import FACTOR, SECOND

@sk.kernel
def scaled(x):
    return FACTOR * x + 0
"""
RUN = """
import caller
print(caller.total(1), len(caller.total.stats.cache_misses))
"""
# Neither process may finish a compilation before both have looked for the kernel and missed it.
MEET = """
import logging, os, pathlib, time
class Meet(logging.Handler):
    def emit(self, record):
        pathlib.Path(f"{os.getpid()}.missed").touch()
        while len(list(pathlib.Path().glob("*.missed"))) < 2:
            time.sleep(0.01)
logging.getLogger("sparsekit").addHandler(Meet())
"""


@pytest.fixture
def start(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE)
    (tmp_path / "constants.py").write_text("FIRST, SECOND, FACTOR = 100, 20, 3")
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache"), "PYTHONDONTWRITEBYTECODE": "1"}

    def run(before=""):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        command = [sys.executable, "-c", before + RUN]
        return subprocess.Popen(command, cwd=tmp_path, env=env, **pipes)

    return run


def test_processes_that_miss_together_compile_once(start):
    together = [start(MEET), start(MEET)]
    assert sorted(each.communicate(timeout=120)[0] for each in together) == ["123 0\n", "123 1\n"]
    assert start().communicate() == ("123 0\n", "")


def test_a_change_in_another_file_is_compiled_in(start, tmp_path):
    assert "Compiling" in start().communicate()[1]
    for file, old, new, expected in [
        ("callee.py", "+ 0", "+ 1000", 1123),
        ("constants.py", "20", "40", 1143),
        ("constants.py", ", 3", ", 5", 1145),
    ]:
        (tmp_path / file).write_text((tmp_path / file).read_text().replace(old, new))
        assert start().communicate()[0] == f"{expected} 1\n"


def test_kernels_run_when_no_cache_can_be_written(start):
    nowhere = "from numba.core.caching import CacheImpl; CacheImpl._locator_classes = []"
    printed, notes = start(nowhere).communicate()
    assert printed == "123 1\n"
    assert "Set NUMBA_CACHE_DIR" in notes


def test_kernels_run_when_the_disk_is_full(start):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert start(full).communicate()[0] == "123 1\n"


def _flip_a_bit(content):
    place = content.find(b"ELF") + 200 if b"ELF" in content else len(content) // 2
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


def test_a_damaged_cache_is_compiled_again_and_then_reused(start, tmp_path):
    start().communicate()
    for files, damage in [("*.nb?", lambda _: b""), ("*.nbc", _flip_a_bit)]:
        for file in tmp_path.rglob(files):
            file.write_bytes(damage(file.read_bytes()))
        assert start().communicate()[0] == "123 1\n"
    assert start().communicate() == ("123 0\n", "")


def test_kernels_run_uncached_when_numba_changes_its_cache(start):
    printed, notes = start(
        "from numba.core.caching import Cache; del Cache._index_key"
    ).communicate()
    assert printed == "123 1\n"
    assert "not supported yet" in notes


CTRL_C_IN_LLVM = """
import signal
from numba.core.codegen import CPUCodeLibrary as Library
fetch = Library._object_getbuffer_hook
def interrupted(module):
    if "total" in module.name:
        signal.raise_signal(signal.SIGINT)
    return fetch(module)
Library._object_getbuffer_hook = interrupted
signal.signal(signal.SIGINT, signal.default_int_handler)
"""


def test_ctrl_c_while_machine_code_loads_is_no_crash(start):
    start().communicate()
    interrupted = start(CTRL_C_IN_LLVM)
    printed, notes = interrupted.communicate()
    assert (printed, notes.splitlines()[-1]) == ("", "KeyboardInterrupt")
    assert interrupted.returncode != -signal.SIGSEGV


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs POSIX timers")
def test_ctrl_c_during_a_kernel_is_a_keyboard_interrupt():
    @sk.kernel
    def spin(turns):
        state = np.ones(2)
        for _ in range(turns):
            state[0] = np.sin(state[0] + state[1])
        return state, state

    def interrupted():
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.01)
        spin(10**7)

    spin(1)
    before = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            interrupted()
    finally:
        signal.signal(signal.SIGVTALRM, before)
