"""Choose the support from the maximum-likelihood powers."""

from itertools import islice

import numpy as np

import sparsekit as sk
from sparsekit import toolkit as tk
from sparsekit_builtin.solvers.joint.covariance.estimate import Choice
from sparsekit_builtin.solvers.joint.covariance.fitting import refitted
from sparsekit_builtin.solvers.joint.covariance.likelihood import Likelihood
from sparsekit_builtin.solvers.joint.covariance.pruning import Significance
from sparsekit_builtin.solvers.joint.covariance.swaps import CLEAR_GAIN, settled, swapped
from sparsekit_builtin.solvers.joint.music import MUSIC
from sparsekit_builtin.solvers.joint.shared import per_column
from sparsekit_builtin.solvers.joint.somp import SOMP


def choose(problem: sk.Problem, best: Likelihood, swaps: bool, false_alarm: float) -> Choice:
    """Take the k strongest sources or peaks; with k unknown, all the significant ones."""
    if problem.k is None:
        best = Significance(best, false_alarm, problem.n_candidates).pruned(best)
    sources = strongest(problem, best.powers)[: problem.k]
    if len(sources) == len(best.active):
        return Choice(best.active, best.powers, best.noise)
    if not swaps or problem.coordinates is not None:  # A swap could take a peak's neighbour.
        return on_sources(best, np.sort(sources))
    fit = swapped(best, np.sort(sources), _user_units(problem))
    return Choice(fit.active, fit.powers, fit.noise)


def _user_units(problem: sk.Problem) -> tk.Array | None:
    """Return the power of each source with coefficients of one size, if normalising changed it."""
    if not problem.normalize or problem.alphabet is not None:
        return None
    units = (problem.column_norms / problem.column_norms.max()) ** 2
    if problem.groups is not None:
        units = np.bincount(problem.groups, units) / np.bincount(problem.groups)
    return units if units.min() > tk.EXACT else None


def strongest(problem: sk.Problem, powers: tk.Array) -> tk.Indices:
    """Rank the sources that have power, or on a grid its peaks."""
    sizes = 1 if problem.groups is None else np.bincount(problem.groups)
    return tk.ranking(problem, per_column(problem, np.sqrt(powers / sizes)))


def on_sources(point: Likelihood, sources: tk.Indices) -> Choice:
    """Fit the powers of `sources` alone. One that the fit would silence keeps a trace."""
    fit = refitted(point, sources)
    powers = fit.powers.copy()
    powers[sources] = np.maximum(powers[sources], 1e-3 * fit.noise.min())
    return Choice(sources, powers, fit.noise)


def unbeaten(
    problem: sk.Problem,
    point: Likelihood,
    chosen: Choice,
    others: list[tk.Indices],
    false_alarm: float,
) -> Choice:
    """Return `chosen`, unless one of the other supports leads to a clearly likelier one."""
    tests = Significance(point, false_alarm, problem.n_candidates)

    def criterion(fit: Likelihood) -> float:
        return fit.cost if problem.k else tests.criterion(fit)

    best = None
    for sources in others:
        if np.array_equal(sources, chosen.sources):
            continue
        best = best or refitted(point.at(np.append(chosen.powers, chosen.noise)), chosen.sources)
        powers = np.bincount(sources, minlength=len(chosen.powers)) / max(len(sources), 1)
        rival = refitted(
            point.at(np.append(np.where(powers * best.powers, best.powers, powers), best.noise)),
            sources,
        )
        rival = rival if problem.k else tests.pruned(rival)
        if criterion(rival) < criterion(best) - CLEAR_GAIN / point.model.n_samples:
            best = rival if problem.coordinates is not None else settled(rival)
            kept = sources if len(best.active) < (problem.k or 0) else best.active
            if len(strongest(problem, best.powers)) == len(best.active):
                chosen = on_sources(best, kept)
    return chosen


def greedy_fits(problem: sk.StandardProblem) -> list[tk.Fit]:
    """Return the answer of `somp` and, with k given, what is left of a longer pursuit."""
    free, rng = problem.replace(amplitudes="any"), np.random.default_rng(0)
    fits = [tk.find_answer(SOMP(), free, rng).fit]
    if problem.k and (more := min(problem.k * 5 // 4 + 1, tk.largest_k(problem))) > problem.k:
        steps = tk.eliminate(free, tk.find_answer(SOMP(), free.replace(k=more), rng).fit)
        left = (step.support for step in steps if tk.count_chosen(free, step.support) == problem.k)
        fits += [sk.fit_support(free, support) for support in islice(left, 1)]
    return fits


def subspace_support(problem: sk.Problem) -> tk.Indices:
    """Return the sources that `music` chooses."""
    scores, ranks = MUSIC().spectrum(problem)
    return np.sort(tk.ranking(problem, scores)[: problem.k or max(ranks)])
