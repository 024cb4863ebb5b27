"""`sparsekit generate`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from sparsekit.cli import sweep_options as shared
from sparsekit.cli.console import note
from sparsekit.core.errors import InvalidOption
from sparsekit.registry import default_registry

_MEASUREMENTS = 50


def generate(
    out: Annotated[Path, typer.Option(help="The .npz file to write.", metavar="FILE")],
    features: shared.Features = None,
    measurements: Annotated[str | None, shared.problem("The rows, n.", str(_MEASUREMENTS))] = None,
    sparsity: shared.Sparsity = None,
    noise: shared.Noise = None,
    snapshots: shared.Snapshots = None,
    snr: shared.Snr = None,
    delta: shared.Delta = None,
    rho: shared.Rho = None,
    vary: shared.Vary = None,
    design: shared.Design = None,
    signal: shared.Signal = None,
    noise_kind: shared.NoiseKind = None,
    seed: shared.Seed = None,
    hide: shared.Hide = None,
    trial: Annotated[
        int, typer.Option(help="Which of `compare`'s instances to write.", min=0, metavar="N")
    ] = 0,
    run: Annotated[
        Path | None, typer.Option(help="Recreate a trial of this run file.", metavar="FILE")
    ] = None,
    force: shared.Force = False,
) -> None:
    """Write a planted problem, with its truth, as a file that `solve` reads."""
    from sparsekit.experiments.plan.scenario import SHARED_SETTINGS
    from sparsekit.experiments.plan.settings import gather, make_plan, make_scenario
    from sparsekit.experiments.store.problem_file import find_trial, write_problem
    from sparsekit.io.output import check_not_named_in, check_output

    check_output(out, force=force, suffixes=(".npz",))
    given = gather(locals())
    if run is not None:
        for name in SHARED_SETTINGS:
            if name in given:
                option = name.replace("_", "-")
                raise InvalidOption(f"--{option} cannot be used with --run, which has its own.")
        scenario, cell, records = find_trial(run, trial, given, default_registry())
        check_not_named_in(out, [scenario.design.label])
    else:
        scenario, records = make_scenario(given, default_registry()), []
        if measurements is None and delta is None and scenario.design.fixed_matrix() is None:
            given["measurements"] = _MEASUREMENTS
        cell, *others = make_plan(given | {"trials": 1}, default_registry()).cells
        if others:
            raise InvalidOption("generate writes one problem: give one value for each size.")
    write_problem(out, scenario, cell, trial, force=force)
    note(f"Wrote {out}: trial {trial} of ({cell.describe()}).")
    for record in records:
        outcome = record.error or f"{record.n_found} of {cell.k} found, {record.n_false} false."
        again = ["sparsekit", "solve", out, "--solver", record.solver, "--seed", record.seed]
        note(f"{record.solver}: {outcome} To repeat it: {shlex.join(map(str, again))}")
