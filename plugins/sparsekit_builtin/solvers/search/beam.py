"""Tree search over a finite alphabet."""

from dataclasses import replace
from functools import partial
from typing import Annotated

import numpy as np

import sparsekit as sk
from sparsekit_builtin.solvers.search import beams
from sparsekit_builtin.solvers.search.base import Search
from sparsekit_builtin.solvers.search.schedule import Stage

WIDENING = (
    Stage("beam", beams.wider_beam, confirms=False),
    Stage("beam", beams.wider_beam, confirms=False),
    Stage("beam", beams.wider_beam, repeats=True),
)
_SHALLOW = Stage("shallow beam", beams.shallow_beam, beams.has_many_columns)


class Beam(Search):
    """Beam search for ternary, binary or any finite alphabet, widening until it is sure.

    Entries are decided one at a time, most certain first, while the undecided ones are treated as
    Gaussian. With conditional mean m_j and variance F_jj², giving entry j the value a costs

        |a − m_j|² / (2F_jj²) + log(Gaussian(a) / prior(a)) − log P(the count ends at k)

    and the cheapest paths are kept. The width grows fourfold until the best path outweighs all
    dropped paths together, wide beams agree, or the budget is spent.

    This is the M-algorithm with a Gaussian look-ahead; a few rounds of expectation propagation
    choose the Gaussians.
    """

    name = "beam"
    capabilities = replace(Search.capabilities, amplitudes=("alphabet",), groups=False)

    width: Annotated[
        int | None, sk.Option("Search once, with this many paths; none widens.", ge=1)
    ] = None

    def run(self, problem: sk.StandardProblem, rng: np.random.Generator) -> sk.Estimate:
        if self.width:
            once = Stage("beam", partial(beams.beam, width=self.width))
            return self.search([once], problem, rng, np.inf).estimate(problem)
        return self.search([_SHALLOW, *WIDENING], problem, rng).estimate(problem)
