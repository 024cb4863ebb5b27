"""Gibbs sampling for one vector whose values come from an alphabet."""

import numpy as np

from sparsekit.analysis.posterior.gibbs import (
    EMPTY,
    SHARPEST,
    Likelihood,
    Sweep,
    draw,
    log_likelihood,
    odds_of_empty,
)
from sparsekit.core.arrays import Array, Indices, column_norms
from sparsekit.core.jit import kernel
from sparsekit.core.problem import Problem


class AlphabetSampler:
    """A slot holds a column with its value, as value·d + column."""

    cost_per_candidate, is_compiled = 1.0, True

    def __init__(self, problem: Problem, empty_odds: Array) -> None:
        assert problem.alphabet is not None
        self._problem, self._alphabet = problem, problem.alphabet.astype(problem.matrix.dtype)
        self.n_choices = len(self._alphabet) * problem.n_features
        self._gram, self._empty_odds = problem.matrix.gram(), empty_odds
        noise = problem.noise_std
        variance = None if noise is None else max(noise**2, 1 / SHARPEST)
        self._likelihood = Likelihood.of(problem, variance)

    def choices(self, support: Array, coef: Array) -> Array:
        values = np.abs(coef[:, None] - self._alphabet).argmin(axis=1)
        return np.asarray(values * self._problem.n_features + support)

    def values(self, choices: Array) -> Array:
        """Return the amplitude of each choice."""
        return np.asarray(self._alphabet[choices // self._problem.n_features])

    def learn(self, supports: Array) -> None:
        """An alphabet leaves nothing to estimate."""

    def start(self, slots: Array) -> None:
        matrix = self._problem.matrix
        picks, columns = np.divmod(slots, matrix.shape[1])
        coef = np.zeros((len(slots), matrix.shape[1]), matrix.dtype)
        np.add.at(
            coef,
            (np.arange(len(slots))[:, None], columns),
            self._alphabet[picks] * (slots != EMPTY),
        )
        residuals = self._problem.y[:, None] - matrix.times(coef.T)
        self._slopes = matrix.correlate(residuals).T.copy()
        self._rss = column_norms(residuals) ** 2

    def sweep(self, sweep: Sweep, replicas: Indices) -> None:
        model = self._gram, self._problem.column_norms, self._alphabet, self._likelihood
        _sweep(*model, self._empty_odds, self._slopes, self._rss, sweep, replicas)


@kernel
def _sweep(
    gram: Array,
    norms: Array,
    alphabet: Array,
    likelihood: Likelihood,
    empty_odds: Array,
    slopes: Array,
    rss: Array,
    sweep: Sweep,
    replicas: Indices,
) -> None:
    d, (slots, heats, uniforms, tally, fits) = len(norms), sweep
    scores = np.empty(len(alphabet) * d + 1)
    for r in replicas:
        for slot in range(slots.shape[1]):
            rss[r] += _add(gram, norms, alphabet, slots[r, slot], -1.0, slopes[r])
            for pick in range(len(alphabet)):
                value, size, first = alphabet[pick], abs(alphabet[pick]) ** 2, pick * d
                options = scores[first : first + d]
                for j in range(d):
                    change = size * norms[j] ** 2 - 2 * (np.conj(value) * slopes[r, j]).real
                    options[j] = heats[r] * log_likelihood(likelihood, rss[r] + change)
                for other in range(slots.shape[1]):
                    if other != slot and slots[r, other] != EMPTY:
                        options[np.uint32(slots[r, other]) % np.uint32(d)] = -np.inf
            scores[-1] = heats[r] * log_likelihood(likelihood, rss[r]) + np.log(len(alphabet))
            scores[-1] += odds_of_empty(empty_odds, slots[r], slot)
            slots[r, slot] = draw(scores, uniforms[r, slot], tally, heats[r] == 1)
            rss[r] += _add(gram, norms, alphabet, slots[r, slot], 1.0, slopes[r])
        fits[r] = log_likelihood(likelihood, rss[r])


@kernel
def _add(
    gram: Array, norms: Array, alphabet: Array, choice: int, sign: float, slopes: Array
) -> float:
    """Put a choice into the fit, or with a negative sign take it out. Return the change in RSS."""
    if choice == EMPTY:
        return 0.0
    column, value = choice % len(norms), sign * alphabet[choice // len(norms)]
    change: float = abs(value * norms[column]) ** 2 - 2 * (np.conj(value) * slopes[column]).real
    for j in range(len(slopes)):
        slopes[j] -= value * np.conj(gram[column, j])
    return change
