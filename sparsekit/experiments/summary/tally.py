"""Running totals of one solver in one cell: a byte per trial, and sums that ignore order."""

from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.experiments.store.records import FAILURES, SKIPPED, Record
from sparsekit.experiments.summary.intervals import wilson

DONE, COUNTED, EXACT, JUDGED, BEATS_TRUTH = 1, 2, 4, 8, 16

_UNIT = 10**9


class _Mean:
    """Whole multiples of 1e-9 add up to the same total in any order, which floats do not."""

    __slots__ = ("count", "total")

    def __init__(self) -> None:
        self.total = self.count = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            self.total += round(value * _UNIT)
            self.count += 1

    @property
    def value(self) -> float | None:
        return self.total / (self.count * _UNIT) if self.count else None


class Tally:
    """What is known of one solver in one cell."""

    def __init__(self) -> None:
        self._flags = bytearray()
        self.trials = self.successes = self.failures = 0
        self._found, self._false = _Mean(), _Mean()
        self._coef_error, self._seconds = _Mean(), _Mean()

    def has(self, trial: int) -> bool:
        """Say whether a trial has a record."""
        return trial < len(self._flags) and self._flags[trial] != 0

    def add(self, record: Record) -> None:
        """Count a trial that has no record yet."""
        if record.trial >= len(self._flags):
            self._flags.extend(bytes(record.trial + 1 - len(self._flags)))
        if record.status == SKIPPED:
            self._flags[record.trial] = DONE
            return
        verdict = 0 if record.beats_truth is None else JUDGED | BEATS_TRUTH * record.beats_truth
        self._flags[record.trial] = DONE | COUNTED | EXACT * record.exact | verdict
        self.trials += 1
        self.successes += record.exact
        self.failures += record.status in FAILURES
        self._found.add(record.n_found / record.cell.k if record.cell.k else 1)
        self._false.add(record.n_false / max(1, record.n_found + record.n_false))
        self._coef_error.add(record.coef_error)
        self._seconds.add(record.seconds)

    def __len__(self) -> int:
        return len(self._flags)

    def flags(self, length: int) -> Array:
        """Return the flags of the first `length` trials."""
        return np.frombuffer(self._flags[:length].ljust(length, b"\0"), np.uint8)

    def summary(self) -> dict[str, Any]:
        """Return the columns of a result row. There must be a trial that counts."""
        low, high = wilson(self.successes, self.trials)
        return {
            "trials": self.trials,
            "exact_rate": self.successes / self.trials,
            "ci_low": low,
            "ci_high": high,
            "support_found": self._found.value,
            "false_discovery": self._false.value,
            "coef_error": self._coef_error.value,
            "failures": self.failures,
            "seconds": self._seconds.value,
        }
