"""Ctrl-C ends a kernel in mid-run, and not only when it returns."""

import _thread
import threading

import numpy as np
import pytest

from sparsekit.toolkit import frozen
from sparsekit_builtin._kernels.active_set import descend
from sparsekit_builtin._kernels.blocks import solve_large_blocks


def interrupt(run, has_begun):
    """Press Ctrl-C as soon as `run` shows that it is under way."""

    def watch():
        while not has_begun():
            pass
        _thread.interrupt_main()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    with pytest.raises(KeyboardInterrupt):
        run()
    watcher.join()


def test_the_active_set_method_stops():
    d = 2500
    coef, bound = np.zeros(d), np.full(d, 0.1)
    program = (
        frozen(np.eye(d)),
        np.ones(d),
        -bound,
        bound,
        coef,
        np.empty(d, np.intp),
        np.empty((d, d)),
    )
    interrupt(lambda: descend(*program, 0, 10 * d), coef.any)
    assert np.count_nonzero(coef) < d


def test_the_subsets_of_rls_stop():
    n, count = 400, 5000
    members = np.tile(np.arange(n, dtype=np.uint32), (count, 1))
    sums, unsolved = np.zeros((1, n)), np.zeros(count, bool)
    table, sizes = np.c_[np.eye(n), np.ones(n)], np.full(count, n)
    interrupt(lambda: solve_large_blocks(table, members, sizes, sums, unsolved), sums.any)
    assert sums[0, 0] < count
