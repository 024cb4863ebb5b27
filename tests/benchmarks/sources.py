"""Sources off the grid: their count, and their error beside the bound and the classical methods.

    python tests/benchmarks/sources.py [tones] [close] [arrays] [hard] [channel] [--trials N]

`arrays` needs doa_py, for root-MUSIC.
"""

import argparse
import itertools
import time

import harness  # noqa: F401  # isort: skip

import numpy as np

import sparsekit as sk
from plain_covariance import circular
from plain_sources import esprit, spread_out, tone_bound
from sparsekit.atoms import Delays, SensorArray, Tones


def rms(errors):
    return float(np.sqrt(np.mean(np.square(np.concatenate([[], *errors])))))


def tones(trials):
    """Four unit tones in 64 samples. The SNR is that of one tone in one sample."""
    atoms = Tones(64)
    for snr in (10, 20, 30, 40, 50):
        noise, counted, errors, bounds, covered = 10 ** (-snr / 20), 0, [], [], []
        started = time.process_time()
        for seed in range(trials):
            rng = np.random.default_rng([1, snr, seed])
            truth, sizes = spread_out(rng, 4, -0.48, 0.48, 1.5 / 64), np.sign(circular(rng, 4))
            y = atoms(truth) @ sizes + noise * circular(rng, 64)
            found = sk.solve(sk.Problem.from_atoms(atoms, None, y))
            on_grid = sk.solve(sk.Problem(atoms(atoms.grid), y, coordinates=atoms.grid))
            counted += len(on_grid.support) == 4
            if len(found.locations) == 4:
                errors.append(found.locations - truth)
                bounds.append(tone_bound(64, truth, sizes, noise))
                covered.append(np.abs(errors[-1]) < 1.96 * found.location_errors)
        print(
            f"{snr} dB: counted {len(errors) / trials:.3f}, by coordinates {counted / trials:.3f}, "
            f"error / bound {rms(errors) / rms(bounds):.2f}, covered {np.mean(covered):.3f}, "
            f"{(time.process_time() - started) / trials * 500:.0f} ms",
            flush=True,
        )


def close(trials):
    """Two of four tones half a bin apart. Each must be found within a quarter of a bin."""
    atoms = Tones(64)
    for snr in (10, 15, 20, 30, 40):
        resolved = np.zeros(3)
        for seed in range(trials):
            rng = np.random.default_rng([2, snr, seed])
            truth = spread_out(rng, 3, -0.45, 0.45, 2 / 64)
            truth = np.sort(np.append(truth, rng.choice(truth) + 0.5 / 64))
            y = atoms(truth) @ np.sign(circular(rng, 4)) + 10 ** (-snr / 20) * circular(rng, 64)
            ours = [sk.solve(sk.Problem.from_atoms(atoms, None, y, k=k)) for k in (None, 4)]
            answers = [each.locations for each in ours] + [esprit(y, 4)]
            resolved += [len(at) == 4 and np.abs(at - truth).max() < 0.25 / 64 for at in answers]
        print(f"{snr} dB: resolved untold, told k, ESPRIT told k: {resolved / trials}", flush=True)


def arrays(trials):
    """Three unit sources within 60° of broadside and 12° or more apart, on a 1° grid."""
    from doa_py.algorithm import root_music
    from doa_py.arrays import UniformLinearArray

    grid = np.arange(-90.0, 90)
    for n, L, snr in itertools.product((8, 16), (50, 200, 1000), (0, 10, 30, 50)):
        atoms, array = SensorArray(np.arange(n) / 2), UniformLinearArray(n, 0.5)
        counted, errors, theirs, started = 0, [], [], time.process_time()
        for seed in range(trials):
            rng = np.random.default_rng([3, n, L, snr, seed])
            truth = spread_out(rng, 3, -60, 60, 12)
            Y = atoms(truth) @ circular(rng, 3, L) + 10 ** (-snr / 20) * circular(rng, n, L)
            found = sk.solve(sk.Problem.from_atoms(atoms, grid, Y)).locations
            counted += len(sk.solve(sk.Problem(atoms(grid), Y, coordinates=grid)).support) == 3
            if len(found) == 3:
                errors.append(found - truth)
                # Its steering vectors are the conjugates of ours, and 300 MHz is 1 m.
                theirs.append(np.sort(root_music(Y.conj(), 3, array, 3e8)) - truth)
        print(
            f"{n} sensors, {L} snapshots, {snr} dB: counted {len(errors) / trials:.2f}, by "
            f"coordinates {counted / trials:.2f}, error {rms(errors):.2g}°, "
            f"{rms(errors) / rms(theirs):.2f} of root-MUSIC's, "
            f"{(time.process_time() - started) / trials * 500:.0f} ms",
            flush=True,
        )


def _scenes(rng, snr):
    """Yield a name, the sensors in half wavelengths, the directions and 200 or more snapshots."""
    line, nested, noise = np.arange(8), np.array([0, 1, 2, 3, 7, 11]), 10 ** (-snr / 20)
    three, eight = spread_out(rng, 3, -60, 60, 15), spread_out(rng, 8, -60, 60, 12)
    A, white = SensorArray(line / 2)(three), noise * circular(rng, 8, 200)
    signal = A @ circular(rng, 3, 200)
    yield "coherent", line, three, A @ (np.sign(circular(rng, 3, 1)) * circular(rng, 200)) + white
    many = SensorArray(nested / 2)(eight) @ circular(rng, 8, 1000)
    yield "8 sources, 6 sensors", nested, eight, many + noise * circular(rng, 6, 1000)
    yield "uneven noise", line, three, signal + white * np.exp(rng.uniform(-1, 1, (8, 1)))
    mixing = np.linalg.cholesky(0.7 ** np.abs(line - line[:, None]))
    yield "correlated noise", line, three, signal + mixing @ white
    yield "2% gain errors", line, three, signal * (1 + 0.02 * circular(rng, 8, 1)) + white


def hard(trials):
    """Scenes outside the textbook. Each source must be found once, within 3°."""
    for snr in (0, 10, 20, 40):
        right = {}
        for seed in range(trials):
            for name, sensors, truth, Y in _scenes(np.random.default_rng([4, snr, seed]), snr):
                at = sk.solve(sk.Problem.from_atoms(SensorArray(sensors / 2), None, Y)).locations
                is_right = len(at) == len(truth) and np.abs(at - truth).max() < 3
                right[name] = right.get(name, 0) + is_right
        print(f"{snr} dB:", {name: float(n / trials) for name, n in right.items()}, flush=True)


def channel(trials):
    """Six Rayleigh paths in the first 32 taps, from 64 random pilots among 256 subcarriers."""
    every, errors = Delays(np.arange(256) / 256), []
    for seed in range(trials):
        rng = np.random.default_rng([5, seed])
        pilots = np.sort(rng.choice(256, 64, replace=False))
        truth = every(rng.uniform(0, 32, 6)) @ circular(rng, 6)
        y = truth[pilots] + 0.01 * rms([np.abs(truth)]) * circular(rng, 64)
        found = sk.solve(sk.Problem.from_atoms(Delays(pilots / 256), np.arange(0, 32, 0.25), y))
        miss = every(found.locations) @ found.values - truth
        errors.append((np.linalg.norm(miss) / np.linalg.norm(truth)) ** 2)
    summary = 10 * np.log10([np.mean(errors), np.median(errors), max(errors)])
    print(f"channel error at 40 dB, mean, median and worst: {summary.round(1)} dB")


if __name__ == "__main__":
    parts = {each.__name__: each for each in (tones, close, arrays, hard, channel)}
    parser = argparse.ArgumentParser()
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--trials", type=int, default=100)
    arguments = parser.parse_args()
    for name in arguments.parts:
        parts[name](arguments.trials)
