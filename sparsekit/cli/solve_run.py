"""The work behind `sparsekit solve`: build the problem, run the solvers, show and save."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import typer

import sparsekit as sk
from sparsekit.analysis.validation import assign_folds
from sparsekit.cli import solve_view as view
from sparsekit.cli.activity import INTERRUPTED, activity
from sparsekit.cli.advice import as_options
from sparsekit.cli.console import Format, note, stdout
from sparsekit.core.jit import interpreted_first
from sparsekit.core.specs import split_specs
from sparsekit.core.text import printable
from sparsekit.io import results
from sparsekit.io.dataset.load import Dataset, load_dataset
from sparsekit.io.dataset.request import Request
from sparsekit.io.dataset.z_scores import load_z_scores
from sparsekit.io.output import check_output
from sparsekit.io.results import Answers, SeparateAnswers


@dataclass(frozen=True, kw_only=True)
class Job:
    """What to do with the data. Each field is the option of that name."""

    solver: str
    known: dict[str, Any]
    """The keyword arguments for `Problem` that the user gave."""
    snapshots: int | None
    each: bool
    uncertainty: bool
    folds: int | None
    """None without --cv."""
    seed: int
    refit: bool
    out: Path | None
    plot: Path | None
    force: bool
    format: Format


def run(request: Request, job: Job) -> None:
    """Check all that can be checked at once, then read, solve and report."""
    solvers = _checked_solvers(job)
    if (request.covariance is None) != (job.snapshots is None):
        raise sk.InvalidOption("--covariance and --snapshots go together: give both or neither.")
    if job.out:
        check_output(job.out, force=job.force, suffixes=results.SUFFIXES)
    if job.plot:
        from sparsekit.plotting.style import check_image

        check_image(job.plot, force=job.force)

    with activity("Reading"):
        data = load_z_scores(request) if request.ld else load_dataset(request)
    try:
        problem = _problem(data, job)
        answers, failed = _answers(solvers, data, problem, job)
    except sk.SparsekitError as error:
        error.args = (as_options(str(error)),)
        raise
    try:
        _show(answers, data, problem, job)
    finally:  # A closed pipe must not cost the files.
        _save(answers, job)
    if isinstance(answers, Answers) and _was_interrupted(answers.results):
        raise typer.Exit(INTERRUPTED)
    if failed:
        raise typer.Exit(1)


def _was_interrupted(found: Sequence[sk.Result]) -> bool:
    return any(each.status is sk.Status.INTERRUPTED for each in found)


def _answers(
    solvers: Sequence[sk.Solver], data: Dataset, problem: sk.Problem, job: Job
) -> tuple[Answers | SeparateAnswers, bool]:
    """Return all that was asked for, and whether a solver failed."""
    if job.each:
        with activity(f"Solving with {solvers[0].label}", problem.n_snapshots) as advance:
            batch = sk.solve_each(
                problem, solvers[0], seed=job.seed, refit=job.refit, progress=advance
            )
        return SeparateAnswers(batch, data, problem), False
    if job.folds:
        assign_folds(problem, job.folds, job.seed)  # Refused before the work starts, if at all.
    found, failed = _solve_with_each(solvers, problem, job)
    if _was_interrupted(found):
        return Answers(found, data, problem, None, [], compared=len(solvers) > 1), failed
    chances = None
    if job.uncertainty:
        with activity("Working out probabilities"):
            chances = sk.uncertainty(problem, seed=job.seed)
    held_out = [_held_out(problem, each, job) for each in found if job.folds]
    return Answers(found, data, problem, chances, held_out, compared=len(solvers) > 1), failed


def _checked_solvers(job: Job) -> list[sk.Solver]:
    catalog = sk.default_registry().solvers
    solvers = list(
        {each.label: each for each in map(catalog.create, split_specs(job.solver))}.values()
    )
    if not solvers:
        raise sk.InvalidOption("--solver needs a name. `sparsekit list` shows them.")
    if job.each and (len(solvers) > 1 or job.uncertainty or job.folds):
        raise sk.InvalidOption(
            "--each takes one solver, and no --uncertainty or --cv. For those, solve one target "
            "at a time."
        )
    return solvers


def _problem(data: Dataset, job: Job) -> sk.Problem:
    if stored := [
        n for n in ("k", "noise_std", "amplitudes") if n in data.known.keys() - job.known
    ]:
        note(f"From the file: {', '.join(f'{name}={data.known[name]}' for name in stored)}.")
    known = data.known | job.known
    if data.n_samples:
        return sk.Problem.from_summary(data.y, data.X, data.n_samples, **known)
    if job.snapshots is not None:
        return sk.Problem.from_covariance(data.X, data.y, job.snapshots, **known)
    if data.X.ndim == 3:
        return sk.Problem.from_bands(data.X, data.y, **known)
    problem = sk.Problem(data.X, data.y, **known)
    return problem.derive(target_levels=data.target_levels or problem.target_levels)


def _solve_with_each(
    solvers: Sequence[sk.Solver], problem: sk.Problem, job: Job
) -> tuple[list[sk.Result], bool]:
    """Return the results, and whether a solver failed. One that cannot run stops no other."""
    found, errors = [], []
    for solver in solvers:
        try:
            with activity(f"Solving with {solver.label}"):
                solve = partial(sk.solve, problem, solver, seed=job.seed, refit=job.refit)
                found.append(interpreted_first(solve) if _is_small(problem, job) else solve())
        except Exception as error:
            errors.append((solver, error))
        if _was_interrupted(found):
            break
    if not found:
        raise errors[0][1]
    for solver, fault in errors:
        skipped = isinstance(fault, sk.IncompatibleSolver)
        note(
            f"Skipped: {as_options(str(fault))}" if skipped else f"{solver.label} failed: {fault!r}"
        )
    return found, not all(isinstance(fault, sk.IncompatibleSolver) for _, fault in errors)


def _is_small(problem: sk.Problem, job: Job) -> bool:
    """Say whether the whole command is one default search of a narrow table."""
    is_one_search = job.solver == "auto" and not (job.uncertainty or job.folds or problem.is_joint)
    return is_one_search and problem.n_features <= 32 and len(problem.y) <= 10_000


def _held_out(problem: sk.Problem, result: sk.Result, job: Job) -> sk.HeldOut:
    solver = result.solver
    if result.noise_model == "autocorrelated":  # Then the folds must be blocks.
        problem = problem.replace(noise_model=result.noise_model)
    folds = min(job.folds or 0, problem.n_measurements)
    with activity(f"Cross-validating {solver}", folds) as advance:
        return sk.cross_validate(
            problem, solver, folds=folds, seed=job.seed, refit=job.refit, progress=advance
        )


def _show(answers: Answers | SeparateAnswers, data: Dataset, problem: sk.Problem, job: Job) -> None:
    facts = view.data_facts(data, problem, each=job.each)
    if isinstance(answers, Answers):
        chosen, facts = view.answer_table(answers), facts + view.answer_facts(answers, problem)
    else:
        chosen, facts = view.separate_table(answers), facts + view.separate_facts(answers, problem)
    if job.format is Format.TABLE:
        console = stdout()
        console.print("No column was chosen." if chosen is None else chosen)
        console.print(printable("\n".join(["", *facts])), soft_wrap=True)
    else:
        sys.stdout.write(answers.as_json() if job.format is Format.JSON else answers.as_csv())
        note("\n".join(facts))


def _save(answers: Answers | SeparateAnswers, job: Job) -> None:
    if job.out:
        results.save(answers, job.out, force=job.force)
        note(f"Wrote {job.out}.")
    if job.plot:
        from sparsekit.plotting.result import plot_batch, plot_results
        from sparsekit.plotting.spectrum import plot_spectrum
        from sparsekit.plotting.style import save

        if isinstance(answers, SeparateAnswers):
            figure = plot_batch(answers.batch)
        elif answers.problem.coordinates is not None and answers.uncertainty is None:
            figure = plot_spectrum(answers.problem, answers.results)
        else:
            chances = None if answers.uncertainty is None else answers.uncertainty.probabilities
            figure = plot_results(answers.fitted, chances, answers.intervals)
        save(figure, job.plot, force=job.force)
        note(f"Wrote {job.plot}.")
