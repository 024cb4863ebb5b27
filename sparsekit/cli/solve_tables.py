"""The columns that `sparsekit solve` chose, as a table for people."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from rich.table import Table

from sparsekit.cli.console import table
from sparsekit.core.text import column_name, shown
from sparsekit.io.results import Answers, SeparateAnswers

MOST_VECTORS = 20
"""Of more vectors than this, --each shows only the columns that most of them use."""


def chosen_columns(answers: Answers | SeparateAnswers) -> Table | str:
    """Return the table, or a sentence if it would be empty."""
    built = _side_by_side(answers) if isinstance(answers, Answers) else _by_vector(answers)
    return "No column was chosen." if built is None else built


def _side_by_side(answers: Answers) -> Table | None:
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
        held_out = answers.held_out[0]
        counts = [f"{count} of {held_out.n_folds}" for count in held_out.counts[indices]]
        columns["folds"] = np.where(is_kept, "", counts).tolist()
    if answers.uncertainty is not None:
        columns["probability"] = [f"{p:.2f}" for p in answers.uncertainty.probabilities[indices]]
    rows = [[shown(cell) for cell in row] for row in zip(*columns.values(), strict=True)]
    return table(list(columns), rows, text_columns=2)


def _by_vector(answers: SeparateAnswers) -> Table | None:
    """Return each vector's columns; for many vectors, the columns that most of them use."""
    batch = answers.batch
    if not batch.sparse_coef.nnz:
        return None
    if len(batch) > MOST_VECTORS:
        means = [shown(mean) for mean in batch.sparse_coef.mean(axis=1).tolist()]
        used = [(j, name, count, means[j]) for j, name, count in batch.usage()[:MOST_VECTORS]]
        return table(["index", "name", "vectors", "mean coef"], used, text_columns=2)
    entries = zip(*batch.entries().values(), strict=True)
    rows = [(answers.labels[vector], j, name, shown(coef)) for vector, j, name, coef in entries]
    return table(["target", "index", "name", "coef"], rows, text_columns=3)
