"""Answers as JSON, CSV and npz."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.solving.result import BatchResult, Result, column_name
from sparsekit.io.output import atomic_write, to_csv, to_json, write_text

SUFFIXES = (".json", ".csv", ".npz")
INTERCEPT = "(intercept)"
LIKELY = 0.1
"""Columns outside the support are listed and drawn from this probability on."""


@dataclass(frozen=True)
class Answers:
    """The results of one or more solvers on one problem."""

    results: Sequence[Result]
    target_names: Sequence[str]
    has_intercept: bool
    uncertainty: Any = None
    """What `sparsekit.uncertainty` returned, if it was asked."""
    compared: bool = False
    """Whether several solvers were asked for, however many of them ran."""
    annotations: Mapping[str, Array] = field(default_factory=dict)
    """What the user said about each column: its "group" and its "coordinates"."""

    def as_json(self) -> str:
        """Return one object, or a list of them when solvers were compared."""
        records = [self._record(result) for result in self.results]
        return to_json(records if self.compared else records[0]) + "\n"

    def _record(self, result: Result) -> dict[str, Any]:
        plain = ("intercept", "solver", "status", "k_rule", "explained", "noise_std", "seconds")
        record = {"support": result.support, "names": result.names, "coef": result.values}
        record |= {
            name: getattr(result, name) for name in (*plain, "notes", "twins", "substitutes")
        }
        record |= {"index_base": 0, "targets": self.target_names}
        record |= {name: values[result.support] for name, values in self.annotations.items()}
        record["intercept_fitted"] = self.has_intercept
        if self.uncertainty is not None:
            record["probabilities"] = self.uncertainty.probabilities
            record["credible_sets"] = list(self.uncertainty.credible_sets)
            record["notes"] = [*result.notes, *self.uncertainty.notes]
        return record

    def as_csv(self) -> str:
        """Return one row per chosen column, and one for the intercept."""
        rows: list[tuple[Any, ...]] = []
        for result in self.results:
            coefs = result.coef_columns(self.target_names)
            columns: dict[str, Any] = {"index": result.support.tolist(), "name": result.names}
            if self.has_intercept:
                columns = {"index": [*columns["index"], ""], "name": [*result.names, INTERCEPT]}
                offsets = zip(coefs.items(), np.atleast_1d(result.intercept), strict=True)
                coefs = {name: np.append(values, offset) for (name, values), offset in offsets}
            columns |= _real_columns(coefs)
            if self.uncertainty is not None:
                chances = self.uncertainty.probabilities[result.support].tolist()
                columns["probability"] = chances + [""] * self.has_intercept
            if self.compared:
                columns = {"solver": [result.solver] * len(columns["name"]), **columns}
            header = list(columns)
            rows += zip(*columns.values(), strict=True)
        return to_csv(header, rows)

    def as_arrays(self) -> dict[str, Any]:
        """Return the full arrays. Compared solvers are stacked along a first axis."""
        first = self.results[0]
        arrays: dict[str, Any] = {}
        for name in ("coef", "intercept", "scores", "solver", "status"):
            stacked = np.array([getattr(result, name) for result in self.results])
            arrays[name] = stacked if self.compared else stacked[0]
        if self.compared:
            every = np.arange(len(first.scores))
            arrays["chosen"] = np.array([np.isin(every, each.support) for each in self.results])
        else:
            arrays |= {"support": first.support, "names": np.array(first.names, str)}
        if self.uncertainty is not None:
            arrays["probabilities"] = self.uncertainty.probabilities
        return arrays | {"feature_names": _all_names(first.feature_names, len(first.scores))}


@dataclass(frozen=True)
class SeparateAnswers:
    """One solver's results on each of several vectors."""

    batch: BatchResult
    target_names: Sequence[str]
    has_intercept: bool

    @property
    def labels(self) -> Sequence[str | int]:
        """Each vector's name, or else its 0-based position."""
        named = len(self.target_names) == len(self.batch)
        return self.target_names if named else range(len(self.batch))

    def as_json(self) -> str:
        """Return the keys of a single answer, each with one entry per vector."""
        batch = self.batch
        record = {
            "support": batch.supports,
            "names": [[column_name(batch.feature_names, j) for j in s] for s in batch.supports],
            "coef": [coef[s] for coef, s in zip(batch.coef.T, batch.supports, strict=True)],
            "intercept": batch.intercept,
            "solver": batch.solver,
            "status": list(batch.statuses),
            "seconds": batch.seconds,
            "index_base": 0,
            "targets": list(self.labels),
            "intercept_fitted": self.has_intercept,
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
            **_real_columns({"coef": np.append(entries["coef"], self.batch.intercept[:count])}),
        }
        rows = list(zip(*columns.values(), strict=True))
        return to_csv(list(columns), (rows[j] for j in vectors.argsort(kind="stable")))

    def as_arrays(self) -> dict[str, Any]:
        """Return the full arrays."""
        batch = self.batch
        return {
            "coef": batch.coef,
            "intercept": batch.intercept,
            "solver": batch.solver,
            "status": np.array(batch.statuses, str),
            "feature_names": _all_names(batch.feature_names, len(batch.coef)),
        }


def _real_columns(columns: dict[str, Array]) -> dict[str, list[float]]:
    """Split complex columns in two, since spreadsheets have no complex numbers."""
    real: dict[str, list[float]] = {}
    for name, values in columns.items():
        if values.dtype.kind == "c":
            real |= {f"{name}_real": values.real.tolist(), f"{name}_imag": values.imag.tolist()}
        else:
            real[name] = values.tolist()
    return real


def _all_names(names: Sequence[str] | None, n_features: int) -> Array:
    return np.array([column_name(names, j) for j in range(n_features)])


def save(answers: Answers | SeparateAnswers, path: Path, *, force: bool = False) -> None:
    """Write answers in the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix == ".npz":
        with atomic_write(path, force=force) as draft:
            np.savez_compressed(draft, **answers.as_arrays())
    else:
        write_text(path, answers.as_json() if suffix == ".json" else answers.as_csv(), force=force)
