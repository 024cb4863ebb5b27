"""Solvers that need only NumPy, so that workers start quickly, and that misbehave on request."""

import ctypes
import os
import signal
import time
from pathlib import Path

import sparsekit as sk


class TopK(sk.Solver):
    name = "topk"
    capabilities = sk.Capabilities(randomized=True)
    jitter: float = 0.0
    pause: float = 0.0
    visits: str = ""
    """A folder in which each process that runs this leaves a file, with a dot for each solve."""

    def run(self, problem, rng):
        if self.visits:
            with Path(self.visits, str(os.getpid())).open("a") as log:
                log.write(".")
        time.sleep(self.pause)
        scores = abs(problem.X.T @ problem.y)
        stats = {"first": int(scores.argmax()), "engine": "numpy", "gap": float("nan")}
        return sk.Estimate(scores=scores * (1 + self.jitter * rng.random(len(scores))), stats=stats)


def is_cursed(problem):
    """About every other instance."""
    return problem.X[1, 0] < problem.X[1, 1]


class Faulty(sk.Solver):
    name = "faulty"
    fault: str = "raise"

    def run(self, problem, rng):
        if is_cursed(problem):
            match self.fault:
                case "raise":
                    raise RuntimeError("[red]boom")
                case "quit":
                    raise SystemExit(0)
                case "decline":
                    raise sk.IncompatibleSolver("not this one")
                case "nonsense":
                    return sk.Estimate(support=[10**6])
                case "chatter":
                    print("Timeout", flush=True)
                case "exit":
                    os._exit(1)
                case "kill":
                    os.kill(os.getpid(), signal.SIGKILL)
                case "hang":
                    ctypes.PyDLL(None).sleep(600)  # It keeps the GIL, as compiled code may.
        return TopK().run(problem, rng)


@sk.hookimpl
def sparsekit_solvers():
    return [TopK, Faulty]


class Within(sk.Metric):
    name = "within"
    higher_is_better = True
    tolerance: float = 0.1

    def measure(self, result, truth):
        return abs(result.coef - truth.coef).max() <= self.tolerance


@sk.hookimpl
def sparsekit_metrics():
    return [Within]
