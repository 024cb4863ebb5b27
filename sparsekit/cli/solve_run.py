"""The work behind `sparsekit solve`: build the problem, run the solvers, show and save."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import typer

import sparsekit as sk
from sparsekit.cli.activity import activity
from sparsekit.cli.advice import as_options
from sparsekit.cli.console import note
from sparsekit.cli.interrupt import INTERRUPTED
from sparsekit.cli.output import Output
from sparsekit.cli.solve_facts import facts
from sparsekit.cli.solve_tables import chosen_columns
from sparsekit.core.jit import interpreted_first
from sparsekit.core.solving.deferral import finished
from sparsekit.core.specs import split_specs
from sparsekit.io.dataset.load import Dataset, load_dataset
from sparsekit.io.dataset.request import Request
from sparsekit.io.dataset.z_scores import load_z_scores
from sparsekit.io.results import Answers, SeparateAnswers

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Up to this size plain Python finishes a search before numba would have loaded.
_FEW_COLUMNS, _FEW_ROWS = 32, 10_000


@dataclass(frozen=True, kw_only=True)
class Job:
    """What to do with the data. Each field is the option of that name."""

    solver: str
    known: dict[str, Any]
    """The keyword arguments for `Problem` that the user gave."""
    snapshots: int | None = None
    each: bool
    uncertainty: bool
    folds: int | None = None
    """None without --cv."""
    seed: int
    refit: bool


def run(request: Request, job: Job, output: Output) -> None:
    """Check all that can be checked at once, then read, solve and report."""
    solvers = _checked_solvers(job)
    if (request.covariance is None) != (job.snapshots is None):
        raise sk.InvalidOption("--covariance and --snapshots go together: give both or neither.")
    output.check(suffixes=(".json", ".csv", ".npz"))

    with activity("Reading"):
        data = load_z_scores(request) if request.ld else load_dataset(request)
    try:
        problem = _problem(data, job)
        answers, failed = _answers(solvers, data, problem, job)
    except sk.SparsekitError as error:
        error.args = (as_options(str(error)),)
        raise
    output.deliver(answers, chosen_columns(answers), facts(answers), partial(_figure, answers))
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
        from sparsekit.analysis.validation import assign_folds

        assign_folds(problem, job.folds, job.seed)  # Refused before the work starts, if at all.
    found, failed = _solve_with_each(solvers, problem, job)
    chances, held_out = None, []
    if job.uncertainty and not _was_interrupted(found):
        with activity("Working out probabilities"):
            chances = sk.uncertainty(problem, seed=job.seed)
    if job.folds and not _was_interrupted(found):
        held_out = [_held_out(problem, each, job.folds, job) for each in found]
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
    from_file = data.known.keys() - job.known
    if stored := [name for name in ("k", "noise_std", "amplitudes") if name in from_file]:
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
                solve = partial(_solved, problem, solver, job)
                found.append(interpreted_first(solve) if _is_small(problem, job) else solve())
        except Exception as error:
            errors.append((solver, error))
        if _was_interrupted(found):
            break
    if not found:
        raise errors[0][1]
    for solver, fault in errors:
        if isinstance(fault, sk.IncompatibleSolver):
            note(f"Skipped: {as_options(str(fault))}")
        else:
            note(f"{solver.label} failed: {fault!r}")
    return found, not all(isinstance(fault, sk.IncompatibleSolver) for _, fault in errors)


def _solved(problem: sk.Problem, solver: sk.Solver, job: Job) -> sk.Result:
    return finished(sk.solve(problem, solver, seed=job.seed, refit=job.refit))


def _is_small(problem: sk.Problem, job: Job) -> bool:
    """Say whether the whole command is one default search of a narrow table."""
    is_one_search = job.solver == "auto" and not (job.uncertainty or job.folds or problem.is_joint)
    return is_one_search and problem.n_features <= _FEW_COLUMNS and len(problem.y) <= _FEW_ROWS


def _held_out(problem: sk.Problem, result: sk.Result, folds: int, job: Job) -> "sk.HeldOut":
    solver = result.solver
    if result.noise_model == "autocorrelated":  # Then the folds must be blocks.
        problem = problem.replace(noise_model=result.noise_model)
    folds = min(folds, problem.n_measurements)
    with activity(f"Cross-validating {solver}", folds) as advance:
        return sk.cross_validate(
            problem, solver, folds=folds, seed=job.seed, refit=job.refit, progress=advance
        )


def _figure(answers: Answers | SeparateAnswers) -> "Figure":
    from sparsekit.plotting.result import plot_batch, plot_results
    from sparsekit.plotting.spectrum import plot_spectrum

    if isinstance(answers, SeparateAnswers):
        return plot_batch(answers.batch)
    if answers.uncertainty is not None:
        return plot_results(answers.fitted, answers.uncertainty.probabilities, answers.intervals)
    if answers.problem.coordinates is not None:
        return plot_spectrum(answers.problem, answers.results)
    return plot_results(answers.fitted)
