"""The lines below the table of `sparsekit solve`: what was solved, and how it went."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekit.cli.advice import as_options
from sparsekit.cli.solve_tables import MOST_VECTORS
from sparsekit.core.arrays import column_norms
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.problem import Problem
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.status import Status
from sparsekit.core.text import column_name, counted, listed, shown
from sparsekit.io.dataset.load import Dataset
from sparsekit.io.results import LIKELY, Answers, SeparateAnswers, has_intercept

if TYPE_CHECKING:
    from sparsekit.analysis.uncertainty import Uncertainty
    from sparsekit.analysis.validation import HeldOut


def facts(answers: Answers | SeparateAnswers) -> list[str]:
    """Return what was solved, with everything that was assumed, and how it ended."""
    data, problem = answers.data, answers.problem
    size = _size(data, problem, each=isinstance(answers, SeparateAnswers))
    among = "the columns of X"
    if data.n_samples:
        among = "the variants that were used"
    elif data.coding:
        among = "the feature columns, indicators included"
    return [
        f"Target: {listed(data.target_names, most=5)}; {', '.join([*size, *_assumed(problem)])}",
        f"Indices: 0-based, among {among}",
        *(_answer_facts(answers) if isinstance(answers, Answers) else _separate_facts(answers)),
    ]


def _size(data: Dataset, problem: Problem, *, each: bool) -> Iterator[str]:
    if data.n_samples:
        yield counted(data.n_samples, "sample")
    else:
        yield counted(problem.n_measurements // problem.n_bands, "row")
    columns = counted(problem.n_features, "variant" if data.n_samples else "column")
    unused = np.count_nonzero(problem.column_norms == 0)
    yield f"{columns} ({unused:,} zero or left out)" if unused else columns
    if problem.groups is not None:
        yield counted(problem.n_candidates, "group")
    if problem.n_bands > 1:
        yield counted(problem.n_bands, "band")
    if problem.is_joint:
        kind = "separate vectors (--each)" if each else "snapshots that share one support"
        yield f"{problem.n_snapshots:,} {kind}"


def _assumed(problem: Problem) -> list[str]:
    holds = {
        f"{problem.amplitudes} amplitudes": problem.amplitudes != "any",
        f"a residual of at most {problem.max_residual}": problem.max_residual is not None,
        "weighted rows": problem.weights is not None,
        "correlated noise": problem.noise_cov is not None,
        "columns in one unit": not problem.normalize,
    }
    return [words for words in holds if holds[words]]


def _answer_facts(answers: Answers) -> Iterator[str]:
    if answers.compared:
        supports = [set(result.names) for result in answers.results]
        shared = [name for name in answers.results[0].names if all(name in s for s in supports)]
        yield f"Chosen by every solver: {listed(shared, most=30) or 'no column'}"
        if answers.problem.is_joint:
            yield "Coefficients: root mean square over the snapshots"
    if answers.problem.is_covariance:
        yield "Coefficients: each source's root mean square"
    for result, held_out in zip_longest(answers.results, answers.held_out):
        if answers.compared:
            yield ""
        yield from _result_facts(result, answers.data, answers.problem, held_out)
    if answers.uncertainty is not None:
        yield ""
        yield from _uncertainty_facts(answers.uncertainty, answers.fitted)


def _result_facts(
    result: Result, data: Dataset, problem: Problem, held_out: "HeldOut | None"
) -> Iterator[str]:
    status, notes = _status_and_notes(result)
    offsets = [shown(offset) for offset in np.atleast_1d(result.intercept).tolist()]
    measure = _measure(problem, result.intercept, result.family)
    yield f"Solver: {result.solver}, {_duration(result.seconds)}"
    yield f"Status: {status}"
    yield f"k: {_k(result, problem)}"
    yield _intercept(problem, result.intercept, listed(offsets, most=6))
    yield f"Fit: explains {result.explained:.1%} of the {measure}"
    if held_out:
        yield _held_out(held_out)
    if result.family != "gaussian":
        yield _family(result.family)
    else:
        yield f"Noise level: {_noise(result, data, problem)}"
        if result.noise_model != "gaussian":
            yield f"Noise model: {result.noise_model}"
    if len(result.outliers):
        yield f"Outliers: {listed([data.rows.describe(row) for row in result.outliers], most=20)}"
    yield from (f"Note: {note}" for note in notes)


def _status_and_notes(result: Result) -> tuple[str, list[str]]:
    """Word both with options. A note that repeats the status, and says what to try, joins it."""
    status = as_options(f"{result.status}. {result.status.message}")
    notes = [as_options(note) if note in result.remarks else note for note in result.notes]
    for note in notes[:]:
        if note.startswith(status[0].upper() + status[1:]):
            status += note[len(status) :]
            notes.remove(note)
    name = result.solver.partition(":")[0]
    return re.sub(r"`(\w+)`", rf"--solver {name}:\1=N", status), notes


def _k(result: Result, problem: Problem) -> str:
    k = count_chosen(problem, result.support)
    count = str(k) if problem.groups is None else f"{k} (groups)"
    if problem.k not in (None, k):
        return f"{count}, of the {problem.k} asked for"
    return f"{count}, given" if result.k_rule == "given" else f"{count}, chosen by {result.k_rule}"


def _noise(result: Result, data: Dataset, problem: Problem) -> str:
    if data.n_samples and problem.noise_std is not None:
        return f"{problem.noise_std:.4g}, for a trait and genotypes of variance 1"
    if result.noise_std is None:
        return "unknown, since no rows are spare"
    return f"{result.noise_std:.4g}, {'estimated' if problem.noise_std is None else 'given'}"


def _held_out(held_out: "HeldOut") -> str:
    errors = f"root mean squared error {held_out.rmse:.4g}, R² {held_out.r2:.3f}"
    if held_out.deviance is not None:
        errors = f"mean deviance {held_out.deviance:.4g}, {errors}"
    if held_out.accuracy is not None:
        errors = f"accuracy {held_out.accuracy:.1%}, {errors}"
    return f"Held out ({held_out.n_folds} folds, chosen anew in each): {errors}"


def _family(name: str) -> str:
    scale = "log odds" if name == "binomial" else "log of the mean"
    return f"Family: {name}; coefficients add to the {scale}"


def _duration(seconds: float) -> str:
    return f"{seconds:.2g} s" if seconds < 10 else f"{seconds:,.0f} s"


def _intercept(problem: Problem, intercept: Any, value: str) -> str:
    if has_intercept(problem, intercept):
        return f"Intercept: {value}"
    if problem.has_own_rows and problem.intercept is None:
        return "Intercept: none (--intercept fits one)"
    return "Intercept: none"


def _measure(problem: Problem, intercept: Any, family: str = "gaussian") -> str:
    measure = "deviance"
    if family == "gaussian":
        measure = "variance" if has_intercept(problem, intercept) else "sum of squares"
    if problem.weights is not None or problem.noise_cov is not None:
        measure = f"weighted {measure}"
    return f"{measure} of y" + (" that the kept columns leave" if len(problem.keep) else "")


def _uncertainty_facts(uncertainty: "Uncertainty", results: Sequence[Result]) -> list[str]:
    chances = uncertainty.probabilities

    def described(columns: Iterable[int]) -> str:
        ranked = sorted(columns, key=lambda j: -chances[j])
        names = results[0].feature_names
        return listed([f"{column_name(names, j)} ({chances[j]:.2f})" for j in ranked], most=8)

    chosen = np.concatenate([result.support for result in results])
    others = np.setdiff1d(np.flatnonzero(chances >= LIKELY), chosen).tolist()
    lines = [f"Likely, but not chosen: {described(others)}"] if others else []
    lines += [f"95% credible set: {described(each)}" for each in uncertainty.credible_sets]
    if not len(uncertainty.credible_sets):
        lines.append("95% credible sets: none")
    said = {note for result in results for note in result.remarks}
    return lines + [f"Note: {as_options(note)}" for note in uncertainty.notes if note not in said]


def _separate_facts(answers: SeparateAnswers) -> Iterator[str]:
    """Yield how the vectors ended, as ranges over all of them."""
    batch, problem = answers.batch, answers.problem
    sizes = np.array([count_chosen(problem, support) for support in batch.supports])
    yield f"Solver: {batch.solver}, {_duration(batch.seconds)}"
    yield f"Status: {batch.status_counts}"
    yield f"k: {_spread(sizes, 'g')}, {'chosen for each vector' if problem.k is None else 'given'}"
    yield _intercept(problem, batch.intercept, _spread(batch.intercept.real, ".7g"))
    if problem.is_linear:
        yield from _separate_fits(answers, problem)
    else:
        yield _family(str(problem.family))
    for status in (Status.MISFIT, Status.TARGET_MISSED, Status.ITERATION_LIMIT, Status.TIME_LIMIT):
        if count := batch.statuses.count(status):
            yield f"Note: {status} for {counted(count, 'vector')}. {as_options(status.message)}"
    if len(batch) > MOST_VECTORS:
        in_use = counted(len(batch.usage()), "column")
        yield f"In use: {in_use}. For every coefficient, add --out FILE or --format csv."


def _separate_fits(answers: SeparateAnswers, problem: Problem) -> list[str]:
    batch, y = answers.batch, problem.snapshots
    left, totals, n_rows = np.empty((3, len(batch)))
    residuals, has_offset = y - problem.X @ batch.sparse_coef, batch.intercept != 0
    for fitted in np.unique(has_offset):  # `auto` decides on an intercept for each vector.
        model, which = problem.replace(intercept=True) if fitted else problem, has_offset == fitted
        whiten = Standardized(model, raw_columns=True).in_standard_rows
        rest = whiten(residuals[:, which])
        left[which], n_rows[which] = column_norms(rest) ** 2, len(rest)
        totals[which] = column_norms(whiten(y[:, which])) ** 2
    spare = n_rows - [len(support) for support in batch.supports]
    noise = f"{_spread(np.sqrt(left[spare > 0] / spare[spare > 0]), '.4g')}, estimated"
    explained = 1 - left[totals > 0] / totals[totals > 0]
    return [
        f"Fit: explains {_spread(explained, '.1%')} of the {_measure(problem, batch.intercept)}",
        f"Noise level: {noise if problem.noise_std is None else f'{problem.noise_std:.4g}, given'}",
    ]


def _spread(values: Any, style: str) -> str:
    if not len(values):
        return "nothing"
    low, middle, high = (format(each, style) for each in np.quantile(values, [0, 0.5, 1]))
    return low if low == high else f"{low} to {high} (median {middle})"
