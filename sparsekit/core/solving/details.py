"""The fields of a `Result` that are worked out when they are read: status, scores and doubts."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sparsekit.core.arrays import Array, Indices
from sparsekit.core.matrix.base import SMALL
from sparsekit.core.model.choice import name_of_noise
from sparsekit.core.model.criterion import RULE, count_chosen, noise_level
from sparsekit.core.model.misfit import UNLIKELY, chance_of_misfit
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.solving import remarks, target
from sparsekit.core.solving.copies import unused_copies
from sparsekit.core.solving.deferral import finished
from sparsekit.core.solving.found import Found
from sparsekit.core.solving.result import Result
from sparsekit.core.solving.selection import Answer, contributions, scores_of
from sparsekit.core.solving.solver import Estimate, SizeTried, Solver
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.status import Status
from sparsekit.core.solving.substitutes import find_substitutes

_CLEARLY_UNLIKELY = 1e-15  # The p-value that replaces UNLIKELY for a search that was cut short.


def final_status(problem: Problem, answer: Answer) -> Status:
    """Return the solver's status, unless the fit shows something that matters more."""
    if problem.max_residual is not None:
        return target.target_status(problem, answer)
    status, fit = answer.estimate.status, answer.fit
    if status in (Status.NOTHING_TO_FIT, Status.INTERRUPTED):
        return status
    # Wrong amplitudes exhaust a search, but an exhausted search also leaves a poor fit, so there
    # it takes far stronger evidence to blame the model.
    capped = status in (Status.ITERATION_LIMIT, Status.TIME_LIMIT)
    if chance_of_misfit(problem, fit) < (_CLEARLY_UNLIKELY if capped else UNLIKELY):
        return Status.MISFIT
    if capped:
        return status
    if problem.k is not None and count_chosen(problem, fit.support) < problem.k:
        if not len(fit.support):
            return Status.NOTHING_TO_FIT
        return Status.EXACT_FIT if fit.exact else Status.STALLED
    return status


class Details:
    """The fields of a `Result` that can wait, under their own names. These suit every family."""

    _rule = RULE

    def __init__(
        self, solver: Solver, standard: Standardized, estimate: Estimate, support: Indices
    ) -> None:
        self._solver, self._standard, self._estimate = solver, standard, estimate
        self._problem, self._support = standard.problem, support.copy()

    def result(self, **known: Any) -> Result:
        """Return the result that has these fields, and finds the rest here."""
        original, started = self._standard.original, self._problem.started
        known.update(kept=original.keep, feature_names=original.names, coding=original.coding)
        result = Result.deferred(known | {"seconds": perf_counter() - started}, self)
        # A large X is too much to keep alive, and was perhaps not copied, so it could change.
        return finished(result) if math.prod(original.matrix.shape) > SMALL else result

    @property
    def solver(self) -> str:
        return self._solver.label

    @property
    def stats(self) -> Mapping[str, Any]:
        return self._estimate.stats

    @property
    def k_rule(self) -> str:
        original, estimate = self._standard.original, self._estimate
        if original.max_residual is not None:
            return target.RULE
        if original.k is not None:
            return "given"
        if estimate.sizes:
            return self._rule
        return str(estimate.stats.get("k_rule", "the solver's own rule"))

    @property
    def path(self) -> list[SizeTried]:
        tried, columns = self._estimate.sizes, self._standard.columns
        return [SizeTried(k, cost - tried[0].cost, columns[support]) for k, cost, support in tried]

    @cached_property
    def twins(self) -> dict[int, list[int]]:
        return unused_copies(self._standard, self._support)


class LinearDetails(Details):
    """The fields that can wait, for a linear outcome."""

    def __init__(
        self,
        solver: Solver,
        declared: Problem,
        found: Found,
        refit: bool,
        notes: Sequence[str],
        support: Indices,
    ) -> None:
        super().__init__(solver, found.standard, found.answer.estimate, support)
        self._declared, self._found, self._refit, self._notes = declared, found, refit, notes

    @cached_property
    def status(self) -> Status:
        return final_status(self._problem, self._found.answer)

    @property
    def scores(self) -> Array:
        problem, fit = self._problem, self._found.answer.fit
        if (scores := scores_of(problem, self._estimate)) is None:
            scores = np.zeros(problem.n_features)
            scores[fit.support] = contributions(problem, fit.coef, fit.support)
        return self._standard.in_user_columns(scores)

    @property
    def powers(self) -> Array | None:
        if (powers := self._estimate.powers) is None:
            return None
        return self._standard.in_user_columns(powers * self._standard.coef_units**2)

    @property
    def noise_std(self) -> float | None:
        noise = self._problem.noise_std
        if noise is None and (noise := self._estimate.noise_std) is None:
            noise = noise_level(self._problem, self._found.answer.fit)
        declared = self._standard.original.noise_std
        return declared or (None if noise is None else noise * self._standard.y_unit)

    @property
    def explained(self) -> float:
        total = self._problem.y_energy
        return 1 - self._found.answer.fit.rss / total if total else 0.0

    @property
    def noise_model(self) -> str:
        if self._found.regression is not None:
            return name_of_noise(self._found.regression.model)
        sources = self._estimate.sources
        return "autocorrelated" if sources and sources.is_autocorrelated else "gaussian"

    @property
    def outliers(self) -> Indices:
        regression, rows = self._found.regression, self._standard.original.rows
        outliers = NO_COLUMNS if regression is None else regression.outliers
        return outliers if rows is None else rows[outliers]

    @property
    def substitutes(self) -> dict[int, list[int]]:
        # Under a wrong model any column would do, and a source's neighbours are no rivals.
        is_unsound = self.status in (Status.MISFIT, Status.INTERRUPTED)
        if not self._refit or is_unsound or self._estimate.sources is not None:
            return {}
        found = find_substitutes(self._problem, self._found.answer.fit, self._rivals())
        columns = self._standard.columns
        return {
            int(columns[column]): columns[others].tolist()
            for column, others in found.items()
            if columns[column] not in self.twins
        }

    def _rivals(self) -> ArrayLike | None:
        """Return the solver's shortlist, unless it was drawn up for another support."""
        estimate, fit = self._estimate, self._found.answer.fit
        meant = estimate.fit.support if estimate.fit else estimate.support
        if np.asarray(meant).tolist() != fit.support.tolist():
            return None
        return estimate.rivals(fit) if callable(estimate.rivals) else estimate.rivals

    @property
    def remarks(self) -> list[str]:
        solver, declared, fit = self._solver, self._declared, self._found.answer.fit
        return [
            *declared.remarks,
            *self._notes,
            *remarks.on_linear_outcome(declared, fit),
            *remarks.on_model(solver, declared, self._found),
            *self._estimate.notes,
            *remarks.on_fit(self._problem, fit),
            *remarks.on_knee(self._problem, fit),
            *remarks.on_status(solver, declared, self.status),
        ]
