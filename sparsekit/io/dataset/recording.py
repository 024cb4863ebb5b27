"""Put together a problem with ready atoms from the files that a user has."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsekit.atoms import Delays, SensorArray, Tones
from sparsekit.core.arrays import Array, as_numbers, check_size
from sparsekit.core.errors import InvalidOption, InvalidProblem
from sparsekit.core.problem import Problem
from sparsekit.core.tables.columns import informative
from sparsekit.core.tables.design import code_targets
from sparsekit.core.tables.gaps import without_gaps
from sparsekit.core.tables.table import Table
from sparsekit.io.dataset.lookup import Lookup
from sparsekit.io.formats.dialect import Dialect
from sparsekit.io.sources import Source, locate, open_source
from sparsekit.io.tables.rows import Rows

_NUMBER = r"([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"


@dataclass(frozen=True, kw_only=True)
class Recording:
    """Each field is the option of `sparsekit locate` that has its name."""

    file: str
    atoms: str
    at: str | None = None
    spacing: float | None = None
    wavelength: str | None = None
    grid: str | None = None
    noise_cov: str | None = None
    transpose: bool
    dialect: Dialect

    def __post_init__(self) -> None:
        if self.at and self.spacing is not None:
            raise InvalidOption("Give --at or --spacing, not both.")
        if self.spacing is not None and not 0 < self.spacing < np.inf:
            raise InvalidOption(f"--spacing is {self.spacing}; it must be a positive number.")
        if self.wavelength and self.atoms != "array":
            raise InvalidOption("--wavelength goes with --atoms array.")

    def problem(self, known: dict[str, Any]) -> Problem:
        """Read the files. `known` holds further arguments for `Problem.from_atoms`."""
        source, selector = open_source(self.file, self.dialect)
        lookup = Lookup([source], self.dialect, Rows(self.file, np.arange(0)))
        y = self._data(source, selector)
        wavelength = self._wavelength(lookup)
        at = self._places(lookup, y, wavelength)
        is_real_tone = self.atoms == "tones" and y.dtype.kind != "c"
        if is_real_tone and y.ndim == 2 and known["intercept"] is None and not known["n_snapshots"]:
            known = known | {"intercept": True}
        if self.noise_cov:
            known = known | {"noise_cov": lookup.array(self.noise_cov, "noise_cov")}
        atoms: SensorArray | Delays | Tones
        if self.atoms == "array":
            atoms = SensorArray(at, wavelength)
        else:
            atoms = Delays(at) if self.atoms == "delays" else Tones(at, real=is_real_tone)
        return Problem.from_atoms(atoms, self._grid(lookup, len(at)), y, **known)

    def _wavelength(self, lookup: Lookup) -> Array:
        if not self.wavelength or re.fullmatch(_NUMBER, self.wavelength):
            return np.array(float(self.wavelength or 1))
        return np.asarray(lookup.array(self.wavelength, "wavelength").squeeze())

    def _places(self, lookup: Lookup, y: Array, wavelength: Array) -> Array:
        """Return the time, frequency or position of each row."""
        n = y.shape[-2]
        if not self.at:
            usual = wavelength.min() / 2 if self.atoms == "array" else 1.0
            return np.arange(n) * (self.spacing or usual)
        at: Array = lookup.array(self.at, "at").squeeze()
        if at.shape[:1] != (n,):
            hint = " If it has one row per snapshot, add --transpose, or remove it."
            raise InvalidProblem(
                f"{self.file} has {n} rows, but {self.at} has shape {at.shape}."
                + (hint if at.shape[:1] == y.shape[-1:] else "")
            )
        return at

    def _data(self, source: Source, selector: str | None) -> Array:
        """Return shape (n, L), or (bands, n, L)."""
        if not isinstance(source, Table):
            y = as_numbers("y", source.read(selector or source.choose("y")))
        else:
            named = source.find([selector] if selector else [])
            places = source.find([self.at.lstrip(":")]) if self.at and not locate(self.at) else []
            others = [j for j in named or range(len(source.names)) if j not in places]
            y = without_gaps(source, code_targets(source, informative(source, others, keep=named)))
        if y.size == max(y.shape, default=1):
            return y.reshape(-1, 1)
        return y.mT if self.transpose else y

    def _grid(self, lookup: Lookup, n_rows: int) -> Array | None:
        if not self.grid:
            return None
        if not (numbers := re.fullmatch(":".join([_NUMBER] * 3), self.grid)):
            if re.fullmatch(f"{_NUMBER}:{_NUMBER}", self.grid):
                raise InvalidOption(f"--grid {self.grid} needs a step: LOW:HIGH:STEP.")
            return np.asarray(lookup.array(self.grid, "grid").squeeze())
        low, high, step = map(float, numbers.groups())
        if not (step > 0 and 1 <= (steps := (high - low) / step + 1e-9) < np.inf):
            raise InvalidOption(
                f"--grid {self.grid} must hold two points or more, from low to high."
            )
        check_size("The grid", (n_rows, int(steps) + 1))
        return np.asarray(low + step * np.arange(int(steps) + 1))
