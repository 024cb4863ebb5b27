"""PLINK 1 genotypes: a .bed of allele counts, a .bim of variants and a .fam of samples."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsekit.core.arrays import Array
from sparsekit.core.errors import InvalidProblem
from sparsekit.core.notices import note
from sparsekit.core.tables.cells import spelling
from sparsekit.core.tables.table import Table
from sparsekit.core.text import counted
from sparsekit.io.formats.archives import Archive, Variable
from sparsekit.io.limits import needs_extra, reading

_NO_GENOTYPE = -127
_NO_PHENOTYPE = -9
_BLOCK = 1024  # Variants.


def open_plink(path: Path) -> Archive:
    """Open the three files, given any of them. X counts the allele in the .bim's fifth column."""
    bed, bim, fam = (path.with_suffix(suffix) for suffix in (".bed", ".bim", ".fam"))
    if absent := [str(each) for each in (bed, bim, fam) if not each.is_file()]:
        raise InvalidProblem(
            f"{path} is part of a PLINK set, which also needs {', '.join(absent)}."
        )
    variants, samples = _columns(bim, 6, dtype=str, na_filter=False), _samples(fam)
    shape = len(samples), len(variants)
    unnamed = (variants[1] == ".") | variants[1].duplicated(keep=False)
    places = variants[0] + ":" + variants[3] + ":" + variants[4]
    names = variants[1].mask(unnamed, places).to_numpy(str)
    about = {"chromosome": variants[0], "position": variants[3], "allele": variants[4]}
    about["other"] = variants[5]
    variables = {
        "X": Variable(shape, np.dtype(np.int8), lambda: _genotypes(bed, shape)),
        "feature_names": Variable.holding(names),
    }
    return Archive(
        bed,
        variables,
        settings={"intercept": True},
        samples=samples,
        about_columns={name: column.to_numpy(str) for name, column in about.items()},
    )


def _columns(path: Path, fewest: int, **options: Any) -> Any:
    with reading(path):
        frame = pd.read_csv(path, sep=r"\s+", header=None, **options)
    if frame.shape[1] < fewest:
        raise InvalidProblem(f"{path} has {frame.shape[1]} columns, but PLINK writes {fewest}.")
    return frame


def _samples(fam: Path) -> Table:
    """Return the .fam's labels and phenotypes. Some programs add more after the sixth column."""
    frame = _columns(fam, 6, converters={0: str, 1: str})
    frame = frame.drop(columns=[2, 3, 4]).set_axis(range(frame.shape[1] - 3), axis=1)
    if frame[1].duplicated().any():  # Then a sample is named within its family.
        frame[1] = frame[0] + " " + frame[1]
    names = ["FID", "IID", *(f"pheno{j}" for j in range(1, frame.shape[1] - 1))]
    rows = range(1, len(frame) + 1)
    return as_phenotypes(Table(str(fam), frame.set_axis(rows), names, rows), None)


def as_phenotypes(table: Table, samples: Table | None) -> Table:
    """Apply PLINK's rules to a table that starts with FID and IID, as a --pheno file does.

    -9 is a gap. In a column of 1 for controls and 2 for cases, so is 0.
    """
    if len(table.names) < 3:
        return table
    frame, ids = table.frame.copy(), table.frame[1].map(spelling)
    if samples is not None:
        in_family = frame[0].map(spelling) + " " + ids
        ids = max(ids, in_family, key=lambda labels: labels.isin(samples.frame[1]).sum())
        if not ids.isin(samples.frame[1]).any():
            return table
    for j in set(range(2, frame.shape[1])) - table.text_columns:
        frame[j] = frame[j].mask(frame[j] == _NO_PHENOTYPE)
        if {1, 2} <= set(frame[j].dropna().unique()) <= {0, 1, 2}:
            frame[j] = frame[j].map({1: "control", 2: "case"})
    frame[1] = ids
    frame = frame.drop(columns=0).set_axis(range(frame.shape[1] - 1), axis=1)
    names = ["IID", *(table.names[2:] if table.has_header else ())]
    names += [f"pheno{j}" for j in range(len(names), frame.shape[1])]
    return replace(
        table, frame=frame, names=names, unnamed=frozenset(), has_header=True, n_labels=1
    )


def _genotypes(bed: Path, shape: tuple[int, int]) -> Array:
    """Return int8 counts, or float32 if gaps had to be filled with each variant's mean."""
    with needs_extra("plink", f"Reading {bed}"):
        from bed_reader import open_bed

    with open_bed(bed, iid_count=shape[0], sid_count=shape[1]) as file:
        counts: Array = file.read(dtype="int8")
    if counts.min() != _NO_GENOTYPE:
        return counts
    filled, n_gaps = counts.astype(np.float32), np.zeros(shape[1], int)
    for start in range(0, shape[1], _BLOCK):
        block = filled[:, start : start + _BLOCK]
        gaps = block == _NO_GENOTYPE
        n_gaps[start : start + _BLOCK] = gaps.sum(axis=0)
        means = block.sum(axis=0, where=~gaps) / np.maximum((~gaps).sum(axis=0), 1)
        np.copyto(block, means, where=gaps)
    note(
        f"{bed}: {counted(int(n_gaps.sum()), 'missing genotype')} "
        f"({n_gaps.sum() / counts.size:.2%}), in {counted(int((n_gaps > 0).sum()), 'variant')}, "
        "took the variant's mean."
    )
    return filled
