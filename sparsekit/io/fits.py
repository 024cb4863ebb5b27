"""A fit as `solve --out` saves it in JSON, read back so that it can be applied to new rows."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.outcomes.families import expected
from sparsekit.core.tables.coding import Coding, Column
from sparsekit.core.text import listed
from sparsekit.io.dataset.load import COVARIANCE, Z_SCORES, Dataset
from sparsekit.io.limits import reading

FORMAT, VERSION = "sparsekit-fit", 1


@dataclass(frozen=True, kw_only=True)
class Inputs:
    """What a fit needs from a file. Only the columns that it uses are described."""

    coding: Coding
    starts: Sequence[int]
    """The index in X of each column, or of a factor's first indicator."""
    n_features: int | None = None
    width: int | None = None
    """How many columns the file had, if they had no names."""
    target_names: Sequence[str] = ()
    alleles: Sequence[str] | None = None
    """For genotypes, the allele that each column counts."""

    @classmethod
    def of(cls, data: Dataset, used: Array) -> Self:
        """Describe the columns of a file behind the columns `used` of its X."""
        names, alleles = data.known["names"], data.about_columns.get("allele")
        if data.coding is None:
            coding, built = Coding(tuple(Column(names[j]) for j in used)), used
        else:
            coding, built = data.coding.behind(used)
        return cls(
            coding=coding,
            starts=built[coding.starts].tolist(),
            n_features=len(names),
            width=data.width,
            target_names=data.target_names,
            alleles=None if alleles is None else alleles[used].tolist(),
        )

    @property
    def indices(self) -> Array:
        """The index in X of each column that `coding` builds."""
        widths = (len(column.design_names) for column in self.coding.columns)
        spans = zip(self.starts, widths, strict=True)
        return np.array([j for start, width in spans for j in range(start, start + width)], int)

    def to_record(self) -> dict[str, Any]:
        """Return the keys that make an answer a saved fit."""
        columns = [
            {"name": column.name, "index": start}
            | ({"levels": column.levels} if column.levels else {})
            | ({"unit": column.unit} if column.unit else {})
            | ({"allele": self.alleles[place]} if self.alleles else {})
            for place, (column, start) in enumerate(
                zip(self.coding.columns, self.starts, strict=True)
            )
        ]
        header = {"format": FORMAT, "format_version": VERSION}
        return header | {"columns": columns, "n_features": self.n_features, "width": self.width}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """Undo `to_record`."""
        columns = record["columns"]
        coded = (Column(c["name"], tuple(c.get("levels", ())), c.get("unit", "")) for c in columns)
        return cls(
            coding=Coding(tuple(coded)),
            starts=[column["index"] for column in columns],
            n_features=record.get("n_features"),
            width=record.get("width"),
            target_names=[str(name) for name in record["targets"]],
            alleles=[column["allele"] for column in columns if "allele" in column] or None,
        )


@dataclass(frozen=True, kw_only=True)
class SavedFit:
    """A linear predictor, and how its columns are made."""

    inputs: Inputs
    coef: Array
    """One row for each column that `inputs` builds, and one column per target."""
    intercept: Array
    family: str
    target_levels: Sequence[str]
    transform: str | None
    knows_coding: bool
    """False for an answer of version 0.1, which has names but no factors, units or transform."""

    def predict(self, X: Array) -> Array:
        """Return the expected y, one column per target."""
        return expected(self.family, X @ self.coef + self.intercept)

    @property
    def headings(self) -> list[str]:
        """A name for each column of the predictions."""
        word = "probability" if self.family == "binomial" else "prediction"
        names, count = self.inputs.target_names, len(self.intercept)
        labels = names if len(set(names)) == count else range(count)
        return [word] if count == 1 else [f"{word}_{label}" for label in labels]

    @property
    def description(self) -> str:
        """What the predictions are of."""
        target = listed(self.inputs.target_names, most=5)
        if self.transform:
            target = f"{self.transform}, where y is {target}"
        if not self.knows_coding:
            return f"{target}, after any --transform (sparsekit 0.1 did not save that)"
        if self.family == "binomial":
            level = self.target_levels[1] if self.target_levels else "1"
            return f"the probability of {level} in {target}"
        return target + "".join(f", with {level} as 1" for level in self.target_levels[1:])


def load_fit(path: Path, solver: str | None = None) -> SavedFit:
    """Read a fit. `solver` picks one of several that were compared."""
    if path.suffix.lower() in (".csv", ".npz"):
        raise InvalidProblem(f"{path} is not a saved fit. Save one with solve --out fit.json.")
    with reading(path, "the answer of `sparsekit solve --out`"):
        saved = json.loads(path.read_bytes(), object_hook=_complex)
    try:
        return _fit(_chosen(saved if isinstance(saved, list) else [saved], solver, path), path)
    except (InvalidProblem, InvalidOption):
        raise
    except (KeyError, TypeError, ValueError, IndexError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InvalidProblem(f"{path} is not a fit from `solve --out`: {cause}.") from error


def _complex(entries: dict[str, Any]) -> Any:
    return complex(**entries) if entries.keys() == {"real", "imag"} else entries


def _chosen(records: Sequence[Any], solver: str | None, path: Path) -> Any:
    solvers = [record["solver"] for record in records]
    if solver in solvers or (solver is None and len(records) == 1):
        return records[solvers.index(solver) if solver else 0]
    raise InvalidOption(f"{path} holds the fits of {listed(solvers)}. Choose one with --solver.")


def _check_applicable(record: Mapping[str, Any], path: Path) -> None:
    if record.get("format_version", VERSION) > VERSION:
        raise InvalidProblem(
            f"{path} is in format {record['format_version']}, and this version of sparsekit reads "
            f"up to {VERSION}. Upgrade sparsekit."
        )
    if record["targets"] == [COVARIANCE]:
        raise InvalidProblem(f"{path} was fitted to a covariance, so it has no coefficients.")
    if record["targets"] == [Z_SCORES]:
        raise InvalidProblem(
            f"{path} was fitted to z-scores, which do not give the units of X or y."
        )
    if np.ndim(record["coef"][:1]) > 2:
        raise InvalidProblem(f"{path} was fitted to bands, which have no single X to apply it to.")


def _fit(record: Mapping[str, Any], path: Path) -> SavedFit:
    _check_applicable(record, path)
    intercept, is_each = np.array(record["intercept"]), isinstance(record["status"], list)
    # Each part gives some rows of the coefficients, for some of the targets.
    parts: list[tuple[Any, Any, Any]] = [(record["support"], slice(None), record["coef"])]
    if is_each:
        parts = [*zip(record["support"], range(intercept.size), record["coef"], strict=True)]
    parts.append((record.get("kept", []), slice(None), record.get("kept_coef", [])))
    inputs = Inputs.from_record(record if "columns" in record else _with_columns(record, is_each))
    rows = {index: row for row, index in enumerate(inputs.indices.tolist())}
    coef = np.zeros((len(rows), intercept.size), complex)
    for indices, targets, values in parts:
        for index, value in zip(indices, values, strict=True):
            coef[rows[index], targets] = value
    if not np.isfinite(coef).all() or not np.isfinite(intercept).all():
        raise ValueError("a coefficient is not a number")
    return SavedFit(
        inputs=inputs,
        coef=coef if coef.imag.any() else coef.real,
        intercept=intercept.ravel(),
        family=record.get("family", "gaussian"),
        target_levels=record.get("target_levels") or (),
        transform=record.get("transform"),
        knows_coding="columns" in record,
    )


def _with_columns(record: Mapping[str, Any], is_each: bool) -> dict[str, Any]:
    """Describe the columns of an answer of version 0.1 by all that it saved: their names."""
    keys = "support", "names"
    indices, names = (chain(*record[key]) if is_each else record[key] for key in keys)
    named = dict(zip(indices, names, strict=True))
    return {**record, "columns": [{"name": name, "index": j} for j, name in named.items()]}
