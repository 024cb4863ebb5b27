"""Shapes of the noise covariance Q, each with its derivatives.

Parameters have one row for each band. A derivative dQ is given as n vectors v_i with
dQ = Σ e_i·v_iᴴ + v_i·e_iᴴ, which is the form that the atoms' derivatives have too.
"""

import numpy as np

from sparsekit.core.arrays import Array, Indices

FALSE_COLOUR = 1e-6
"""How often white noise may be taken for noise of another shape."""


class White:
    """Q = s²I."""

    description = "white noise"

    def start(self, variances: Array, n: int, parts: int) -> Array:
        """Return the parameters of white noise."""
        return variances[:, None]

    def n_variances(self, n: int) -> int:
        """Return how many of the leading parameters must stay positive."""
        return 1

    def covariance(self, params: Array, n: int) -> Array:
        """Return Q for each band."""
        return np.asarray(params[:, None] * np.eye(n))

    def slopes(self, params: Array, n: int) -> tuple[Array, Indices]:
        """Return the vectors v_i, n at a time, and the parameter that each belongs to."""
        return np.broadcast_to(np.eye(n) / 2, (len(params), n, n)), np.zeros(n, np.intp)


class Uneven(White):
    """Q is diagonal."""

    description = "a noise level for each row"

    def start(self, variances: Array, n: int, parts: int) -> Array:
        return variances[:, None].repeat(n, axis=1)

    def n_variances(self, n: int) -> int:
        return n

    def slopes(self, params: Array, n: int) -> tuple[Array, Indices]:
        return super().slopes(params, n)[0], np.arange(n)


class Autoregressive(White):
    """Q_ij = s²·ρ^(i − j) for i ≥ j. The parameters are s², Re ρ and, for complex data, Im ρ."""

    description = "noise that is correlated between neighbouring rows"

    def start(self, variances: Array, n: int, parts: int) -> Array:
        return np.column_stack([variances, np.zeros((len(variances), parts))])

    def covariance(self, params: Array, n: int) -> Array:
        return np.asarray(params[:, :1, None] * _toeplitz(_rho(params) ** np.arange(n)))

    def slopes(self, params: Array, n: int) -> tuple[Array, Indices]:
        rho, lags = _rho(params), np.arange(n)
        by_rho = params[:, :1] * lags * rho ** np.maximum(lags - 1, 0)
        columns = [rho**lags, by_rho, 1j * by_rho][: params.shape[1]]
        halves = np.concatenate([_toeplitz(each).mT / 2 for each in columns], axis=1)
        return halves, np.arange(len(columns)).repeat(n)


def _rho(params: Array) -> Array:
    rho = params[:, 1:2] + 1j * params[:, 2:] if params.shape[1] > 2 else params[:, 1:]
    return np.asarray(rho / np.maximum(np.abs(rho) / 0.999, 1))  # Q must stay positive definite.


def _toeplitz(columns: Array) -> Array:
    """Return the Hermitian Toeplitz matrices that have these first columns."""
    lags = np.subtract.outer(*[np.arange(columns.shape[1])] * 2)
    return np.where(lags >= 0, columns[:, np.abs(lags)], columns[:, np.abs(lags)].conj())


WHITE, UNEVEN, AUTOREGRESSIVE = White(), Uneven(), Autoregressive()
