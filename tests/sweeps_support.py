"""Helpers for the tests of sweeps."""

import time


def timeless(dictionaries):
    """Return records or rows without the one field that may differ between runs."""
    return [each | {"seconds": None} for each in dictionaries]


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)
