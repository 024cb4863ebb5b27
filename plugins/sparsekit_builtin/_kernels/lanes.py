"""Solve many small symmetric systems at once by LDLᵀ, with one system in each SIMD lane.

`packed` has a row for each `entry` of the lower triangle, and a column for each system. The right
side is the row after the last of a system. Entries lie in tiles of 4 × 4, so that a product of two
tiles has constant offsets and keeps its operands in registers. What lies in a tile beyond a system
is worked on too, and never read.
"""

import numpy as np

from sparsekit import kernel
from sparsekit.toolkit import Array

LANES = 64  # Shorter loops do not vectorise.

_TILE = 16 * LANES


@kernel
def room_for(size: int) -> Array:
    """Return `packed` for systems of up to this size, with one spare tile."""
    count = (_tile(size // 4 + 1, 0) + 1) * _TILE
    room = np.zeros(count + 8)
    first = 8 - int(room.ctypes.data % 64) // 8  # So that no vector straddles two cache lines.
    return room[first : first + count].reshape(-1, LANES)


@kernel
def entry(i: int, j: int) -> np.uint64:
    """Return the row of `packed` that holds entry (i, j). An unsigned index needs no wrapping."""
    return np.uint64(16 * _tile(i >> 2, j >> 2) + 4 * (i & 3) + (j & 3))


@kernel
def _tile(i: int, j: int) -> int:
    return (i * (i + 1) >> 1) + j


@kernel
def solve_lanes(packed: Array, size: int, least_pivot: float) -> Array:
    """Turn the right sides into the solutions, and say of each whether its pivots were sound."""
    _factor(packed.reshape(-1, _TILE), size)
    is_sound = np.ones(LANES, np.bool_)
    for i in range(size - 1, -1, -1):
        solved, inverse = entry(size, i), entry(i, i)
        for lane in range(LANES):
            packed[solved, lane] *= packed[inverse, lane]
            is_sound[lane] &= abs(packed[inverse, lane]) * least_pivot <= 1
        for j in range(i):
            unsolved, link = entry(size, j), entry(i, j)
            for lane in range(LANES):
                packed[unsolved, lane] -= packed[link, lane] * packed[solved, lane]
    return is_sound


@kernel
def _factor(tiles: Array, size: int) -> None:
    """Leave L·D below the diagonal and 1/D on it, four columns at a time."""
    scaled = tiles[-1]
    for j in range((size + 3) // 4):
        for p in range(j):
            source, inverses = tiles[_tile(j, p)], tiles[_tile(p, p)]
            for place in range(16):
                at, diagonal = place * LANES, 5 * (place & 3) * LANES
                for lane in range(LANES):
                    scaled[at + lane] = source[at + lane] * inverses[diagonal + lane]
            for i in range(j, size // 4 + 1):
                _subtract_product(tiles[_tile(i, j)], tiles[_tile(i, p)], scaled)
        _factor_diagonal(tiles[_tile(j, j)].reshape(4, 4, LANES))
        for i in range(j + 1, size // 4 + 1):
            _eliminate(tiles[_tile(i, j)], tiles[_tile(j, j)])


@kernel
def _row(tile: Array, i: int, lane: int) -> tuple[float, float, float, float]:
    at = 4 * i * LANES + lane
    return tile[at], tile[at + LANES], tile[at + 2 * LANES], tile[at + 3 * LANES]


@kernel
def _subtract_product(target: Array, left: Array, right: Array) -> None:
    """Subtract left·rightᵀ, two rows at a time."""
    for i in range(0, 4, 2):
        for lane in range(LANES):
            a, b = _row(left, i, lane), _row(left, i + 1, lane)
            for j in range(4):
                c, at = _row(right, j, lane), (4 * i + j) * LANES + lane
                target[at] -= a[0] * c[0] + a[1] * c[1] + a[2] * c[2] + a[3] * c[3]
                target[at + 4 * LANES] -= b[0] * c[0] + b[1] * c[1] + b[2] * c[2] + b[3] * c[3]


@kernel
def _factor_diagonal(tile: Array) -> None:
    """Factor a tile on the diagonal, and leave Lᵀ in its upper triangle."""
    for j in range(4):
        for lane in range(LANES):
            tile[j, j, lane] = 1 / tile[j, j, lane]
        for later in range(j + 1, 4):
            for lane in range(LANES):
                tile[j, later, lane] = tile[later, j, lane] * tile[j, j, lane]
            for i in range(later, 4):
                for lane in range(LANES):
                    tile[i, later, lane] -= tile[i, j, lane] * tile[j, later, lane]


@kernel
def _eliminate(tile: Array, diagonal: Array) -> None:
    """Repeat the column operations of a factored diagonal tile on a tile below it."""
    for i in range(4):
        for lane in range(LANES):
            w0, w1, w2, w3 = _row(tile, i, lane)
            a, b, c = _row(diagonal, 0, lane), _row(diagonal, 1, lane), _row(diagonal, 2, lane)
            w1 -= w0 * a[1]
            w2 -= w0 * a[2] + w1 * b[2]
            w3 -= w0 * a[3] + w1 * b[3] + w2 * c[3]
            at = 4 * i * LANES + lane
            tile[at + LANES], tile[at + 2 * LANES], tile[at + 3 * LANES] = w1, w2, w3
