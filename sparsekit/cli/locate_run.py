"""The work behind `sparsekit locate`: solve, and show and save one row for each source."""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import sparsekit as sk
from sparsekit.cli.activity import activity
from sparsekit.cli.console import Format, note, stdout, table
from sparsekit.core.arrays import Array
from sparsekit.core.text import counted, printable, shown
from sparsekit.io.dataset.recording import Recording
from sparsekit.io.output import check_output, to_csv, to_json, write_text


def run(
    recording: Recording,
    known: dict[str, Any],
    solver: str,
    *,
    out: Path | None,
    plot: Path | None,
    force: bool,
    format: Format,
) -> None:
    """Check the outputs, then read, solve and report."""
    method = sk.default_registry().solvers.create(solver)
    if out:
        check_output(out, force=force, suffixes=(".json", ".csv"))
    if plot:
        from sparsekit.plotting.spectrum import plot_spectrum
        from sparsekit.plotting.style import check_image, save

        check_image(plot, force=force)
    with activity("Reading"):
        problem = recording.problem(known)
    with activity(f"Solving with {method.label}"):
        result = sk.solve(problem, method)

    columns = _columns(problem, result)
    rows = list(zip(*(values.tolist() for values in columns.values()), strict=True))
    fields = ("locations", "location_errors", "noise_std", "explained", "intercept", "notes")
    record = {name: getattr(result, name) for name in (*fields, "status", "solver", "seconds")}
    record |= {"coef": result.values, "sources": [dict(zip(columns, r, strict=True)) for r in rows]}
    writers = {"json": lambda: to_json(record) + "\n", "csv": lambda: to_csv(list(columns), rows)}
    try:
        facts = "\n".join(_facts(problem, result, len(rows)))
        if format is not Format.TABLE:
            sys.stdout.write(writers[format.value]())
            note(facts)
        else:
            if rows:
                cells = [[shown(cell) for cell in row] for row in rows]
                stdout().print(table(list(columns), cells, text_columns=0), "")
            stdout().print(printable(facts), soft_wrap=True)
    finally:  # A closed pipe must not cost the files.
        if out:
            write_text(out, writers[out.suffix.lower()[1:]](), force=force)
            note(f"Wrote {out}.")
        if plot:
            save(plot_spectrum(problem, result), plot, force=force)
            note(f"Wrote {plot}.")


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


def _facts(problem: sk.Problem, result: sk.Result, count: int) -> list[str]:
    size = [counted(problem.n_measurements // problem.n_bands, "row")]
    size += [counted(problem.n_bands, "band")] * (problem.n_bands > 1)
    size += [counted(problem.n_snapshots, "snapshot")] * problem.is_joint
    model = result.stats.get("sources") if problem.is_joint else None
    has_spare_rows = len(result.support) * problem.n_bands < problem.n_measurements
    how = "estimated" if problem.noise_std is None else "given"
    return [
        f"Found {counted(count, 'source')} in {', '.join(size)}. Errors are standard errors.",
        *[f"Model: {model}"] * bool(model),
        *[f"Fit: explains {result.explained:.2%}"] * has_spare_rows,
        *[f"Noise level: {result.noise_std or 0:.4g}, {how}"] * (result.noise_std is not None),
        *(f"Note: {each}" for each in result.notes),
    ]
