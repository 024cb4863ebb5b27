"""Prove that a support is the best of its size, or find the one that is."""

import math

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.search import factors
from sparsekit_builtin.solvers.search.findings import Findings
from sparsekit_builtin.solvers.search.grouped import GroupSwapping
from sparsekit_builtin.solvers.search.swapping import LARGEST_POOL, Swapping

_LARGEST_STACK = 2**24  # Entries.
_WELL_POSED = 1e9  # The largest trace of an inverse that gives trustworthy bounds.
_SLACK = 1e-12  # Of ‖y‖²: the search's sums of squares are no more accurate than this.


def _enumeration_work(problem: sk.Problem, k: int) -> float:
    """Return about how much work it is to weigh every support of k candidates."""
    d = problem.n_candidates
    if problem.groups is not None:
        return (3e5 + problem.X.size) * min(math.comb(d, k - 1), 10**18)
    sizes = range(1, k + 1) if problem.sign else [k]
    leaves = sum(min(math.comb(d + 1, size), 10**18) for size in sizes)
    return leaves * (2 + 20 * k / d)


def prove(findings: Findings, search: Swapping | GroupSwapping, share: float) -> None:
    """Run branch and bound with a share of the remaining budget, if it might finish."""
    problem, best = findings.problem, findings.best
    labels = best.support if problem.groups is None else problem.groups[best.support]
    k = problem.k or len(np.unique(labels))
    allowance = share * findings.allowance
    if not k or best.exact or problem.alphabet is not None or allowance <= 0:
        return
    if not findings.is_tall and _enumeration_work(problem, k) > allowance:
        return
    if isinstance(search, GroupSwapping):
        fit, complete = search.prove(k, allowance)
    elif k == 1:  # Every swap has been weighed already.
        fit, complete = best, True
    else:
        fit, complete = _prove_columns(findings, search, k, allowance)
    # With k unknown, a proof at one size is only strong support for the answer.
    findings.report("branch and bound", findings.without_faint(fit), votes=2 if complete else 0)
    if complete and problem.k is not None:
        findings.verdict = sk.Status.OPTIMAL


def _prove_columns(
    findings: Findings, search: Swapping, k: int, allowance: float
) -> tuple[tk.Fit, bool]:
    from sparsekit_builtin._kernels.branch import Stack, branch_and_bound

    problem, best, d = findings.problem, findings.best, findings.problem.n_features
    if d > LARGEST_POOL or (k - 1) * d * d > _LARGEST_STACK:
        return best, False
    gram = search.widen()
    inverse = factors.inverse(gram[:d, :d], ridge=0) if findings.is_tall else None
    if inverse is not None and inverse.trace().real > _WELL_POSED:
        inverse = None
    if inverse is None and _enumeration_work(problem, k) > allowance:
        return best, False
    found, to_beat = np.zeros(k, np.intp), best.rss - _SLACK * gram[d, d].real
    stack = Stack.root(gram, inverse, k)
    size, left = branch_and_bound(stack, problem.sign > 0, to_beat, found, float(allowance))
    findings.spent += allowance - left
    return (search.polish(found[:size]) if size else best), left >= 0
