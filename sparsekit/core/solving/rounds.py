"""Run a least-squares solver under another model: search, refit the model, and search again."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from sparsekit.core.arrays import Array, Indices, column_energies
from sparsekit.core.model.choice import ModelChoice, Undeclared, Weighed
from sparsekit.core.model.criterion import count_chosen
from sparsekit.core.model.leverage import far_rows
from sparsekit.core.model.prior import luck
from sparsekit.core.model.regression import Regression
from sparsekit.core.problem import NO_COLUMNS, Problem
from sparsekit.core.solving.found import Found, Search
from sparsekit.core.solving.selection import Answer, scores_of
from sparsekit.core.solving.solver import SizeTried
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.solving.status import Status
from sparsekit.core.subsets.fit import fit_support
from sparsekit.core.subsets.neighbourhood import Neighbourhood

_MOST_ROUNDS = 10  # A safeguard: rounds end once one fails to lower the cost.
_LARGEST_DESIGN = 2**24  # Entries of the chosen columns, which a regression holds several times.
_NEGLIGIBLE = 0.05  # A column is sparse if its median deviation is this share of the standard one.
_PROGRESS = 0.1  # A fall in cost that is more than an unfinished fit.


class Rounds:
    """The regressions that have been weighed for one problem, and the searches behind them."""

    def __init__(self, search: Search, problem: Problem, undeclared: Undeclared) -> None:
        self._find, self._problem = search, problem
        self._choice = ModelChoice(problem, undeclared)
        self._plain: dict[bool, Found] = {}
        self._searched: dict[Regression, Found] = {}
        self._seen: list[Weighed] = []

    def _search(self, squares: Problem) -> Found:
        return self._find(squares).reported()

    def least_squares(self, intercept: bool) -> Found:
        """Search under white Gaussian noise, once for each intercept that may be learned."""
        intercept = bool(self._problem.intercept) or (intercept and self._choice.learns_intercept)
        if intercept not in self._plain:
            self._plain[intercept] = self._search(self._problem.derive(intercept=intercept))
        return self._plain[intercept]

    @cached_property
    def _empty(self) -> Weighed:
        return self._choice.fit(NO_COLUMNS, None, False)

    def has_stray_rows(self) -> bool:
        """Say whether y has outliers on which no column rests, so that least squares can wait.

        Once filtered, a smooth signal seems to have them too.
        """
        matrix, empty = self._problem.matrix, self._empty.regression
        (n, d), outliers = matrix.shape, empty.outliers
        if empty.model.correlation.order:
            return False
        if matrix.is_large or not len(outliers) or n * min(n, d) > _LARGEST_DESIGN:
            return False
        centred = matrix.dense() - matrix.correlate(np.ones(n)).conj() / n
        return bool((2 * column_energies(centred[outliers]) <= column_energies(centred)).all())

    def from_nothing(self) -> Found:
        """Go on from the model that y alone suggests."""
        # That model takes the signal for noise, so no search under it could settle anything.
        start = self._empty.regression
        found = self._search(start.for_search().derive(is_provisional=True))
        self._weigh(found, start)
        self._count_empty(found)
        return self._converged()

    def _count_empty(self, found: Found) -> None:
        """Let the empty support compete, and win ties, if the shared rule chooses k."""
        if self._problem.k is None and _may_prune(found):
            self._seen.insert(0, self._empty)

    def after(self, found: Found) -> Found:
        """Go on from a least-squares answer until a search no longer lowers the cost."""
        self._plain[bool(found.standard.original.intercept)] = found
        n, size = len(self._choice.rows.y), len(found.support) + len(self._problem.keep)
        if self._problem.is_least_squares and (size + 2 >= n or n * size > _LARGEST_DESIGN):
            return self.least_squares(False)
        # False columns may have absorbed the outliers or the correlation, which y still shows.
        empty = self._empty.regression
        self._count_empty(found)
        self._weigh(found, None)
        if not empty.model.is_least_squares:
            self._weigh(found, empty)
            if not (found.answer.fit.exact or self._is_all_signal(found)):
                self._search_from(empty)
        return self._converged()

    def _search_without_far_rows(self) -> None:
        """Search without the rows of high leverage: an error in X hides its column otherwise."""
        problem, best = self._problem, self._best
        if best.model.correlation.order or problem.matrix.is_large:
            return
        if self._choice.distrusts_x and (is_far := far_rows(problem.matrix)).any():
            squares = self._empty.regression.for_search()
            weights = ~is_far * (1.0 if squares.weights is None else squares.weights)
            trimmed = squares.derive(weights=weights, intercept=best.model.intercept)
            self._weigh(self._search(trimmed), None)

    def _converged(self) -> Found:
        self._search_without_far_rows()
        for _ in range(_MOST_ROUNDS):
            start = self._best
            found = self._search_from(start)
            if self._best is start and len(start.outliers):
                self._search_among_outliers(start)
            if self._best is start or found.answer.estimate.status is Status.TIME_LIMIT:
                break
        return self._reported(found, self._best)

    def _is_all_signal(self, found: Found) -> bool:
        """Say whether a least-squares answer accounts for all that is strange about y.

        Columns that merely follow correlated noise seem settled too, but each explains little.
        """
        fit = found.answer.fit
        if fit.drop_costs is None or fit.drop_costs.min() < fit.rss:
            return False
        return self._best.model.is_least_squares and found.is_settled

    def _search_among_outliers(self, start: Regression) -> None:
        """Search again if a sparse column explains them, since all its rows pass for outliers.

        A column that also varies in the other rows would have shown its worth there.
        """
        standard = Standardized(clipped := start.with_outliers_clipped())
        problem, support = standard.problem, np.isin(standard.columns, start.support).nonzero()[0]
        if len(support) == problem.n_features or not problem.y_energy:
            return
        near = Neighbourhood(problem, fit_support(problem, support))
        column = self._problem.matrix.columns(standard.columns[[near.strengths.argmax()]]).real
        is_sparse = np.median(np.abs(column - np.median(column))) <= _NEGLIGIBLE * column.std()
        gain = len(problem.y) * near.strengths.max() ** 2
        if is_sparse and gain > luck(problem.n_features) * near.rss:
            self._weigh(self._search(clipped), start)

    @property
    def _best(self) -> Regression:
        best = self._seen[0]
        for each in self._seen:
            best = each if each.cost < best.cost - _PROGRESS else best
        return best.regression

    def _search_from(self, start: Regression) -> Found:
        if start not in self._searched:
            if start.model.is_least_squares:
                self._searched[start] = self.least_squares(start.model.intercept)
            else:
                self._searched[start] = self._search(start.for_search())
            self._weigh(self._searched[start], start)
        return self._searched[start]

    def _weigh(self, found: Found, start: Regression | None) -> None:
        self._seen.append(self._choice.fit(found.support, start, _may_prune(found)))

    def _sizes(self, best: Regression) -> list[SizeTried]:
        """Return the cheapest support of each size, of those that cost no less than `best`."""
        lowest, sizes = next(cost for cost, each in self._seen if each is best), {}
        for cost, each in sorted(self._seen, key=lambda each: each.cost):
            k = count_chosen(self._problem, each.support)
            if cost >= lowest and k not in sizes:
                sizes[k] = SizeTried(k, cost, each.support)
        return [sizes[k] for k in sorted(sizes)]

    def _reported(self, found: Found, best: Regression) -> Found:
        """Carry the last search's estimate over to the best regression's support and rows."""
        if best.model.is_least_squares:
            return self.least_squares(best.model.intercept)._replace(regression=best)
        searched, estimate = found.standard, found.answer.estimate
        standard = Standardized(
            best.for_report(), keep_twins=True, started=searched.problem.started
        )

        def carried(values: Array | None) -> Array | None:
            return None if values is None else searched.in_user_columns(values)[standard.columns]

        def places(support: Indices) -> Indices:
            return np.flatnonzero(np.isin(standard.columns, support))

        coef = None
        if estimate.coef is not None and np.array_equal(found.support, best.support):
            coef = carried(estimate.coef * searched.coef_units) / standard.coef_units
        support, sizes = places(best.support), self._sizes(best) if estimate.sizes else []
        estimate = replace(
            estimate,
            support=support,
            path=None,
            steps=None,
            scores=carried(scores_of(searched.problem, estimate)),
            coef=coef,
            powers=None,
            noise_std=None,
            fit=None,
            rivals=None,
            sources=None,
            sizes=[each._replace(support=places(each.support)) for each in sizes],
            # A proof holds only for the approximation that was searched.
            status=Status.CONVERGED if estimate.status is Status.OPTIMAL else estimate.status,
        )
        fit = fit_support(standard.problem, support, None if coef is None else coef[support])
        return Found(standard, Answer(estimate, fit), best)


def _may_prune(found: Found) -> bool:
    """Say whether the size was chosen by the shared rule, and not by the user or the solver."""
    return bool(found.answer.estimate.sizes) or not len(found.support)
