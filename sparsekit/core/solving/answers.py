"""Run a solver, and refuse an answer that is malformed."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.errors import SolverError
from sparsekit.core.problem import NO_COLUMNS, StandardProblem
from sparsekit.core.solving.solver import Estimate, Solver
from sparsekit.core.solving.status import Status


def run_checked(solver: Solver, problem: StandardProblem, rng: np.random.Generator) -> Estimate:
    """Run a solver on what it understands. Its supports come back as sorted arrays.

    The estimate is a copy: a result reads it later, when the solver may have reused its arrays.
    """
    if problem.groups is not None and not (solver.capabilities.groups or problem.outcome):
        k = problem.k
        if k is not None:  # Room for any k groups, as far as the rows can determine them.
            columns = int(np.sort(np.bincount(problem.groups))[-k:].sum())
            k = columns if problem.is_joint else min(columns, max(k, problem.n_measurements // 2))
        problem = problem.replace(groups=None, k=k)
    return _Inspection(solver, problem).checked(solver.run(problem, rng))


class _Inspection:
    def __init__(self, solver: Solver, problem: StandardProblem) -> None:
        self.solver, self.problem = solver, problem

    def fault(self, reason: str) -> SolverError:
        return SolverError(f"{self.solver.label} returned an invalid answer: {reason}")

    def checked(self, estimate: Estimate) -> Estimate:
        if not isinstance(estimate, Estimate):
            raise self.fault(f"run() must return an Estimate, not {type(estimate).__name__}.")
        if not isinstance(estimate.status, Status) or isinstance(estimate.notes, str):
            raise self.fault("status must be a sparsekit.Status, and notes a list of sentences.")
        clean: dict[str, Any] = {}
        try:
            for name in ("scores", "coef", "powers"):
                if (values := getattr(estimate, name)) is not None:
                    clean[name] = self.numbers(name, np.array(values))
            if estimate.support is not None:
                clean["support"] = self.support(estimate.support)
            if estimate.path is not None:
                clean["path"] = [self.support(each) for each in estimate.path]
            if estimate.steps is not None:
                clean["steps"] = self.steps(estimate.steps)
            remarks = {"notes": tuple(estimate.notes), "stats": dict(estimate.stats)}
        except (TypeError, ValueError) as error:
            raise self.fault(str(error)) from error
        if estimate.fit:
            offered = [clean["support"]] if "support" in clean else clean.get("path", [])
            if estimate.fit.support.tolist() not in map(np.ndarray.tolist, offered):
                raise self.fault("fit must be that of the sorted support, or of one on the path.")
        if self.problem.outcome and "support" not in clean:
            raise self.fault("under a family it must give a support.")
        if not clean:
            raise self.fault("it gave none of support, path, steps, scores and coef.")
        checked = object.__new__(Estimate)  # `replace` takes several times as long.
        checked.__dict__.update(estimate.__dict__, **clean, **remarks)
        return checked

    def numbers(self, name: str, values: Array) -> Array:
        problem = self.problem
        shape: tuple[int, ...] = (problem.n_features,)
        is_banded = name == "coef" and problem.n_bands > 1
        if is_banded:
            shape = (problem.n_bands, *shape, problem.snapshots.shape[1])
        elif name == "coef":
            shape += problem.y.shape[1:]
        if values.shape != shape:
            raise self.fault(f"{name} has shape {values.shape}, not {shape}.")
        if np.count_nonzero(np.isfinite(values)) < values.size:
            raise self.fault(f"{name} holds NaN or inf.")
        if values.dtype.kind == "c" and not (name == "coef" and problem.is_complex):
            raise self.fault(f"{name} must be real.")
        if name == "powers" and values.min() < 0:
            raise self.fault("powers cannot be negative.")
        return values.swapaxes(0, 1) if is_banded else values  # The core keeps a row per column.

    def support(self, support: Any) -> Indices:
        indices, d = np.asarray(support), self.problem.n_features
        if not indices.size:
            return NO_COLUMNS
        if indices.ndim != 1 or indices.dtype.kind not in "iu":
            raise self.fault("a support must be a flat list of integer column indices.")
        ordered = sorted(set(indices.tolist()))
        if ordered[0] < 0 or ordered[-1] >= d or len(ordered) < len(indices):
            raise self.fault(f"a support must hold distinct indices from 0 to {d - 1}.")
        return np.array(ordered, np.intp)

    def steps(self, supports: Iterator[Any]) -> Iterator[Indices]:
        if self.problem.k is not None:
            raise self.fault("steps are only for an unknown k.")
        return map(self.support, supports)
