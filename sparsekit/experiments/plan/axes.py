"""What a sweep can vary, and the text form of its values: 40, 40,50, 40:60:5 or 16:256:x2."""

import math
from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal, DecimalException
from typing import Any, NamedTuple, Self, TypeAlias

from sparsekit.core.errors import InvalidOption

MAX_CELLS = 100_000
_LARGEST = 10**12

Values: TypeAlias = str | float | Iterable[float]
Point: TypeAlias = tuple[tuple[str, float], ...]
"""The values of some axes, by field."""


class Axis(NamedTuple):
    """Something that a sweep varies, as rows, options, tables and plots call it."""

    field: str
    option: str
    symbol: str
    title: str
    whole: bool = False
    least: float = -_LARGEST
    most: float = _LARGEST

    def parse(self, given: Values) -> list[Any]:
        """Return the distinct values of a number, a sequence or the text form, in rising order."""
        parts: Iterable[object] = given.split(",") if isinstance(given, str) else [given]
        if isinstance(given, Iterable) and not isinstance(given, str):
            parts = given
        values: set[Decimal] = set()
        for count, part in enumerate(parts, 1):
            values.update(self._expand(str(part)))
            self._check_count(max(count, len(values)))
        if not values:
            raise InvalidOption(f"{self.option} has no values.")
        return sorted({self._checked(value) for value in values})

    def _expand(self, part: str) -> list[Decimal]:
        geometric = part.count(":") == 2 and ":x" in part and part.index(":x") == part.rindex(":")
        try:  # Decimals make 0.1:0.3:0.1 end on the same 0.3 as typing it does.
            texts = (part.replace(":x", ":") if geometric else part).split(":")
            numbers = [Decimal(text) for text in texts]
        except DecimalException:
            numbers = []
        if not 1 <= len(numbers) <= 3 or not all(each.is_finite() for each in numbers):
            raise InvalidOption(
                f"Cannot read {self.option} {part!r}. Write 40, 40,50, 40:60:5 or 16:256:x2."
            )
        if any(each.copy_abs() > _LARGEST for each in numbers):
            raise InvalidOption(f"{self.option} {part} is above the limit of {_LARGEST:.0e}.")
        if len(numbers) == 1:
            return numbers
        first, last, step = (*numbers, Decimal(1))[:3]
        if geometric:
            return self._powers(part, first, last, step)
        if float(step) <= 0 or last < first:
            raise InvalidOption(f"{self.option} {part} must be first:last:step, and must rise.")
        count = int((last - first) / step) + 1
        self._check_count(count)
        return [first + position * step for position in range(count)]

    def _powers(self, part: str, first: Decimal, last: Decimal, factor: Decimal) -> list[Decimal]:
        if not 0 < float(first) <= float(last) or float(factor) <= 1:
            raise InvalidOption(
                f"{self.option} {part} must be first:last:xFACTOR, and must rise from above 0."
            )
        count = math.floor(float((last / first).ln() / factor.ln()) + 1e-9) + 1
        self._check_count(count)
        values = (first * factor**power for power in range(count))
        return [Decimal(round(each) if self.whole else f"{each:.10g}") for each in values]

    def _check_count(self, count: int) -> None:
        if count > MAX_CELLS:
            raise InvalidOption(
                f"{self.option} has at least {count:,} values. The limit is {MAX_CELLS:,} cells."
            )

    def _checked(self, value: Decimal) -> float:
        if value < self.least:
            raise InvalidOption(f"{self.option} must be {self.least:g} or more, not {value}.")
        if value > self.most:
            raise InvalidOption(f"{self.option} must be {self.most:g} or less, not {value}.")
        if self.whole and value != int(value):
            raise InvalidOption(f"{self.option} must be a whole number, not {value}.")
        return int(value) if self.whole else float(value) + 0.0  # Never −0.


MEASUREMENTS = Axis("n_measurements", "measurements", "n", "measurements, n", whole=True, least=1)
FEATURES = Axis("n_features", "features", "d", "features, d", whole=True, least=1)
SPARSITY = Axis("k", "sparsity", "k", "sparsity, k", whole=True, least=0)
NOISE = Axis("noise_std", "noise", "noise", "noise level", least=0)
SNAPSHOTS = Axis("n_snapshots", "snapshots", "L", "snapshots, L", whole=True, least=1)
DELTA = Axis("delta", "delta", "n/d", "δ = n/d", least=0)
RHO = Axis("rho", "rho", "k/n", "ρ = k/n", least=0)
SNR = Axis("snr", "snr", "SNR", "SNR (dB)", least=-300, most=300)

SIZES = (MEASUREMENTS, FEATURES, SPARSITY, NOISE, SNAPSHOTS)
"""The axes that every cell has, in the order of `Cell`."""
STAND_INS = {MEASUREMENTS: DELTA, SPARSITY: RHO, NOISE: SNR}
"""The axes that may be given in place of one of those, and then set it."""
AXES = (*SIZES, *STAND_INS.values())
_BY_FIELD = {axis.field: axis for axis in AXES}


def axis_of(field: str, *, whole: bool = False) -> Axis:
    """Return one of `AXES`, or else the axis of an option such as "design.rho"."""
    return _BY_FIELD.get(field) or Axis(field, field, field, field, whole)


def axes_with(further: Collection[str]) -> list[Axis]:
    """Return the axes of cells that have these further fields."""
    standing_in = {size: other for size, other in STAND_INS.items() if other.field in further}
    options = [axis_of(field) for field in further if field not in _BY_FIELD]
    return [standing_in.get(size, size) for size in SIZES] + options


class Cell(NamedTuple):
    """One point of a sweep."""

    n_measurements: int
    n_features: int
    k: int
    noise_std: float | None
    """None when an SNR sets it, instance by instance."""
    n_snapshots: int
    further: Point = ()
    """Any ratios, SNR and options of the generators, sorted by field."""

    @classmethod
    def at(cls, point: Mapping[str, Any]) -> Self:
        """Return the cell with these values, by field. Ratios give the nearest sizes, from 1 up."""
        d = point["n_features"]
        n = max(1, round(point["delta"] * d)) if "delta" in point else point["n_measurements"]
        k = max(1, round(point["rho"] * n)) if "rho" in point else point["k"]
        further = sorted(item for item in point.items() if item[0] not in cls._fields)
        return cls(n, d, k, point.get("noise_std"), point["n_snapshots"], tuple(further))

    def to_dict(self) -> dict[str, Any]:
        """Return every value by field."""
        return dict(zip(self._fields[:-1], self, strict=False)) | dict(self.further)

    def describe(self) -> str:
        """Return "n=40, d=64, ..."."""
        known = ((field, value) for field, value in self.to_dict().items() if value is not None)
        return ", ".join(f"{axis_of(field).symbol}={value:.10g}" for field, value in known)
