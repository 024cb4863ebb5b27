"""Running totals of one solver in one cell: a byte per trial, and sums that ignore order."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.experiments.plan.metrics import (
    ERROR,
    ERROR_DB,
    EXACT_RATE,
    FALSE,
    FOUND,
    STATS,
    TIME,
)
from sparsekit.experiments.store.records import ERROR_DECIMALS, FAILURES, SKIPPED, Record
from sparsekit.experiments.summary.intervals import Z, wilson

DONE, COUNTED, EXACT, JUDGED, BEATS_TRUTH, ANSWERED = 1, 2, 4, 8, 16, 32
"""The bits of a trial: it has a record, was not skipped, found the support, was compared with the
truth's fit, fitted better than that, and gave an answer."""

_COARSE, _FINE = 10**9, 10**100  # Units for shares and times, and for numbers of unknown size.


class _Mean:
    """Whole multiples of 1 / unit add up to the same total in any order, which floats do not."""

    __slots__ = ("count", "squares", "total", "unit")

    def __init__(self, unit: int = _FINE) -> None:
        self.unit = unit
        self.total = self.squares = self.count = 0

    def add(self, value: float | None) -> None:
        if value is not None:
            whole = round(value * self.unit) if abs(value) < 1e100 else int(value) * self.unit
            self.total += whole
            self.squares += whole * whole
            self.count += 1

    @property
    def value(self) -> float | None:
        return self.total / (self.count * self.unit) if self.count else None

    @property
    def interval(self) -> tuple[float, float] | None:
        """The 95% interval of the mean, by the normal approximation."""
        if self.value is None or self.count < 2:
            return None
        spread = math.isqrt((self.count * self.squares - self.total**2) // (self.count - 1))
        half = Z * (spread / (self.count * self.unit))
        return self.value - half, self.value + half


class _Bytes(bytearray):
    """A byte for each trial, 0 until it is set."""

    def get(self, trial: int) -> int:
        return self[trial] if trial < len(self) else 0

    def set(self, trial: int, value: int) -> None:
        self.extend(bytes(max(0, trial + 1 - len(self))))
        self[trial] = value


class Tally:
    """What is known of one solver in one cell."""

    def __init__(self) -> None:
        self._flags = _Bytes()
        self._measured: defaultdict[str, _Bytes] = defaultdict(_Bytes)
        self.trials = self.successes = self.failures = 0
        self.means = defaultdict(
            _Mean, {m.key: _Mean(_COARSE) for m in (FOUND, FALSE, ERROR, TIME)}
        )

    def has(self, trial: int, metrics: Iterable[str] = ()) -> bool:
        """Say whether a trial has a record, and these metrics if there was an answer to score."""
        flags = self._flags.get(trial)
        if metrics and flags & ANSWERED:
            return all(self._measured[name].get(trial) for name in metrics)
        return flags != 0

    def add(self, record: Record) -> None:
        """Count a trial that has no record yet."""
        if record.status == SKIPPED:
            self._flags.set(record.trial, DONE)
            return
        failed, means = record.status in FAILURES, self.means
        verdict = 0 if record.beats_truth is None else JUDGED | BEATS_TRUTH * record.beats_truth
        outcome = EXACT * record.exact | ANSWERED * (not failed)
        self._flags.set(record.trial, DONE | COUNTED | outcome | verdict)
        self.trials += 1
        self.successes += record.exact
        self.failures += failed
        means[FOUND.key].add(record.n_found / record.cell.k if record.cell.k else 1)
        means[FALSE.key].add(record.n_false / max(1, record.n_found + record.n_false))
        means[TIME.key].add(record.seconds)
        if record.coef_error is not None:
            means[ERROR.key].add(record.coef_error)
            means[ERROR_DB.key].add(min(record.coef_error, 1e150) ** 2)
        for name, value in (record.stats or {}).items():
            means[STATS + name].add(value)

    def add_metric(self, trial: int, name: str, value: float | None) -> bool:
        """Count a metric's value, and say whether the trial had none before."""
        if self._measured[name].get(trial) or not self._flags.get(trial) & ANSWERED:
            return False
        self._measured[name].set(trial, 1)
        self.means[name].add(value)
        return True

    def __len__(self) -> int:
        return len(self._flags)

    def flags(self, length: int) -> Array:
        """Return the flags of the first `length` trials."""
        return np.frombuffer(self._flags[:length].ljust(length, b"\0"), np.uint8)

    def value(self, key: str) -> float | None:
        """Return one column of a result row. There must be a trial that counts."""
        if key == EXACT_RATE.key:
            return self.successes / self.trials
        mean = self.means[key].value if key in self.means else None
        return _decibels(mean) if key == ERROR_DB.key and mean is not None else mean

    def interval(self, key: str) -> tuple[float, float] | None:
        """Return the 95% interval of `value`, if there is one."""
        if key == EXACT_RATE.key:
            return wilson(self.successes, self.trials)
        ends = self.means[key].interval if key in self.means else None
        if key == ERROR_DB.key and ends:
            # The relative uncertainty, so that the lower end exists when one trial dominates.
            mean, half = (ends[0] + ends[1]) / 2, (ends[1] - ends[0]) / 2
            width = 10 / math.log(10) * half / mean if mean else 0
            return _decibels(mean) - width, _decibels(mean) + width
        return ends

    def summary(self, further: Iterable[str]) -> dict[str, Any]:
        """Return the columns of a result row, with those of these metrics and stats."""
        low, high = wilson(self.successes, self.trials)
        return {
            "trials": self.trials,
            EXACT_RATE.key: self.value(EXACT_RATE.key),
            "ci_low": low,
            "ci_high": high,
            **{each.key: self.value(each.key) for each in (FOUND, FALSE, ERROR, ERROR_DB)},
            "failures": self.failures,
            **{key: self.value(key) for key in (TIME.key, *further)},
        }


def _decibels(mean_square: float) -> float:
    return 10 * math.log10(max(mean_square, 10 ** (-2 * ERROR_DECIMALS)))
