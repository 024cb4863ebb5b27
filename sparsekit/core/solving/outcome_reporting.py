"""What a `Result` says under the binomial or the Poisson family, beyond its coefficients."""

from collections.abc import Iterator, Mapping, Sized
from typing import Any, NamedTuple

import numpy as np

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.model.prior import ABOUT_AS_LIKELY, DECISIVE
from sparsekit.core.outcomes.moves import Moves
from sparsekit.core.outcomes.outcome import OutcomeFit
from sparsekit.core.outcomes.poisson import NegativeBinomial, Poisson
from sparsekit.core.outcomes.standard import Reported, StandardOutcome, may_learn_intercept
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.solving import remarks
from sparsekit.core.solving.details import Details
from sparsekit.core.solving.solver import Estimate, Solver
from sparsekit.core.solving.status import Status

_MOST_CHECKED = 24  # Swaps that are refitted to see whether they are substitutes.


class FoundOutcome(NamedTuple):
    """A solver's answer to `problem`, whose family is settled."""

    problem: Problem
    form: StandardOutcome
    estimate: Estimate
    chosen: Indices
    """The support in the columns of `form`, in the order of `reported`."""
    fit: OutcomeFit | None
    """None if the solver's own coefficients are reported."""
    final_form: StandardOutcome
    """`form`, unless its intercept was found to be needless."""
    reported: Reported


class OutcomeDetails(Details):
    """The fields that can wait."""

    _rule = "most probable size (Laplace evidence with a multiplicity penalty)"
    powers = noise_std = None
    noise_model, outliers = "gaussian", NO_COLUMNS

    def __init__(self, solver: Solver, declared: Problem, found: FoundOutcome, refit: bool) -> None:
        standard = found.form.standard
        super().__init__(solver, standard, found.estimate, standard.columns[found.chosen])
        self._declared, self._found, self._refit = declared, found, refit

    @property
    def status(self) -> Status:
        problem, status, chosen = self._problem, self._estimate.status, self._found.chosen
        if status in (Status.ITERATION_LIMIT, Status.TIME_LIMIT):
            return status
        if problem.k is not None and count_chosen(problem, chosen) < problem.k:
            return Status.STALLED if len(chosen) else Status.NOTHING_TO_FIT
        return status

    @property
    def stats(self) -> Mapping[str, Any]:
        return {**self._estimate.stats, "deviance": self._found.reported.deviance}

    @property
    def scores(self) -> Array:
        found, scores = self._found, self._estimate.scores
        if scores is None:
            scores, values = np.zeros(self._problem.n_features), found.reported.values
            scores[found.chosen] = abs(values[: len(found.chosen)] / found.form.units[found.chosen])
        return self._standard.in_user_columns(scores)

    @property
    def explained(self) -> float:
        form = self._found.final_form
        null = form.refitted(form.outcome.empty).deviance
        return max(0.0, 1 - self._found.reported.deviance / null) if null else 0.0

    @property
    def substitutes(self) -> dict[int, list[int]]:
        fit, outcome, rivals = self._found.fit, self._found.form.outcome, self._estimate.rivals
        if fit is None or not self._refit or (isinstance(rivals, Sized) and not len(rivals)):
            return {}
        columns, found = self._standard.columns, dict[int, list[int]]()
        bar = fit.objective + ABOUT_AS_LIKELY
        for _, place, column in Moves(outcome, fit).swaps[:_MOST_CHECKED]:
            if outcome.swapped(fit, place, column, bar).objective < bar:
                found.setdefault(int(columns[fit.support[place]]), []).append(int(columns[column]))
        return {j: found[j] for j in sorted(found) if j not in self.twins}

    @property
    def remarks(self) -> list[str]:
        return [
            *remarks.on_family(self._declared, self._found.problem),
            *_on_fit(self._found),
            *self._estimate.notes,
            *remarks.on_status(self._solver, self._declared, self.status),
        ]


def _on_fit(found: FoundOutcome) -> Iterator[str]:
    if (fit := found.fit) is None:
        return
    family, reported = fit.observed.family, found.reported
    if found.problem.intercept is None and reported.intercept and len(reported.values):
        yield remarks.LEARNED_INTERCEPT
    if not found.form.original.intercept and may_learn_intercept(found.problem):
        along = fit.mode.curvatures @ fit.design
        free = fit.mode.curvatures.sum() - along @ fit.covariance @ along
        if fit.mode.slopes.sum() ** 2 > DECISIVE * free:
            yield "The residuals have an offset, " + remarks.LEFT_OUT.format("intercept=True")
    if reported.is_shrunk:
        yield (
            "The columns separate some or all of the outcomes, so the likelihood has no maximum. A "
            "Gaussian prior keeps the coefficients finite; trust their signs more than their sizes."
        )
    if isinstance(family, NegativeBinomial):
        plain = fit.observed._replace(family=Poisson())
        if plain.deviance(fit.mode.eta) - fit.observed.deviance(fit.mode.eta) > DECISIVE:
            yield (
                f"The counts are overdispersed, with a variance near μ + "
                f"{family.overdispersion:.2g}·{family.term}, so columns were weighed by a negative "
                "binomial likelihood."
            )
