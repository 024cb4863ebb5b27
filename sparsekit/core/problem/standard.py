"""The problem that a solver receives."""

import math
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from sparsekit.core.arrays import Array, energy, frozen
from sparsekit.core.matrix.dense import Dense
from sparsekit.core.matrix.gram import GramOnly
from sparsekit.core.matrix.rows import RealRows
from sparsekit.core.matrix.views import Scaled
from sparsekit.core.problem.arguments import NoiseModel
from sparsekit.core.problem.declared import Problem, check_setting_names

if TYPE_CHECKING:
    from sparsekit.core.outcomes.outcome import Outcome


class StandardProblem(Problem):
    """A problem with white Gaussian noise, scaled data, and no intercept or kept columns.

    `Solver.run` documents the form. Only `solve()` makes one, and it is still a `Problem`, so a
    solver can hand it on to `solve()`.
    """

    declared_noise: NoiseModel | None
    """The user's `noise_model`. A declared level or covariance of the noise makes it "gaussian"."""
    started: float
    """When the call of `solve()` began, by `time.perf_counter`. Time limits count from then."""
    outcome: "Outcome | None" = None
    """Under the binomial or Poisson family, what the solver must fit in place of `y`."""

    @property
    def X(self) -> Array:
        """`matrix` as a read-only, C-ordered array. It is made when it is first read."""
        return self.matrix.dense()

    def replace(self, **changes: Any) -> Self:
        """Return a sub-problem cheaply. Only the names are checked, and k against 0."""
        if not changes.keys() <= self.__dict__.keys():
            check_setting_names(changes, ["X", "column_norms", *self.__dict__])
        if (changes.get("k") or 0) < 0:
            self.check_k(changes["k"])
        changes.pop("column_norms", None)  # They follow from X.
        if "X" in changes:
            changes["atoms"] = None
            matrix = changes["matrix"] = Scaled(Dense(np.asarray(changes.pop("X")).view()), None)
            if matrix.shape[0] != self.matrix.shape[0]:
                changes.setdefault("n_measurements", matrix.shape[0])
        return self.derive(**changes)

    def with_real_rows(self) -> Self:
        """Return the problem with each complex row as two real ones, if its amplitudes are real."""
        alphabet = self.alphabet
        is_real = self.amplitudes != "any" and (alphabet is None or alphabet.dtype.kind != "c")
        if not (is_real and self.is_complex):
            return self
        rows = RealRows(len(self.y))
        return self.derive(
            matrix=Scaled(self.matrix.transformed(rows), None),
            y=frozen(rows(self.y)),
            n_measurements=2 * self.n_measurements,
            noise_std=self.noise_std and self.noise_std / math.sqrt(2),
            atoms=None,
        )

    def in_fewest_rows(self) -> Self:
        """Rotate a tall problem with one vector into at most d + 1 rows. No fit changes."""
        n_rows, y = len(self.y), self.y[:, None]
        if n_rows <= self.n_features + 1:
            return self
        moments = self.matrix.gram(), self.matrix.correlate(y), np.array([[energy(y)]])
        matrix = GramOnly(*moments, n_rows)
        return self.derive(matrix=Scaled(matrix, None), y=frozen(matrix.y[:, 0]), is_gram=True)
