"""What a user should know about an answer, in sentences that fit the case."""

from collections.abc import Iterator

import numpy as np

from sparsekit.core.model.choice import ModelChoice, Undeclared
from sparsekit.core.model.criterion import is_noise, noise_level
from sparsekit.core.model.knee import ALMOST_NOTHING, knee_costs
from sparsekit.core.model.prior import DECISIVE, luck
from sparsekit.core.model.student import StudentT, has_heavy_tails
from sparsekit.core.model.symptoms import SUSPECT, symptoms_of
from sparsekit.core.problem import Problem, StandardProblem
from sparsekit.core.problem.outcomes import may_have_family, two_values
from sparsekit.core.solving.found import Found
from sparsekit.core.solving.solver import Solver
from sparsekit.core.solving.status import Status
from sparsekit.core.subsets.elimination import eliminate
from sparsekit.core.subsets.fit import Fit
from sparsekit.core.text import counted, printable

_NOTABLE_EXCESS = 1.5  # The residual over the declared noise level, from which it gets a note.
_CLEAR_KNEE = 10  # The factor by which its last column cuts what is left.
_MOST_TAKEN_APART = 200  # Columns. Backward elimination takes k³ steps, too many for a note.

LEARNED_INTERCEPT = (
    "An intercept was fitted, since the data call for one; intercept=False leaves it out."
)
LEFT_OUT = "which this solver's model leaves out. Declare {}, or use the default solver."


def on_fit(problem: StandardProblem, fit: Fit) -> Iterator[str]:
    """Yield the reasons for doubt that the fit itself shows."""
    n, size = problem.n_measurements, len(fit.support)
    is_free_vector = problem.amplitudes == "any" and not problem.is_joint
    if is_free_vector and 0 < n <= size < problem.n_features:
        yield (
            "The support uses up all of the measurements, so other columns would fit just as "
            "exactly. Lower k, or declare amplitudes."
        )
    knows_nothing = problem.k is None and not problem.noise_std and not problem.is_joint
    if knows_nothing and not size and problem.y_energy and 0 < n < luck(problem.n_features):
        yield (
            f"With only {counted(n, 'measurement')}, a signal can hardly be told from noise, so "
            "the empty answer says little. Declare k or the noise level."
        )
    if problem.noise_std and not is_noise(problem, size, fit.rss):
        excess = (noise_level(problem.replace(noise_std=None), fit) or 0) / problem.noise_std
        if excess > _NOTABLE_EXCESS:
            yield (
                f"The residual is {excess:.3g} times the declared noise level: either that is too "
                "low, or the support misses columns."
            )


def on_knee(problem: StandardProblem, fit: Fit) -> Iterator[str]:
    """Yield a pointer to the few columns that leave almost nothing, if many more were chosen."""
    is_plain = problem.k is None and problem.groups is None and problem.alphabet is None
    if not is_plain or fit.rss > ALMOST_NOTHING * problem.y_energy or fit.drop_costs is None:
        return
    size = len(fit.support)
    if (
        size > _MOST_TAKEN_APART
        or fit.drop_costs.min() > _CLEAR_KNEE * ALMOST_NOTHING * problem.y_energy
    ):
        return
    left = [step.rss / problem.y_energy for step in eliminate(problem, fit)]
    shares = np.array([1.0, *left[::-1]])
    k = int(knee_costs(shares).argmin())
    is_clear = k and shares[k] < min(_CLEAR_KNEE * ALMOST_NOTHING, shares[k - 1] / _CLEAR_KNEE)
    if is_clear and size >= k + 2:
        yield (
            f"{counted(k, 'column')} leave{'s' * (k == 1)} only {shares[k]:.0e} of y, and "
            f"{size - k} more explain that rest. If those are errors of the model, use k={k}."
        )


def on_family(declared: Problem, solved: Problem) -> Iterator[str]:
    """Yield which level is 1, and that the family was not the user's choice."""
    level = printable(solved.target_levels[1]) if solved.target_levels else "1"
    if declared.family is None:
        yield (
            f"y has two values, so it was taken as binomial: the fit gives the probability of "
            f"{level}. family='gaussian' gives least squares."
        )
    elif solved.family == "binomial" and solved.target_levels:
        yield f"The fit gives the probability of {level}."


def on_linear_outcome(declared: Problem, fit: Fit) -> Iterator[str]:
    """Yield a pointer to the family that y looks like."""
    if fit.exact or not may_have_family(declared):
        return
    y = declared.y
    if two_values(y):
        yield "y has two values, but was fitted by least squares. Try family='binomial'."
    elif y.min() >= 0 and not (y % 1).any() and y.min() < y.mean() / 2 and y.mean() > np.median(y):
        yield "y looks like counts, but was fitted by least squares. Try family='poisson'."


def on_model(solver: Solver, declared: Problem, found: Found) -> Iterator[str]:
    """Yield what was learned of the model or, from other solvers, what contradicts theirs."""
    undeclared = Undeclared.of(declared)
    if not solver.capabilities.learns_model:
        if any(undeclared) and not found.answer.fit.exact and len(found.answer.fit.residual):
            yield from _contradictions(declared, undeclared, found)
        return
    if found.regression is None:
        return
    intercept, likelihood, correlation = found.regression.model
    if intercept and undeclared.intercept:
        yield LEARNED_INTERCEPT
    done = []
    if correlation.order:
        done.append(f"is autocorrelated, so an AR({correlation.order}) filter whitened the rows")
    if isinstance(likelihood, StudentT):
        n_outliers = len(found.regression.outliers)
        done.append(
            "has outliers, heavy tails or uneven variance, so columns were chosen by a Student-t "
            "likelihood" + f" and {counted(n_outliers, 'row')} discounted" * bool(n_outliers)
        )
    if done and undeclared.noise:
        yield f"The noise {', and it '.join(done)}; noise_model='gaussian' gives least squares."


def _contradictions(declared: Problem, undeclared: Undeclared, found: Found) -> Iterator[str]:
    residual = found.standard.in_user_rows(found.answer.fit.residual)
    signs, choice = symptoms_of(residual), ModelChoice(declared, undeclared)
    if signs.offset > DECISIVE and choice.learns_intercept:
        yield "The residuals have an offset, " + LEFT_OUT.format("intercept=True")
    # Through sparse columns, an entry that is missed also leaves a few large residuals.
    can_tell = signs.tails > SUSPECT and not (declared.matrix.is_local and declared.matrix.is_large)
    if can_tell and choice.may_have_tails and has_heavy_tails(residual):
        yield "The residuals have outliers or heavy tails, " + LEFT_OUT.format(
            "noise_model='robust'"
        )
    if signs.correlation > DECISIVE and choice.may_correlate:
        yield "The residuals are autocorrelated, " + LEFT_OUT.format("noise_model='autocorrelated'")


def on_status(solver: Solver, declared: Problem, status: Status) -> Iterator[str]:
    """Yield a status that calls for doubt, with the remedies that this solver and problem have."""
    if status is Status.MISFIT:
        remedies = ["amplitudes='any'"] * (declared.amplitudes != "any")
        remedies += ["the default solver"] * (solver.name != "auto")
        advice = f" Try {', or '.join(remedies)}."
    elif status is Status.INTERRUPTED:
        advice = ""
    elif status in (Status.ITERATION_LIMIT, Status.TIME_LIMIT):
        options = solver.options()
        limits = ["seconds"] * (status is Status.TIME_LIMIT and "seconds" in options)
        limits += [name for name in options if name == "effort" or name.startswith("max_iter")]
        advice = f" Raise {', then '.join(f'`{name}`' for name in limits)}." if limits else ""
    elif status is Status.TARGET_MISSED:
        advice = " Raise k." if declared.k is not None else ""
    else:
        return
    yield f"{status.capitalize()}. {status.message}{advice}"
