"""Plain transcriptions of the joint methods, for tests and benchmarks."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, khatri_rao


def fourth_moments(size):
    """Ramesh's B = cov(vec(zzᵀ)) for standard normal z, by Isserlis's theorem."""
    eye = np.eye(size)
    pairings = np.einsum("ik,jl->ijkl", eye, eye) + np.einsum("il,jk->ijkl", eye, eye)
    return pairings.reshape(size**2, size**2)


def distinct_entries(n):
    """Ramesh's P: the rows of the identity that pick one triangle of a symmetric matrix."""
    return np.eye(n * n)[np.tri(n, dtype=bool).ravel()]


def published_program(X, R, powers, noise_variance, n_snapshots):
    """Return Q, b and log|W_P| as in Ramesh (2017). Noise joins X as n more columns."""
    n = len(X)
    C = np.hstack([X * np.sqrt(powers), np.sqrt(noise_variance) * np.eye(n)])
    C = C if noise_variance else C[:, :-n]
    P, CC = distinct_entries(n), np.kron(C, C)
    W = P @ CC @ fourth_moments(C.shape[1]) @ CC.T @ P.T / n_snapshots
    A, r = P @ khatri_rao(X, X), P @ (R - noise_variance * np.eye(n)).ravel()
    return A.T @ np.linalg.solve(W, A), -A.T @ np.linalg.solve(W, r), np.linalg.slogdet(W)[1]


def multiplicative_updates(Q, b, powers, count):
    positive, negative = np.maximum(Q, 0), np.maximum(-Q, 0)
    for _ in range(count):
        up, down = positive @ powers, negative @ powers
        powers = powers * (-b + np.sqrt(b * b + 4 * up * down)) / (2 * up)
    return powers


def published_loop(X, Y, noise_variance, rounds=20, updates=500):
    """Ramesh's loop, with W_P written entry by entry: no product with B or P is paid for."""
    (n, d), L = X.shape, Y.shape[1]
    i, j = np.tril_indices(n)
    A, r = X[i] * X[j], (Y @ Y.T / L - noise_variance * np.eye(n))[i, j]
    powers = np.ones(d)
    for _ in range(rounds):
        S = X * powers @ X.T + noise_variance * np.eye(n)
        W = (S[i][:, i] * S[j][:, j] + S[i][:, j] * S[j][:, i]) / L
        weighted = cho_solve(cho_factor(W), A)
        powers = multiplicative_updates(A.T @ weighted, -weighted.T @ r, powers, updates)
    return powers


def plain_pursuit(X, Y, k):
    """Simultaneous OMP, with a new least-squares fit at each step."""
    chosen, residual = [], Y
    for _ in range(k):
        scores = np.linalg.norm(X.conj().T @ residual, axis=1) / np.linalg.norm(X, axis=0)
        chosen.append(scores.argmax())
        residual = Y - X[:, chosen] @ np.linalg.lstsq(X[:, chosen], Y)[0]
    return chosen


def likelihood_cost(X, Y, powers, noise_variance):
    """log|Σ| + tr(Σ⁻¹R)."""
    S = X * powers @ X.conj().T + noise_variance * np.eye(len(X))
    return np.linalg.slogdet(S)[1] + np.vdot(Y, np.linalg.solve(S, Y)).real / Y.shape[1]


def planted(n, d, k, L, noise, seed, complex_data=False):
    """Return a Gaussian X, snapshots of Gaussian sources, and their support."""
    rng = np.random.default_rng(seed)

    def normal(*shape):
        real = rng.standard_normal(shape)
        return (real + 1j * rng.standard_normal(shape)) / np.sqrt(2) if complex_data else real

    X, support = normal(n, d), np.sort(rng.choice(d, k, replace=False))
    return X, X[:, support] @ normal(k, L) + noise * normal(n, L), support


def steering(positions, sines):
    return np.exp(1j * np.pi * np.outer(positions, sines))


def circular(rng, *shape):
    return (rng.standard_normal(shape) + 1j * rng.standard_normal(shape)) / np.sqrt(2)


def planted_directions(sensors, d, k, L, noise, seed, on_grid=False):
    """Return an array's X and snapshots, its grid, and directions a beamwidth or more apart."""
    rng, grid = np.random.default_rng(seed), np.linspace(-1, 1, d, endpoint=False)
    beamwidth = 2 / (max(sensors) + 1)
    truth = np.sort(rng.uniform(0, 1.8 - beamwidth * (k - 1), k)) + beamwidth * np.arange(k) - 0.9
    if on_grid:
        truth = grid[np.abs(grid[:, None] - truth).argmin(axis=0)]
    Y = steering(sensors, truth) @ circular(rng, k, L) + noise * circular(rng, len(sensors), L)
    return steering(sensors, grid), Y, grid, truth
