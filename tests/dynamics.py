"""Four dynamical systems, and which polynomial terms their equations hold."""

from itertools import combinations_with_replacement

import numpy as np
from scipy.integrate import solve_ivp

# Each is a start, a duration, and for every equation the coefficient of each product of states.
SYSTEMS = {
    "Lorenz": (
        [-8, 8, 27],
        10,
        [{"0": -10, "1": 10}, {"0": 28, "1": -1, "02": -1}, {"2": -8 / 3, "01": 1}],
    ),
    "Rössler": (
        [3, 5, 0],
        50,
        [{"1": -1, "2": -1}, {"0": 1, "1": 0.2}, {"": 0.2, "2": -5.7, "02": 1}],
    ),
    "Van der Pol": ([2, 0], 25, [{"1": 1}, {"0": -1, "1": 2, "001": -2}]),
    "Lotka-Volterra": ([10, 5], 30, [{"0": 1.1, "01": -0.4}, {"1": -0.4, "01": 0.1}]),
}


def product(states, term):
    return np.prod([states[int(j)] for j in term], axis=0) + 0 * states[0]


def trajectory(name, n_samples):
    """Return the states, one row for each time, and the time step."""
    start, duration, equations = SYSTEMS[name]

    def slopes(_, x):
        return [sum(c * product(x, term) for term, c in each.items()) for each in equations]

    times, step = np.linspace(0, duration, n_samples, endpoint=False, retstep=True)
    return solve_ivp(
        slopes, (0, duration), start, "DOP853", times, rtol=1e-10, atol=1e-10
    ).y.T, step


def library(name, states, degree):
    """Return all products up to a degree, in PySINDy's order, and the true coefficients."""
    digits = "012"[: states.shape[1]]
    terms = [
        "".join(t) for p in range(degree + 1) for t in combinations_with_replacement(digits, p)
    ]
    truth = [[each.get(term, 0) for term in terms] for each in SYSTEMS[name][2]]
    return np.transpose([product(states.T, term) for term in terms]), np.array(truth)
