"""What the search solvers share."""

from collections.abc import Sequence
from typing import Annotated, Literal, TypeAlias

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.search.schedule import Run, Stage
from sparsekit_builtin.solvers.search.state import SearchState

Shape: TypeAlias = Literal["gaussian", "flat", "heavy"]
"""The prior of a coefficient that is not zero; see `Slab`."""


class Search(sk.Solver):
    """A solver that makes attempts until its answer is settled or its budget is spent."""

    capabilities = sk.Capabilities(
        complex=True, groups=True, unknown_k=True, randomized=True, any_matrix=True
    )

    effort: Annotated[
        float,
        sk.Option(
            "Multiplies the work budget: about 0.4 s on small problems, 1.5 s at 500×5000.",
            gt=0,
            le=1e6,
        ),
    ] = 1.0
    seconds: Annotated[
        float | None,
        sk.Option("Also stop after this long. The answer then depends on the machine.", gt=0),
    ] = None

    def search(
        self,
        schedule: Sequence[Stage],
        problem: sk.StandardProblem,
        rng: np.random.Generator,
        effort: float = 1.0,
    ) -> Run:
        """Follow a schedule, with `effort` times this solver's budget."""
        run = Run(SearchState(problem, rng, effort * self.effort, self.seconds))
        run.follow(schedule)
        return run
