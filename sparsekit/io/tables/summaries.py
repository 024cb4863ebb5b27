"""Rows that are not data: totals, means and other summaries of the rest, and closing remarks.

Their labels come in every language, or not at all, so they are found by arithmetic: a row is a
summary if it equals a statistic of the other rows too closely for chance.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.tables.cells import is_word
from sparsekit.core.tables.columns import holds_quantities
from sparsekit.core.tables.table import Table

_CHANCE = 1e-5
"""How rarely a row of data may pass for a summary."""

_COLUMNS = 12  # Enough evidence.
_LONGEST_BLOCK = 10  # Rows of summaries in a run, above or below the data.
_LONGEST_SHEET = 50_000  # Longer tables come from programs, and have no subtotals.
_FEWEST_ROWS = 4  # Of data.
_FEWEST_VALUES = 8  # With fewer, a row at the mean is the centre point of a designed experiment.
_LABEL = re.compile(r"(grand |sub-?)?(totals?|sums?|summe|gesamt|means?|averages?):?", re.I)


def summary_rows(table: Table) -> Array:
    """Return a mask of the rows that summarise the others, or remark on them."""
    found = np.zeros(len(table), bool)
    end = len(table)
    while end > 1 and _is_remark(table.frame, end - 1):
        end -= 1
    found[end:] = True
    values = _sampled_numbers(table)[:end]
    if values.shape[1] and end > _FEWEST_ROWS:
        with np.errstate(all="ignore"):
            found[_Arithmetic(values).summaries()] = True
    while end > 1 and (found[end - 1] or _is_labelled(table.frame, end - 1)):
        end -= 1
    found[end:] = True
    return found


def _first_word(frame: Any, row: int) -> tuple[Any, str]:
    cells = frame.iloc[row].dropna()
    first = cells.iloc[0].strip() if len(cells) and isinstance(cells.iloc[0], str) else ""
    return cells, first if is_word(first) else ""


def _is_remark(frame: Any, row: int) -> bool:
    cells, word = _first_word(frame, row)
    return bool(word) and len(cells) == 1 and bool(frame.iloc[0].count() > 2)


def _is_labelled(frame: Any, row: int) -> bool:
    """A last row that calls itself a total is one, even if the rows above it have changed."""
    cells, word = _first_word(frame, row)
    if not _LABEL.fullmatch(word):
        return _is_remark(frame, row)
    return bool((frame[cells.index[0]] == cells.iloc[0]).sum() == 1)  # Or else it is a level.


def _sampled_numbers(table: Table) -> Array:
    """Return some numeric columns from both ends, without those that only count the rows."""
    width, columns = len(table.names), list[Array]()
    for j in sorted(range(width), key=lambda j: min(j, width - 1 - j))[: 4 * _COLUMNS]:
        is_quick = len(table) <= _LONGEST_SHEET or j not in table.text_columns
        if len(columns) < _COLUMNS and is_quick and holds_quantities(table, j):
            values = table.parsed(j, table.unit(j))[0].real.astype(float)
            values[np.isinf(values)] = np.nan
            steps = np.diff(values[1:-_LONGEST_BLOCK][:200] if len(values) > 20 else values[:-1])
            if np.isfinite(values).sum() > _FEWEST_ROWS and not (steps == 1).all():
                columns.append(values)
    return np.array(columns).reshape(len(columns), len(table)).T


def _half_digit(values: Array) -> Array:
    """Return how far each number may be from what it was rounded from."""
    digits = [Decimal(repr(each).removesuffix(".0")).as_tuple() for each in values.tolist()]
    return np.array([0.5 * 10.0**d.exponent if isinstance(d.exponent, int) else 0 for d in digits])


class _Arithmetic:
    """Compares rows with the statistics of other rows. `values` has NaN where no number is."""

    def __init__(self, values: Array) -> None:
        self.values = values
        filled = [column[~np.isnan(column)] for column in values.T]
        heads = [column[:50] if len(column) else np.zeros(1) for column in filled]
        self.centre = np.array([np.median(head) for head in heads])
        self.rounding = np.array([np.median(_half_digit(head)) for head in heads])
        self.varied = np.array([len(set(head)) >= _FEWEST_VALUES for head in heads])

    def summaries(self) -> list[int]:
        """Return the summaries below, above and among the data."""
        n, found = len(self.values), self._subtotals()
        self.values[found] = np.nan
        self.moments = self._moments(slice(None))
        largest = np.bincount(np.nan_to_num(np.abs(self.values)).argmax(axis=0)).argmax()
        found += self._in_block([int(largest)])  # Sorting may have moved a total anywhere.
        for size in range(1, min(_LONGEST_BLOCK, n - _FEWEST_ROWS) + 1):
            found += [*self._in_block(range(n - size, n)), *self._in_block(range(size))]
        return found

    def _moments(self, rows: Any) -> Array:
        centred = self.values[rows] - self.centre
        filled = ~np.isnan(centred)
        centred[~filled] = 0
        return np.array([filled.sum(axis=0), centred.sum(axis=0), (centred**2).sum(axis=0)])

    def _in_block(self, block: Sequence[int]) -> Sequence[int]:
        """Return `block` if each of its rows is a statistic of the others, one beyond doubt."""
        others = self.moments - self._moments(block)
        level = _CHANCE / len(block) ** 3  # All the blocks share it.
        proven = [row for row in block if self._chance(self.values[row], others) < level]
        if not proven or len(proven) == len(block):
            return proven
        data = [c[~np.isnan(c)] for c in np.delete(self.values, block, axis=0).T]
        usual = [
            [len(c), c.var(), c.var(ddof=1), *np.quantile(c, np.r_[0:1:5j])]
            for c in data
            if len(c) > 1
        ]
        if len(usual) < len(data):
            return proven
        count, mean, spread = self._statistics(others)
        known = np.vstack([np.transpose(usual), count * mean, mean, spread, spread / count**0.5])
        for row in self.values[[row for row in block if row not in proven]]:
            if not (np.isnan(row) | (abs(row - known) <= self._slack(row))).all(axis=1).any():
                return proven
        return block

    def _statistics(self, moments: Array) -> tuple[Array, Array, Array]:
        count, first, second = moments
        spread = np.sqrt(np.maximum(second - first**2 / count, 0) / (count - 1))
        return count, self.centre + first / count, spread

    def _slack(self, row: Array) -> Array:
        """Return how far rounding, to the digits shown or to single precision, may move a row."""
        return np.asarray(_half_digit(row) + 1e-7 * np.abs(row))

    def _chance(self, row: Array, others: Array) -> float:
        """Return how often a row of data would come this near to sums, means or deviations."""
        count, mean, spread = self._statistics(others)
        # The cells may have been rounded after they were summed.
        slack = self._slack(row) + self.rounding * count ** np.array([[0.5], [-0.5], [-0.5]])
        near = np.abs(row - np.array([count * mean, mean, spread])) <= slack
        density = 1 / (np.pi * spread * (1 + ((row - mean) / spread) ** 2))  # Tails may be heavy.
        chances = np.where(near, np.fmin(2 * slack * density, 1), 1)
        chances[1:, ~self.varied] = 1
        n_near, n_filled = near.any(axis=0).sum(), np.count_nonzero(~np.isnan(row))
        if n_near == n_filled:
            return float(chances.min(axis=0).prod())
        # Beside sums there may be a ratio or a year. A row filled in with means is data.
        return float(chances[0].prod()) if 2 * near[0].sum() > n_filled else 1.0

    def _subtotals(self) -> list[int]:
        """Return the rows that each sum the run of rows above them, if there are several."""
        if len(self.values) > _LONGEST_SHEET:
            return []
        values, found, start = np.nan_to_num(self.values), list[int](), 0
        above = np.cumsum(values, axis=0) - values
        slack = 4 * self.rounding + 1e-7 * np.abs(values)
        chances = np.fmin(2 * slack / (np.pi * values.std(axis=0)), 1)
        while (first := start + 2) < len(values):
            near = np.abs(values[first:] - above[first:] + above[start]) <= slack[first:]
            near &= values[first:] != 0
            is_sum = 2 * near.sum(axis=1) > values.shape[1]
            # A second run confirms the first, so each needs half of the evidence.
            is_sum &= np.where(near, chances[first:], 1).prod(axis=1) < _CHANCE**0.5 / 10
            if not is_sum.any():
                break
            found.append(first + int(is_sum.argmax()))
            start = found[-1] + 1
        reach_the_end = start >= len(values) - _LONGEST_BLOCK
        return found if len(found) > 1 and reach_the_end else []
