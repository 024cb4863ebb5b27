"""An answer, with all that is needed to report it."""

from collections.abc import Callable
from typing import NamedTuple, Self, TypeAlias

from sparsekit.core.arrays import Indices
from sparsekit.core.model.evidence import is_decisive
from sparsekit.core.model.regression import Regression
from sparsekit.core.problem import Problem
from sparsekit.core.solving.selection import Answer
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.watch import report
from sparsekit.core.subsets.neighbourhood import Neighbourhood


class Found(NamedTuple):
    """An answer, the standard form that it is in, and its fit under the model if one was made."""

    standard: Standardized
    answer: Answer
    regression: Regression | None = None

    @property
    def support(self) -> Indices:
        """In the user's columns."""
        return self.standard.columns[self.answer.fit.support]

    @property
    def is_settled(self) -> bool:
        """Whether it leaves no doubt under its own model."""
        problem, fit = self.standard.problem, self.answer.fit
        return fit.exact or (len(fit.support) > 0 and is_decisive(Neighbourhood(problem, fit)))

    def reported(self) -> Self:
        """Tell a waiting user of this answer, before more work goes into it."""
        fit = self.answer.fit
        report(self.standard.problem, fit.support, fit.coef, fit.rss, is_best=True)
        return self


Search: TypeAlias = Callable[[Problem], Found]
"""A solver's whole run on a least-squares problem."""
