"""Plain versions of the classical line-spectrum results, for tests and benchmarks."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def spread_out(rng, count, low, high, gap):
    """Return sorted uniform locations that are at least `gap` apart."""
    return np.sort(rng.uniform(low, high - gap * (count - 1), count)) + gap * np.arange(count)


def tone_bound(n, frequencies, amplitudes, noise):
    """Return the Cramér-Rao bound on each frequency's standard deviation, in circular noise."""
    t = np.arange(n)[:, None]
    A = np.exp(2j * np.pi * t * frequencies)
    J = np.hstack([2j * np.pi * t * A * amplitudes, A, 1j * A])
    return noise * np.sqrt(np.linalg.inv(2 * (J.conj().T @ J).real).diagonal()[: len(frequencies)])


def esprit(y, k):
    """Return k frequencies by forward-backward ESPRIT on windows of half the signal."""
    windows = sliding_window_view(y, len(y) // 2).T
    signal = np.linalg.svd(np.hstack([windows, windows[::-1].conj()]))[0][:, :k]
    turns = np.linalg.eigvals(np.linalg.lstsq(signal[:-1], signal[1:])[0])
    return np.sort(np.angle(turns) / (2 * np.pi))
