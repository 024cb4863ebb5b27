"""The work behind `sparsekit locate`: solve, and show and save one row for each source."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import sparsekit as sk
from sparsekit.cli.activity import activity
from sparsekit.cli.console import table
from sparsekit.cli.output import Output
from sparsekit.core.arrays import Array
from sparsekit.core.text import counted, shown
from sparsekit.io.dataset.recording import Recording
from sparsekit.io.output import to_csv, to_json


def run(recording: Recording, known: dict[str, Any], solver: str, output: Output) -> None:
    """Check the outputs, then read, solve and report."""
    method = sk.default_registry().solvers.create(solver)
    output.check()
    with activity("Reading"):
        problem = recording.problem(known)
    with activity(f"Solving with {method.label}"):
        result = sk.solve(problem, method)
    found = _Sources(problem, result)
    cells = [[shown(cell) for cell in row] for row in found.rows]
    output.deliver(
        found,
        table(found.header, cells, text_columns=0) if cells else "No source was found.",
        list(_facts(problem, result, len(cells))),
        lambda: sk.plot_spectrum(problem, result),
    )


class _Sources:
    """A result with one row for each source."""

    def __init__(self, problem: sk.Problem, result: sk.Result) -> None:
        columns = _columns(problem, result)
        self.result, self.header = result, list(columns)
        self.rows = list(zip(*(values.tolist() for values in columns.values()), strict=True))

    def as_json(self) -> str:
        fit = ("locations", "location_errors", "noise_std", "explained", "intercept", "notes")
        record = {key: getattr(self.result, key) for key in (*fit, "status", "solver", "seconds")}
        sources = [dict(zip(self.header, row, strict=True)) for row in self.rows]
        return to_json(record | {"coef": self.result.values, "sources": sources}) + "\n"

    def as_csv(self) -> str:
        return to_csv(self.header, self.rows)


def _columns(problem: sk.Problem, result: sk.Result) -> dict[str, Array]:
    atoms, places, errors = problem.atoms, result.locations, result.location_errors
    assert atoms
    assert places is not None
    assert errors is not None
    columns, dims = dict[str, Array](), atoms.grid.shape[1]
    axes = atoms.label.split(", "), places.reshape(-1, dims).T, errors.reshape(-1, dims).T
    for name, place, error in zip(*axes, strict=False):
        columns |= {name: place, f"{name}_error": error}
    # With more sources than rows, the waveforms are shrunk and the powers are not.
    sizes = result.rms if result.powers is None else np.sqrt(result.powers[result.support])
    columns["amplitude"] = np.linalg.norm(sizes.reshape(-1, atoms.width), axis=1)
    if not problem.is_joint and not problem.is_covariance:
        # A real tone a·cos + b·sin is the real part of one with the amplitude a − ib.
        phasors = result.values.reshape(-1, atoms.width) @ np.array([1, -1j])[: atoms.width]
        columns["phase"] = np.angle(phasors, deg=True)
    return columns


def _facts(problem: sk.Problem, result: sk.Result, count: int) -> Iterator[str]:
    size = [counted(problem.n_measurements // problem.n_bands, "row")]
    if problem.n_bands > 1:
        size.append(counted(problem.n_bands, "band"))
    if problem.is_joint:
        size.append(counted(problem.n_snapshots, "snapshot"))
    yield f"Found {counted(count, 'source')} in {', '.join(size)}. Errors are standard errors."
    if problem.is_joint and (model := result.stats.get("sources")):
        yield f"Model: {model}"
    if len(result.support) * problem.n_bands < problem.n_measurements:  # Some rows are spare.
        yield f"Fit: explains {result.explained:.2%}"
    if result.noise_std is not None:
        how = "estimated" if problem.noise_std is None else "given"
        yield f"Noise level: {result.noise_std:.4g}, {how}"
    yield from (f"Note: {each}" for each in result.notes)
