"""Answers as JSON, CSV and npz."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.problem import Problem
from sparsekit.core.solving.batch_result import BatchResult
from sparsekit.core.solving.result import Result
from sparsekit.core.text import column_name
from sparsekit.io.dataset.load import Dataset
from sparsekit.io.fits import Inputs
from sparsekit.io.output import real_columns, to_csv, to_json

if TYPE_CHECKING:
    from sparsekit.analysis.uncertainty import Uncertainty
    from sparsekit.analysis.validation import HeldOut

INTERCEPT = "(intercept)"
_ERRORS = ("rmse", "r2", "deviance", "accuracy")
LIKELY = 0.1
"""Columns outside the support are listed and drawn from this probability on."""


@dataclass(frozen=True)
class Answers:
    """The results of one or more solvers on one problem."""

    results: Sequence[Result]
    data: Dataset
    problem: Problem
    uncertainty: "Uncertainty | None" = None
    held_out: Sequence["HeldOut"] = ()
    """One for each result, with --cv."""
    compared: bool = False
    """Whether several solvers were asked for, however many of them ran."""

    @property
    def annotations(self) -> dict[str, Array]:
        """What the files say about each column, such as its "group" and its "coordinates"."""
        about = {"group": self.data.known.get("groups"), "coordinates": self.problem.coordinates}
        about |= self.data.about_columns
        return {name: values for name, values in about.items() if values is not None}

    @property
    def intervals(self) -> Array | None:
        """Shape (d, 2), if they were asked for and each column has one coefficient."""
        return None if self.uncertainty is None else self.uncertainty.intervals

    @property
    def fitted(self) -> list[Result]:
        """The results with the kept columns counted among the chosen, as tables show them."""
        return [replace(each, support=np.union1d(each.support, each.kept)) for each in self.results]

    def as_json(self) -> str:
        """Return one object, or a list of them when solvers were compared."""
        records = [self._record(result) for result in self.results]
        for record, held_out in zip(records, self.held_out, strict=False):
            errors = {name: getattr(held_out, name) for name in _ERRORS}
            record["cv"] = {"folds": held_out.n_folds, **errors}
            record["cv"]["chosen_in"] = held_out.counts[record["support"]]
        return to_json(records if self.compared else records[0]) + "\n"

    def _record(self, result: Result) -> dict[str, Any]:
        plain = ("intercept", "solver", "status", "k_rule", "explained", "noise_std", "seconds")
        record = {"support": result.support, "names": result.names, "coef": result.values}
        record |= {
            name: getattr(result, name) for name in (*plain, "notes", "twins", "substitutes")
        }
        record |= {"index_base": 0, "targets": self.data.target_names}
        record |= {name: values[result.support] for name, values in self.annotations.items()}
        if result.locations is not None:
            record |= {"locations": result.locations, "location_errors": result.location_errors}
        record["intercept_fitted"] = has_intercept(self.problem, result.intercept)
        rows = self.data.rows
        record |= {"family": result.family, "noise_model": result.noise_model}
        record["outliers"] = self.data.positions[result.outliers]
        record["outlier_rows"] = [rows.describe(row) for row in result.outliers]
        if self.uncertainty is not None:
            record["probabilities"] = self.uncertainty.probabilities
            record["intervals"] = self.intervals
            record["credible_sets"] = list(self.uncertainty.credible_sets)
            record["notes"] = list(dict.fromkeys([*result.notes, *self.uncertainty.notes]))
        return record | _to_apply(result, result.support, self.data)

    def as_csv(self) -> str:
        """Return one row per chosen or kept column, and one for the intercept."""
        rows: list[tuple[Any, ...]] = []
        for turn, result in enumerate(self.fitted):
            coefs = result.coef_columns(self.data.target_names)
            columns: dict[str, Any] = {"index": result.support.tolist(), "name": result.names}
            if has_intercept(self.problem, result.intercept):
                columns["name"] = [*result.names, INTERCEPT]
                offsets = zip(coefs.items(), np.atleast_1d(result.intercept), strict=True)
                coefs = {name: np.append(values, offset) for (name, values), offset in offsets}
            columns |= real_columns(coefs)
            if len(result.kept):
                columns["kept"] = np.isin(result.support, result.kept).tolist()
            if self.uncertainty is not None:
                columns["probability"] = self.uncertainty.probabilities[result.support].tolist()
            if self.intervals is not None:
                low, high = self.intervals[result.support].T
                columns |= real_columns({"low": low, "high": high})
            if self.held_out:
                columns["chosen_in"] = self.held_out[turn].counts[result.support].tolist()
            if self.compared:
                columns = {"solver": [result.solver] * len(columns["name"]), **columns}
            header = list(columns)
            rows += zip_longest(*columns.values(), fillvalue="")
        return to_csv(header, rows)

    def as_arrays(self) -> dict[str, Any]:
        """Return the full arrays. Compared solvers are stacked along a first axis."""
        first = self.results[0]
        arrays: dict[str, Any] = {}
        for name in ("coef", "intercept", "scores", "solver", "status", "family", "noise_model"):
            stacked = np.array([getattr(result, name) for result in self.results])
            arrays[name] = stacked if self.compared else stacked[0]
        if self.compared:
            every = np.arange(len(first.scores))
            arrays["chosen"] = np.array([np.isin(every, each.support) for each in self.results])
            rows = np.arange(self.data.positions[-1] + 1)
            outliers = (self.data.positions[each.outliers] for each in self.results)
            arrays["is_outlier"] = np.array([np.isin(rows, each) for each in outliers])
        else:
            arrays["outliers"] = self.data.positions[first.outliers]
            arrays |= {"support": first.support, "names": np.array(first.names, str)}
        arrays["kept"] = first.kept
        if self.uncertainty is not None:
            arrays["probabilities"] = self.uncertainty.probabilities
        if self.intervals is not None:
            arrays["intervals"] = self.intervals
        return arrays | {"feature_names": _all_names(first.feature_names, len(first.scores))}


@dataclass(frozen=True)
class SeparateAnswers:
    """One solver's results on each of several vectors."""

    batch: BatchResult
    data: Dataset
    problem: Problem

    @property
    def has_intercept(self) -> bool:
        """Whether any vector has one."""
        return has_intercept(self.problem, self.batch.intercept)

    @property
    def labels(self) -> Sequence[str | int]:
        """Each vector's name, or else its 0-based position."""
        names = self.data.target_names
        return names if len(names) == len(self.batch) else range(len(self.batch))

    def as_json(self) -> str:
        """Return the keys of a single answer, each with one entry per vector."""
        batch = self.batch
        chosen = batch.sparse_coef.data[~np.isin(batch.sparse_coef.indices, batch.kept)]
        record = {
            "support": batch.supports,
            "names": [[column_name(batch.feature_names, j) for j in s] for s in batch.supports],
            "coef": np.split(chosen, np.cumsum([len(each) for each in batch.supports])[:-1]),
            "intercept": batch.intercept,
            "solver": batch.solver,
            "status": list(batch.statuses),
            "seconds": batch.seconds,
            "index_base": 0,
            "targets": list(self.labels),
            "intercept_fitted": self.has_intercept,
            "family": self.problem.family or "gaussian",
            **_to_apply(batch, np.concatenate(batch.supports), self.data),
        }
        return to_json(record, indent=None) + "\n"

    def as_csv(self) -> str:
        """Return one row per vector and chosen column."""
        entries, count = self.batch.entries(), len(self.batch) * self.has_intercept
        vectors = np.concatenate([entries["vector"], np.arange(count)])
        labels = self.labels
        columns = {
            "target": [labels[vector] for vector in vectors],
            "index": entries["index"].tolist() + [""] * count,
            "name": entries["name"] + [INTERCEPT] * count,
            **real_columns({"coef": np.append(entries["coef"], self.batch.intercept[:count])}),
        }
        rows = list(zip(*columns.values(), strict=True))
        return to_csv(list(columns), (rows[j] for j in vectors.argsort(kind="stable")))

    def as_arrays(self) -> dict[str, Any]:
        """Return the full arrays."""
        batch = self.batch
        return {
            "coef": batch.coef,
            "intercept": batch.intercept,
            "kept": batch.kept,
            "solver": batch.solver,
            "status": np.array(batch.statuses, str),
            "feature_names": _all_names(batch.feature_names, len(batch.coef)),
        }


def has_intercept(problem: Problem, intercept: Any) -> bool:
    """Say whether an intercept was fitted, because it was declared or because it was found."""
    return bool(problem.intercept or np.any(intercept))


def _to_apply(result: Result | BatchResult, chosen: Array, data: Dataset) -> dict[str, Any]:
    """Return what `sparsekit predict` needs beside the chosen columns' coefficients."""
    return {
        "kept": result.kept,
        "kept_names": [column_name(result.feature_names, j) for j in result.kept],
        "kept_coef": result.coef[result.kept],
        "target_levels": getattr(result, "target_levels", ()) or None,
        "transform": data.transform,
        **Inputs.of(data, np.union1d(chosen, result.kept)).to_record(),
    }


def _all_names(names: Sequence[str] | None, n_features: int) -> Array:
    return np.array([column_name(names, j) for j in range(n_features)])
