"""Keep the fit so far of the solve that the user is waiting for: to show, and for Ctrl-C."""

import math
from contextvars import ContextVar
from time import perf_counter
from types import TracebackType
from typing import TYPE_CHECKING, NamedTuple, Self

from sparsekit.core.arrays import Array, Indices, energy
from sparsekit.core.problem import Problem
from sparsekit.core.solving import status_line
from sparsekit.core.text import counted

if TYPE_CHECKING:
    from sparsekit.core.solving.standardize import Standardized

_LEAST_SALVAGED = 0.5  # Seconds. Earlier, Ctrl-C raises, so that it ends a loop of quick solves.

_current: ContextVar["Watch | None"] = ContextVar("watch", default=None)


class Draft(NamedTuple):
    """A support of the standard form, with its coefficients if those are known."""

    support: Indices
    coef: Array | None


class Watch:
    """A context that collects `report`s, unless it is inside another or has no `doing` to show.

    Attributes:
        standard: The form that is being searched. Reports are about its columns.
        best, latest: The draft that won a comparison, and the last one that has not been compared.
        shown: The size and RSS of the last report, unless it left more than `best_rss`.
        is_salvaging: Whether Ctrl-C has been caught, to finish with the drafts.
    """

    def __init__(self, doing: str | None = None) -> None:
        self.doing, self.started = doing, perf_counter()
        self.standard: Standardized | None = None
        self.is_listening = self.is_salvaging = False
        self.best: Draft | None = None
        self.latest: Draft | None = None
        self.shown: tuple[int, float | None] | None = None
        self.best_rss = math.inf

    def __enter__(self) -> Self:
        self.doing = self.doing if _current.get() is None else None
        self._token = _current.set(self)
        if self.doing:
            status_line.show(self)
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        _current.reset(self._token)
        if self.doing:
            status_line.hide(self)

    def salvage(self) -> list[Draft]:
        """Return the drafts to finish with after Ctrl-C. With none, it should be raised."""
        drafts = [each for each in (self.best, self.latest) if each and len(each.support)]
        self.is_listening = False
        self.is_salvaging = bool(drafts) and perf_counter() - self.started > _LEAST_SALVAGED
        return drafts * self.is_salvaging

    @property
    def fit_so_far(self) -> str:
        """`shown`, in words."""
        if self.shown is None or self.standard is None:
            return ""
        (size, rss), total = self.shown, self.standard.problem.y_energy
        words = f"{counted(size, 'column')} so far"
        if rss is None or not total:
            return words
        return f"{words}, explaining {max(1 - rss / total, 0):.1%}"

    def __str__(self) -> str:
        facts = f"{self.doing}: {perf_counter() - self.started:.0f} s"
        return f"{facts}, {self.fit_so_far}. Ctrl-C keeps this." if self.shown else facts


def searching(standard: "Standardized") -> None:
    """Say which form is about to be searched. Only the first is followed: later ones refine it."""
    if (watch := _current.get()) is not None:
        watch.is_listening = watch.standard is None and bool(watch.doing)
        watch.standard = watch.standard or standard


def report(
    problem: Problem,
    support: Indices,
    coef: Array | None = None,
    rss: float | None = None,
    *,
    is_best: bool = False,
) -> None:
    """Tell a waiting user the sorted support so far, which Ctrl-C would then return.

    `coef` has a row for each of `support`. Without `rss` it is used to show how much is explained.
    """
    watch = _current.get()
    if watch is None or not watch.is_listening or watch.standard is None:
        return
    if problem.n_features != len(watch.standard.columns):
        return
    if is_best:
        watch.best, watch.best_rss = Draft(support, coef), math.inf if rss is None else rss
    else:
        watch.latest = Draft(support, coef)
    if rss is None and perf_counter() - watch.started < _LEAST_SALVAGED:
        return
    if rss is None and coef is not None:
        rss = energy(problem.y - problem.matrix.combine(support, coef))
    if rss is None or rss <= watch.best_rss:
        watch.shown = len(support), rss
