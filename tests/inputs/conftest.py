"""The base case: X is 60×100 Gaussian, with four true columns and noise 0.01."""

from functools import cached_property

import numpy as np
import pytest

import sparsekit as sk

SOLVERS = sk.default_registry().solvers
# cvxpy takes fifty times as long, so two solvers stand for all that can use it.
SPECS = [name + ":engine=fast" * ("engine" in SOLVERS[name].options()) for name in sorted(SOLVERS)]
SPECS += ["lasso:engine=cvxpy", "nnls:engine=cvxpy"]


class Case:
    """The base case in a form that one solver accepts."""

    def __init__(self, name):
        rng = np.random.default_rng(0)
        self.solver = SOLVERS.create(name)
        self.able = self.solver.capabilities
        self.truth = [7, 31, 58, 90]
        self.X = rng.standard_normal((60, 100))
        # Positive, so that the same data suit every kind of amplitudes.
        self.coef = np.array([2.0, 1.5, 1.75, 1.25])
        self.on_alphabet = self.able.amplitudes[0] == "alphabet"
        self.amplitudes = tuple(self.coef) if self.on_alphabet else self.able.amplitudes[0]
        if not self.able.single_vector:
            self.coef = rng.exponential(size=(4, 40)) * self.coef[:, None]
        self.noise = 0.01 * rng.standard_normal((60, *self.coef.shape[1:]))
        self.y = self.X[:, self.truth] @ self.coef + self.noise

    def problem(self, **changes):
        known = {"X": self.X, "y": self.y, "k": 4, "noise_std": 0.01, "amplitudes": self.amplitudes}
        return sk.Problem(**known | changes)

    def solve(self, **changes):
        return sk.solve(self.problem(**changes), self.solver)

    def support(self, **changes):
        return self.solve(**changes).support.tolist()

    def require(self, **changes):
        """Skip the test if the solver does not take this kind of problem."""
        if objection := self.solver.objection(self.problem(**changes)):
            pytest.skip(objection)

    @cached_property
    def answer(self):
        return self.solve()


@pytest.fixture(params=SPECS, scope="session")
def case(request):
    return Case(request.param)
