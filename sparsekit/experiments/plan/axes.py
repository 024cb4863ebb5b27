"""The five numbers that a sweep can vary, and their text form: 40, 40,50 or 40:60:5."""

from collections.abc import Iterable
from decimal import Decimal, DecimalException
from typing import Any, NamedTuple, TypeAlias

from sparsekit.core.errors import InvalidOption

MAX_CELLS = 100_000
_LARGEST = 10**12

Values: TypeAlias = str | float | Iterable[float]


class Cell(NamedTuple):
    """One point of a sweep."""

    n_measurements: int
    n_features: int
    k: int
    noise_std: float
    n_snapshots: int

    def describe(self, fields: Iterable[str] | None = None) -> str:
        """Return "n=40, d=64, ..." for all fields, or for the ones given."""
        shown = self._fields if fields is None else tuple(fields)
        return ", ".join(
            f"{axis.symbol}={value:.10g}"
            for axis, value in zip(AXES, self, strict=True)
            if axis.field in shown
        )


class Axis(NamedTuple):
    """A field of `Cell`, as options, tables and plots call it."""

    field: str
    option: str
    symbol: str
    least: int
    default: str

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
        return [self._checked(value) for value in sorted(values)]

    def _expand(self, part: str) -> list[Decimal]:
        try:  # Decimals make 0.1:0.3:0.1 end on the same 0.3 as typing it does.
            numbers = [Decimal(text) for text in part.split(":")]
        except DecimalException:
            numbers = []
        if not 1 <= len(numbers) <= 3 or not all(each.is_finite() for each in numbers):
            raise InvalidOption(f"Cannot read {self.option} {part!r}. Write 40, 40,50 or 40:60:5.")
        if any(each.copy_abs() > _LARGEST for each in numbers):
            raise InvalidOption(f"{self.option} {part} is above the limit of {_LARGEST:.0e}.")
        if len(numbers) == 1:
            return numbers
        first, last, step = (*numbers, Decimal(1))[:3]
        if float(step) <= 0 or last < first:
            raise InvalidOption(f"{self.option} {part} must be first:last:step, and must rise.")
        count = int((last - first) / step) + 1
        self._check_count(count)
        return [first + position * step for position in range(count)]

    def _check_count(self, count: int) -> None:
        if count > MAX_CELLS:
            raise InvalidOption(
                f"{self.option} has at least {count:,} values. The limit is {MAX_CELLS:,} cells."
            )

    def _checked(self, value: Decimal) -> float:
        whole = self.field != "noise_std"
        if value < self.least or (whole and value != int(value)):
            kind = "a whole number" if whole else "a number"
            raise InvalidOption(f"{self.option} must be {kind}, {self.least} or more, not {value}.")
        return int(value) if whole else abs(float(value))


AXES = (
    Axis("n_measurements", "measurements", "n", 1, "35:60:5"),
    Axis("n_features", "features", "d", 1, "64"),
    Axis("k", "sparsity", "k", 0, "30"),
    Axis("noise_std", "noise", "noise", 0, "0.5"),
    Axis("n_snapshots", "snapshots", "L", 1, "1"),
)
"""In the order of `Cell`. The defaults are Figure 4 of the RLS paper."""
