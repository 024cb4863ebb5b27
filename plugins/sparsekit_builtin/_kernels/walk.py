"""A Gibbs sampler over supports of one size, each with its best coefficients.

A member's coefficient is Gaussian about its centre, which is ±μ, on a ring if complex, or +μ if
positive. The energy of a support S is then the least ‖y − A_S θ‖² + λ‖θ − centres‖². With
G = AᴴA and V = (G_SS + λI)⁻¹, a walker holds

    shares = [V G_S:   V   θ]     correlations = Aᴴ(y − A_S θ)     outside = diag(G − G_:S V G_S:)

Nearly all of the time goes into exchanges. So unlike a tableau, which drops and then adds, it makes
each in one update of `shares`, and in single precision, which the ridge λ keeps accurate.
"""

from typing import Any, NamedTuple

import numpy as np

from sparsekit import kernel
from sparsekit import toolkit as tk

_VECTOR = 64  # Bytes.
_SQUARINGS = 6  # exp(x) is taken as (1 + x/2⁶)^(2⁶), which vectorises.
_STEERING = 0.01  # The temperature follows the share of moves over about 1/this steps.


class Walker(NamedTuple):
    """The arrays above, and room to work in."""

    gram: tk.Array
    ridge: np.float32
    size: np.float32
    """μ."""
    positive: bool
    members: tk.Indices
    centres: tk.Array
    shares: tk.Array
    correlations: tk.Array
    outside: tk.Array
    is_free: tk.Array
    odds: tk.Array
    old: tk.Array
    new: tk.Array

    @classmethod
    def at(
        cls, augmented: tk.Array, members: tk.Indices, ridge: float, gap: float, positive: bool
    ) -> "Walker":
        """Start on `members`, given [A y]ᴴ[A y]. μ is `gap` times their median ridge estimate."""
        single = np.complex64 if augmented.dtype.kind == "c" else np.float32
        gram, target = augmented[:-1, :-1].astype(single), augmented[:-1, -1].astype(single)
        k, rows, weight = len(members), gram[members], np.float32(ridge)
        inverse = np.linalg.inv(rows[:, members] + weight * np.eye(k, dtype=np.float32))
        plain = inverse @ target[members]
        size = np.float32(gap * np.sort(np.abs(plain))[k // 2])
        centres = size * (np.ones_like(plain) if positive else np.sign(plain))
        coef, d = plain + weight * inverse @ centres, len(gram)
        block = _aligned(k + 3, d + k + 1, gram.dtype)
        shares, old, new, correlations = block[:k], block[k], block[k + 1], block[k + 2, :d]
        outside, is_free, odds = (row[:d] for row in _aligned(3, d, weight.dtype))
        shares[:, :d], shares[:, d : d + k], shares[:, d + k] = inverse @ rows, inverse, coef
        correlations[:] = target - coef @ rows.conj()
        outside[:] = gram.diagonal().real - (rows.conj() * shares[:, :d]).real.sum(axis=0)
        is_free[:], is_free[members] = 1, 0
        state = members.copy(), centres, shares, correlations, outside, is_free
        return cls(gram, weight, size, positive, *state, odds, old, new)


def _aligned(n_rows: int, least_width: int, dtype: np.dtype[Any]) -> tk.Array:
    """Return zeros whose rows begin and end where vector instructions do."""
    lanes = _VECTOR // dtype.itemsize
    size = n_rows * -(-least_width // lanes) * lanes
    room = np.zeros(size + lanes, dtype)
    return room[-room.ctypes.data % _VECTOR // dtype.itemsize :][:size].reshape(n_rows, -1)


@kernel
def walk(w: Walker, draws: tk.Array, temperature: float, pace: float, best: tk.Indices) -> float:
    """Redraw each member in turn with odds exp(−energy / temperature), one for each uniform draw.

    The temperature is steered so that the share `pace` of the steps change the support, and its
    last value is returned. The support of least energy that it moves to goes to `best`.
    """
    members, centres, odds, is_free = w.members, w.centres, w.odds, w.is_free
    shares, correlations, outside = w.shares, w.correlations, w.outside
    ridge, pull, positive, zero = w.ridge, w.ridge * w.size, w.positive, np.float32(0)
    energy, lowest = 0.0, np.inf
    for step in range(len(draws)):
        i = step % len(members)
        j = members[i]
        is_free[j] = 1
        scale, freed = _leaving(shares, i, len(odds))
        cold = np.float32(0.5**_SQUARINGS / temperature)
        total, base = zero, np.float32(1) - _square(freed) / scale * cold
        for c in range(len(odds)):
            correlation = correlations[c] + shares[i, c].conjugate() * freed
            size = np.sqrt(_square(correlation)) if correlation.imag else abs(correlation.real)
            reach = max((correlation.real if positive else size) + pull, zero)
            gain = reach * reach / (outside[c] + _square(shares[i, c]) * scale + ridge)
            # Within these bounds its power stays in the range of single precision.
            odd = min(max(base + gain * cold, np.float32(0.5)), np.float32(2))
            for _ in range(_SQUARINGS):
                odd *= odd
            odd *= is_free[c]
            odds[c] = odd
            total += odd
        left = np.float32(draws[step] * total - odds[j])
        temperature *= 1 + _STEERING * (pace - (left > 0))
        if left > 0:
            odds[j] = 0
            for c in range(len(odds)):
                left -= odds[c]
                if left <= 0:
                    j = c
                    break
        is_free[j] = 0
        correlation = correlations[j] + shares[i, j].conjugate() * freed
        centre = w.size * (1 if positive or correlation == 0 else correlation / abs(correlation))
        if j != members[i] or abs(centre - centres[i]) > w.size / 2:
            centres[i] = centre
            energy += _exchange(w, i, j)
            if energy < lowest:
                lowest = energy
                for place in range(len(members)):
                    best[place] = members[place]
    return temperature


@kernel
def _exchange(w: Walker, i: int, j: int) -> float:
    """Put column j, about `centres[i]`, in the place of member i. Return the rise in energy."""
    gram, members, shares, old, new = w.gram, w.members, w.shares, w.old, w.new
    correlations, outside, (k, width), d = w.correlations, w.outside, shares.shape, len(gram)
    scale, freed = _leaving(shares, i, d)
    link = shares[i, j].conjugate() * scale
    for c in range(width):
        old[c] = shares[i, c]
    for c in range(width):
        new[c] = link * old[c]
    for c in range(d):
        new[c] += gram[j, c]
    for a in range(k):
        overlap = gram[j, members[a]]
        for c in range(width):
            new[c] -= overlap * shares[a, c]
    pivot = np.float32(1) / (outside[j] + _square(old[j]) * scale + w.ridge)
    taken = correlations[j] + old[j].conjugate() * freed + w.ridge * w.centres[i]
    new[d + i], new[d + k], members[i] = 1, taken, j
    for a in range(k):
        out = shares[a, d + i] * scale
        into = (shares[a, j] - out * old[j]) * pivot
        for c in range(width):
            shares[a, c] -= out * old[c] + into * new[c]
    for c in range(width):
        shares[i, c] = new[c] * pivot
    for c in range(d):
        correlations[c] += old[c].conjugate() * freed - new[c].conjugate() * (taken * pivot)
    for c in range(d):
        outside[c] += _square(old[c]) * scale - _square(new[c]) * pivot
    return float(_square(freed) / scale - _square(taken) * pivot)


@kernel
def _leaving(shares: tk.Array, i: int, d: int) -> tuple[np.float32, np.float32]:
    """Return 1/V_ii and θ_i/V_ii, which say what member i frees when it leaves."""
    scale = np.float32(1) / shares[i, d + i].real
    return scale, shares[i, d + len(shares)] * scale


@kernel
def _square(z: np.float32) -> np.float32:
    return (z * z.conjugate()).real
