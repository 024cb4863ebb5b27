"""Algorithm 1 of the RLS paper as written: one `lstsq` for each subset."""

import numpy as np


def mean_solution(X, y, subsets):
    return np.mean([np.linalg.lstsq(X[rows], y[rows])[0] for rows in subsets], axis=0)


def independent_subsets(n_rows, sizes, n_subsets, rng):
    return [[rng.permutation(n_rows)[:size] for _ in range(n_subsets)] for size in sizes]


def plain_rls(X, y, k, rng, *, fractions=None, n_subsets=100, flip=True, draw=independent_subsets):
    """Return the ±1 coefficients."""
    fractions = np.linspace(0.85, 0.9, 5) if fractions is None else fractions
    theta, left = np.zeros(X.shape[1]), list(range(X.shape[1]))
    for step in range(k):
        if flip and step == k - 1:
            means = [X[:, left].T @ y / np.linalg.norm(X[:, left], axis=0)]
        else:
            sizes = [int(fraction * min(len(y), len(left)) + 1e-9) for fraction in fractions]
            columns = X[:, left]
            means = [
                mean_solution(columns, y, each) for each in draw(len(y), sizes, n_subsets, rng)
            ]
        votes = [int(np.abs(mean).argmax()) for mean in means]
        most = max(votes.count(vote) for vote in votes)
        tied = [vote for vote in dict.fromkeys(votes) if votes.count(vote) == most]
        winner = tied[rng.integers(len(tied))] if len(tied) > 1 else tied[0]
        column = left.pop(winner)
        theta[column] = np.sign(means[votes.index(winner)][winner])
        y = y - X[:, column] * theta[column]
    return theta
