"""Predictions for new rows as JSON and CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sparsekit.core.arrays import Array
from sparsekit.io.output import real_columns, to_csv, to_json
from sparsekit.io.tables.rows import Rows


@dataclass(frozen=True)
class Predictions:
    """The expected y of some rows, with one column and one heading per target."""

    values: Array
    headings: Sequence[str]
    rows: Rows

    def columns(self) -> dict[str, list[Any]]:
        """Return each row's number, any label, and the predictions."""
        about: dict[str, list[Any]] = {"row": self.rows.numbers.tolist()}
        if self.rows.labels:
            about["label"] = [self.rows.label(row) or "" for row in range(len(self.rows))]
        return about | real_columns(dict(zip(self.headings, self.values.T, strict=True)))

    def as_json(self) -> str:
        """Return a list of numbers, or for several targets a list of such lists."""
        values = self.values[:, 0] if len(self.headings) == 1 else self.values
        return to_json(values, indent=None) + "\n"

    def as_csv(self) -> str:
        """Return one line per row."""
        columns = self.columns()
        return to_csv(list(columns), zip(*columns.values(), strict=True))
