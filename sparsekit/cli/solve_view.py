"""An answer in words and tables, for people."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

import numpy as np
from rich.table import Table

from sparsekit.cli.advice import as_options
from sparsekit.cli.console import table
from sparsekit.core.arrays import column_norms
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.problem import Problem
from sparsekit.core.solving.result import Result, column_name
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.status import Status
from sparsekit.core.text import counted, listed, shown
from sparsekit.io.dataset.load import Dataset
from sparsekit.io.results import LIKELY, Answers, SeparateAnswers, has_intercept

_MOST_VECTORS = 20


def data_facts(data: Dataset, problem: Problem, *, each: bool) -> list[str]:
    """Return what was solved, including everything that was assumed."""
    d, used = problem.n_features, int(np.count_nonzero(problem.column_norms))
    size = [counted(problem.n_measurements // problem.n_bands, "row"), counted(d, "column")]
    if data.n_samples:
        size = [counted(data.n_samples, "sample"), counted(d, "variant")]
    if used < d:
        size[-1] += f" ({d - used:,} zero or left out)"
    if problem.groups is not None:
        size.append(counted(problem.n_candidates, "group"))
    if problem.n_bands > 1:
        size.append(counted(problem.n_bands, "band"))
    if problem.is_joint:
        kind = "separate vectors (--each)" if each else "snapshots that share one support"
        size.append(f"{problem.n_snapshots:,} {kind}")
    assumed = [f"{problem.amplitudes} amplitudes"] * (problem.amplitudes != "any")
    assumed += [f"a residual of at most {problem.max_residual}"] * (
        problem.max_residual is not None
    )
    assumed += ["weighted rows"] * (problem.weights is not None)
    assumed += ["correlated noise"] * (problem.noise_cov is not None)
    assumed += ["columns in one unit"] * (not problem.normalize)
    counts = "the feature columns, indicators included" if data.coding else "the columns of X"
    counts = "the variants that were used" if data.n_samples else counts
    return [
        f"Target: {listed(data.target_names, most=5)}; {', '.join([*size, *assumed])}",
        f"Indices: 0-based, among {counts}",
    ]


def answer_table(answers: Answers) -> Table | None:
    """Return the chosen columns of one solver, or of several side by side."""
    results = answers.fitted
    chosen = np.concatenate([result.support for result in results])
    indices, votes = np.unique(chosen, return_counts=True)
    if not len(indices):
        return None
    names = [column_name(results[0].feature_names, j) for j in indices]
    columns: dict[str, Sequence[Any]] = {"index": indices.tolist(), "name": names}
    for name, values in answers.annotations.items():
        columns[name] = [", ".join(map(shown, np.ravel(values[j]).tolist())) for j in indices]
    if answers.compared:
        for result in results:
            sizes = result.values if result.values.ndim == 1 else result.rms
            own = dict(zip(result.support.tolist(), sizes.tolist(), strict=True))
            columns[result.solver] = [own.get(j, "-") for j in indices.tolist()]
        columns["chosen by"] = [f"{count} of {len(results)}" for count in votes]
    else:
        coefs = results[0].coef_columns(answers.data.target_names, brief=True)
        columns |= {name: values.tolist() for name, values in coefs.items()}
    if answers.intervals is not None:
        bounds = answers.intervals[indices].tolist()
        columns["95% interval"] = [f"{low:.4g} to {high:.4g}" for low, high in bounds]
    is_kept = np.isin(indices, results[0].kept)
    if is_kept.any():
        columns["kept"] = np.where(is_kept, "yes", "").tolist()
    if answers.held_out and not answers.compared:
        counts = np.char.mod(
            f"%d of {answers.held_out[0].n_folds}", answers.held_out[0].counts[indices]
        )
        columns["folds"] = np.where(is_kept, "", counts).tolist()
    if answers.uncertainty is not None:
        columns["probability"] = [f"{p:.2f}" for p in answers.uncertainty.probabilities[indices]]
    rows = [[shown(cell) for cell in row] for row in zip(*columns.values(), strict=True)]
    return table(list(columns), rows, text_columns=2)


def answer_facts(answers: Answers, problem: Problem) -> list[str]:
    """Return how each solver ended, and every doubt."""
    lines = []
    if answers.compared:
        supports = [set(result.names) for result in answers.results]
        shared = [name for name in answers.results[0].names if all(name in s for s in supports)]
        lines.append(f"Chosen by every solver: {listed(shared, most=30) or 'no column'}")
        if problem.is_joint:
            lines.append("Coefficients: root mean square over the snapshots")
    if problem.is_covariance:
        lines.append("Coefficients: each source's root mean square")
    for result, held_out in zip_longest(answers.results, answers.held_out):
        lines += [""] * answers.compared + _result_facts(result, answers.data, problem, held_out)
    if answers.uncertainty is not None:
        lines += ["", *_uncertainty_facts(answers.uncertainty, answers.fitted)]
    return lines


def _result_facts(result: Result, data: Dataset, problem: Problem, held_out: Any) -> list[str]:
    k = count_chosen(problem, result.support)
    rule = "given" if result.k_rule == "given" else f"chosen by {result.k_rule}"
    if problem.k not in (None, k):
        rule = f"of the {problem.k} asked for"
    noise = "unknown, since no rows are spare"
    if result.noise_std is not None:
        noise = f"{result.noise_std:.4g}, {'estimated' if problem.noise_std is None else 'given'}"
    if data.n_samples and problem.noise_std is not None:
        noise = f"{problem.noise_std:.4g}, for a trait and genotypes of variance 1"
    offsets = [shown(offset) for offset in np.atleast_1d(result.intercept).tolist()]
    status = as_options(f"{result.status}. {result.status.message}")
    notes = [as_options(note) if note in result.remarks else note for note in result.notes]
    for note in notes[:]:
        if note.startswith(status[0].upper() + status[1:]):  # It says the same, and what to try.
            status += note[len(status) :]
            notes.remove(note)
    spec = result.solver.partition(":")[0]
    status = re.sub(r"`(\w+)`", rf"--solver {spec}:\1=N", status)  # The solver's own options.
    measure = _measure(problem, result.intercept, result.family)
    is_linear = result.family == "gaussian"
    outliers = [data.rows.describe(row) for row in result.outliers]
    return [
        f"Solver: {result.solver}, {_duration(result.seconds)}",
        f"Status: {status}",
        f"k: {k}{'' if problem.groups is None else ' (groups)'}, {rule}",
        _intercept(problem, result.intercept, listed(offsets, most=6)),
        f"Fit: explains {result.explained:.1%} of the {measure}",
        *([_held_out(held_out)] if held_out else []),
        f"Noise level: {noise}" if is_linear else _family(result.family),
        *[f"Noise model: {result.noise_model}"] * (is_linear and result.noise_model != "gaussian"),
        *[f"Outliers: {listed(outliers, most=20)}"] * bool(outliers),
        *(f"Note: {note}" for note in notes),
    ]


def _held_out(held_out: Any) -> str:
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
    may_have_one = problem.has_own_rows and problem.intercept is None
    return "Intercept: none" + " (--intercept fits one)" * may_have_one


def _measure(problem: Problem, intercept: Any, family: str = "gaussian") -> str:
    weighted = problem.weights is not None or problem.noise_cov is not None
    measure = "variance" if has_intercept(problem, intercept) else "sum of squares"
    measure = measure if family == "gaussian" else "deviance"
    rest = " that the kept columns leave" * bool(len(problem.keep))
    return f"{'weighted ' * weighted}{measure} of y{rest}"


def _uncertainty_facts(uncertainty: Any, results: Sequence[Result]) -> list[str]:
    chances = uncertainty.probabilities

    def described(columns: Sequence[int]) -> str:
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


def separate_table(answers: SeparateAnswers) -> Table | None:
    """Return each vector's columns; for many vectors, the columns that most of them use."""
    batch = answers.batch
    if not batch.sparse_coef.nnz:
        return None
    if len(batch) > _MOST_VECTORS:
        means = [shown(mean) for mean in batch.sparse_coef.mean(axis=1).tolist()]
        used = [(j, name, count, means[j]) for j, name, count in batch.usage()[:_MOST_VECTORS]]
        return table(["index", "name", "vectors", "mean coef"], used, text_columns=2)
    entries = zip(*batch.entries().values(), strict=True)
    rows = [(answers.labels[vector], j, name, shown(coef)) for vector, j, name, coef in entries]
    return table(["target", "index", "name", "coef"], rows, text_columns=3)


def separate_facts(answers: SeparateAnswers, problem: Problem) -> list[str]:
    """Return how the vectors ended, as ranges over all of them."""
    batch = answers.batch
    sizes = np.array([count_chosen(problem, support) for support in batch.supports])
    lines = [
        f"Solver: {batch.solver}, {_duration(batch.seconds)}",
        f"Status: {batch.status_counts}",
        f"k: {_spread(sizes, 'g')}, {'chosen for each vector' if problem.k is None else 'given'}",
        _intercept(problem, batch.intercept, _spread(batch.intercept.real, ".7g")),
        *(
            _separate_fits(answers, problem)
            if problem.is_linear
            else [_family(str(problem.family))]
        ),
    ]
    for status in (Status.MISFIT, Status.TARGET_MISSED, Status.ITERATION_LIMIT, Status.TIME_LIMIT):
        if count := batch.statuses.count(status):
            message = as_options(status.message)
            lines.append(f"Note: {status} for {counted(count, 'vector')}. {message}")
    if len(batch) > _MOST_VECTORS:
        in_use = counted(len(batch.usage()), "column")
        lines.append(f"In use: {in_use}. For every coefficient, add --out FILE or --format csv.")
    return lines


def _separate_fits(answers: SeparateAnswers, problem: Problem) -> list[str]:
    batch, y = answers.batch, problem.snapshots
    whiten = Standardized(problem, raw_columns=True).in_standard_rows
    residual = whiten(y - problem.X @ batch.sparse_coef)
    left, totals = column_norms(residual) ** 2, column_norms(whiten(y)) ** 2
    spare = len(residual) - np.diff(batch.sparse_coef.indptr)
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
