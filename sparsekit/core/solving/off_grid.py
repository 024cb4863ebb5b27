"""Move an answer from the grid to where its sources are."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsekit.core.arrays import Array
from sparsekit.core.model.criterion import candidates_of, noise_level
from sparsekit.core.problem import Problem
from sparsekit.core.solving.selection import Answer, columns_of
from sparsekit.core.solving.standardize import Standardized
from sparsekit.core.sources.grid import manifold_of
from sparsekit.core.sources.locate import Sources, refine
from sparsekit.core.subsets.fit import Fit, fit_support

_NOTABLE = 1.5  # A fit on the grid that leaves this many times the noise gets a note.


def off_the_grid(standard: Standardized, answer: Answer) -> tuple[Standardized, Answer]:
    """Put each source's own atom in place of its grid column, if the atoms are known, and refit.

    The sources are the solver's if it located any, and otherwise its support, refined.
    """
    problem, estimate, fit = standard.problem, answer.estimate, answer.fit
    atoms, sources = standard.original.atoms, estimate.sources
    if atoms is None:
        return standard, answer if sources is None else _on_the_grid(standard, answer, sources)
    if not len(fit.support) or (manifold := manifold_of(problem)) is None:
        return standard, Answer(replace(estimate, sources=None), fit)
    if sources is None:
        sources = refine(problem, manifold, np.unique(candidates_of(problem, fit.support)))
        estimate = replace(estimate, notes=[*estimate.notes, *sources.notes], sizes=())
    if len(support := columns_of(problem, sources.points)):
        # A grid point may have lost a column that is zero there.
        own = sources.points.searchsorted(candidates_of(problem, support)) * atoms.width
        own += standard.columns[support] % atoms.width
        standard = standard.with_columns(support, atoms(sources.locations)[:, own])
    problem = standard.problem
    fit = fit_support(problem, support)
    sources, powers = sources.only(candidates_of(problem, fit.support)), None
    if problem.is_joint:
        powers = np.zeros(problem.n_features)
        powers[fit.support] = _variances(problem, fit, sources).mean(axis=0)
    if len(fit.support) * problem.n_bands >= problem.n_measurements and problem.amplitudes == "any":
        fit = _posterior_mean(problem, fit, sources)
    estimate = replace(estimate, support=fit.support, coef=None, fit=None, rivals=None)
    estimate = replace(estimate, sources=sources, powers=powers, noise_std=sources.noise_std)
    return standard, Answer(estimate, fit)


def reported_locations(problem: Problem, sources: Sources | None) -> dict[str, Any]:
    """Return the fields of a `Result` that say where the sources are."""
    if problem.coordinates is None or (sources is None and problem.atoms is None):
        return {}
    none = problem.coordinates[:0]
    places, errors = (none, none) if sources is None else (sources.locations, sources.errors)
    if problem.atoms.is_flat if problem.atoms else places.shape[1] == 1:
        places, errors = places[:, 0], errors[:, 0]
    return {"locations": places, "location_errors": errors}


def _on_the_grid(standard: Standardized, answer: Answer, sources: Sources) -> Answer:
    """With coordinates alone the fit stays on the grid, and its noise level is what it leaves."""
    problem, estimate, fit = standard.problem, answer.estimate, answer.fit
    notes, left = list(estimate.notes), noise_level(problem, fit)
    if left is not None and left > _NOTABLE * sources.noise_std and not problem.noise_std:
        notes.append(
            "The sources lie between grid points. A fit at their locations leaves a noise level "
            f"of {sources.noise_std * standard.y_unit:.3g}; Problem.from_atoms gives that fit."
        )
    sources = sources.only(candidates_of(problem, fit.support))
    noise_std = estimate.noise_std if left is None else left
    return Answer(replace(estimate, sources=sources, noise_std=noise_std, notes=notes), fit)


def _variances(problem: Problem, fit: Fit, sources: Sources) -> Array:
    """Return the variance of each coefficient in each band. A group's columns share theirs."""
    own = sources.points.searchsorted(candidates_of(problem, fit.support))
    bands = np.split(np.abs(fit.columns) ** 2, problem.n_bands)
    energies = np.array([np.bincount(own, each.sum(axis=0)) for each in bands])
    return np.asarray(sources.powers / np.where(energies > 0, energies, np.inf))[:, own]


def _posterior_mean(problem: Problem, fit: Fit, sources: Sources) -> Fit:
    """With no rows to spare least squares is arbitrary, and the sources' powers know better."""
    A, Y = (np.stack(np.split(each, problem.n_bands)) for each in (fit.columns, problem.snapshots))
    gains = _variances(problem, fit, sources)[..., None] * A.conj().mT
    covariances = A @ gains + sources.noise[:, None, None] * np.eye(A.shape[1])
    coef = gains @ np.linalg.pinv(covariances, hermitian=True) @ Y
    return fit._replace(coef=coef.swapaxes(0, 1).reshape(fit.coef.shape))
