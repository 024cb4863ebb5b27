"""Operators and large sparse matrices beside their peers, in processor time on one thread.

python tests/benchmarks/large.py [operators] [memory] [spikes] [pictures] [sparse] [lasso] [scaling]
python tests/benchmarks/large.py calcium=FILE, with the GCaMP6f recordings of Chen et al. (2013)

Our times include building the problem, and nothing is declared unless a line says so.
"""

import resource
import sys
import time
import tracemalloc
from pathlib import Path

import harness  # noqa: F401
import numpy as np

import sparsekit as sk

sys.path.insert(0, str(Path(__file__).parents[1]))
from operators import Counted, n_wrong, partial_transform, plant, random_sparse, ricker

RNG = np.random.default_rng(0)


def timed(run, *arguments, repeats=1, **options):
    """Return what `run` returns, and its least time."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        answer = run(*arguments, **options)
        seconds.append(time.process_time() - started)
    return answer, min(seconds)


def solve(X, y, *arguments, **options):
    return sk.solve(sk.Problem(X, y), *arguments, **options)


def largest(coef, k):
    return np.argsort(-np.abs(coef))[:k]


def operators():
    from spgl1 import spg_bpdn

    rows = [(65536, 16384, 4000, 0.02, 0), (65536, 16384, 5500, 0.02, 0)]
    rows += [(2**20, 131072, 20000, 0.01, 0), (65536, 16384, 4000, 0.02, 0.5)]
    for d, n, k, noise, spread in rows:
        X = partial_transform(n, d, RNG, 10 ** RNG.uniform(-spread, spread, n))
        y, support, _ = plant(X, k, noise, RNG)
        X.products = 0
        result, ours = timed(solve, X, y)
        used, X.products = X.products, 0
        (coef, *_), theirs = timed(spg_bpdn, X, y, noise * n**0.5)
        print(
            f"d={d} n={n} k={k} row gains 10^±{spread}: "
            f"auto {n_wrong(result.support, support)} wrong, {used} products, {ours:.2f} s; SPGL1 "
            f"{n_wrong(largest(coef, k), support)} wrong, {X.products} products, {theirs:.2f} s",
            flush=True,
        )


def memory():
    """Run it alone: the peak is that of the whole process."""
    X = partial_transform(131072, 2**20, RNG)
    repr(solve(X, plant(X, 20000, 0.01, RNG)[0]))
    print(f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB")


def spikes():
    from pylops.optimization.sparsity import fista
    from pylops.signalprocessing import Convolve1D

    for width, noise in (2, 0.05), (4, 0.05), (4, 0.2):
        kernel = ricker(width)
        X = Convolve1D(100_000, kernel, offset=len(kernel) // 2)
        y, support, _ = plant(X, 1000, noise, RNG)
        result, ours = timed(solve, X, y, repeats=2)
        step, tried = 1 / np.abs(np.fft.rfft(kernel, 4096)).max() ** 2, []
        for penalty in noise * np.linalg.norm(kernel) * np.array([1, 2, 4, 8]):
            (coef, *_), seconds = timed(fista, X, y, niter=300, eps=penalty, alpha=step, tol=0)
            tried.append((n_wrong(largest(coef, 1000), support), seconds))
        print(
            f"width {width}, noise {noise}: auto {n_wrong(result.support, support)} wrong, "
            f"{ours:.2f} s; FISTA, best penalty: {min(tried)[0]} wrong, {min(tried)[1]:.2f} s",
            flush=True,
        )


def calcium(path):
    from oasis.functions import deconvolve
    from scipy.signal import lfilter

    data, rows = np.load(path), []
    for i, (start, stop) in enumerate(zip(data["dff_ptr"][:-1], data["dff_ptr"][1:], strict=True)):
        trace, T = data["dff"][start:stop].astype(float), stop - start
        times = data["spike_times"][data["spike_ptr"][i] : data["spike_ptr"][i + 1]]
        counts = np.histogram(times, data["t0"][i] + data["dt"][i] * np.arange(-1, T))[0]
        (_, theirs, _, decay, _), their_time = timed(deconvolve, trace, penalty=1)
        poles = np.append(1, -decay)
        X = Counted(
            (T, T),
            lambda v, a=poles: lfilter([1], a, v),
            lambda u, a=poles: lfilter([1], a, u[::-1])[::-1],
        )
        problem = sk.Problem(X, trace, amplitudes="nonnegative", intercept=True)
        ours, our_time = timed(sk.solve, problem, "lasso:penalty=0.01", refit=False)
        binned = [each[: T // 6 * 6].reshape(-1, 6).sum(1) for each in (counts, ours.coef, theirs)]
        rows.append([*np.corrcoef(binned)[0, 1:], our_time, their_time])
    print("median correlation and seconds of lasso, OASIS:", np.median(rows, axis=0).round(3))


def pictures():
    import pywt
    from spgl1 import spg_bp

    for name in "camera", "ascent", "aero":
        picture = getattr(pywt.data, name)().astype(float)
        coef = pywt.coeffs_to_array(pywt.wavedec2(picture, "db4", "periodization", 5))[0].ravel()
        X = partial_transform(int(0.3 * coef.size), coef.size, RNG)
        y = X @ coef
        ours = timed(lambda: sk.reconstruct(sk.Problem(X, y)))  # noqa: B023
        theirs = timed(lambda: spg_bp(X, y, iter_lim=500)[0])  # noqa: B023
        for label, (found, seconds) in ("reconstruct", ours), ("SPGL1", theirs):
            psnr = 10 * np.log10(255**2 / np.mean((found - coef) ** 2))
            print(f"{name}, {label}: {psnr:.2f} dB, {seconds:.2f} s", flush=True)


def large_sparse(scale=1):
    X = random_sparse(int(20_000 * scale**0.5), int(200_000 * scale**0.5), 0.001, RNG)
    return X, *plant(X, 50, 0.1, RNG)[:2]


def sparse():
    import fastsparsegams

    X, y, support = large_sparse()
    result, ours = timed(solve, X, y, repeats=3)
    tracemalloc.start()
    solve(X, y)
    share = tracemalloc.get_traced_memory()[1] / (X.data.nbytes + X.indices.nbytes)
    tracemalloc.stop()
    print(f"auto {n_wrong(result.support, support)} wrong, {ours:.2f} s, {share:.1f} times X")
    path, theirs = timed(fastsparsegams.fit, X, y, max_support_size=60, intercept=False)
    wrong = min(n_wrong(each.nonzero()[0], support) for each in path.coeffs[0].T.toarray())
    print(f"L0Learn {wrong} wrong at the best point of its path, {theirs:.1f} s", flush=True)


def lasso():
    import celer
    import skglm
    from sklearn import linear_model

    X, y, _ = large_sparse()
    penalty = 0.2 * np.abs(X.T @ y).max()
    options = {"alpha": penalty / len(y), "fit_intercept": False}

    def ours(X):
        problem = sk.Problem(X, y, normalize=False)
        return sk.solve(problem, "lasso:penalty=0.2", refit=False).coef

    prepared = sk.prepare(X)
    runs = {
        "sparsekit": lambda: ours(X),
        "sparsekit, prepared": lambda: ours(prepared),
        "scikit-learn": lambda: linear_model.Lasso(**options).fit(X, y).coef_,
        "celer": lambda: celer.Lasso(**options).fit(X, y).coef_,
        "skglm": lambda: skglm.Lasso(**options, tol=1e-4 * options["alpha"]).fit(X, y).coef_,
    }
    times = {name: [] for name in runs}
    for _ in range(7):
        for name, run in runs.items():
            coef, seconds = timed(run)
            times[name].append(
                (seconds, np.sum((y - X @ coef) ** 2) / 2 + penalty * abs(coef).sum())
            )
    for name, each in times.items():
        print(f"{name}: {min(each)[0] * 1e3:.0f} ms, objective {each[0][1]:.6f}", flush=True)


def scaling():
    for scale in 1, 10:
        X, y, support = large_sparse(scale)
        result, seconds = timed(solve, X, y, repeats=2)
        _, convex = timed(solve, X, y, "lasso:penalty=0.2", refit=False, repeats=2)
        wrong = n_wrong(result.support, support)
        print(f"{X.nnz:,} stored: auto {wrong} wrong, {seconds:.2f} s; lasso {convex:.3f} s")


if __name__ == "__main__":
    for job in sys.argv[1:] or ["operators", "spikes", "pictures", "sparse", "lasso", "scaling"]:
        name, *arguments = job.split("=")
        globals()[name](*arguments)
