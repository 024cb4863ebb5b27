"""The errors and warnings that sparsekit raises on purpose."""

from collections.abc import Iterable
from difflib import get_close_matches


class SparsekitError(Exception):
    """The base of every error whose message is meant for the user."""


class InvalidProblem(SparsekitError, ValueError):
    """The data, or what was declared about it, cannot be used."""


class IncompatibleSolver(InvalidProblem):
    """The problem is sound, but this solver does not handle its kind."""


class InvalidOption(SparsekitError, ValueError):
    """A name, option or setting is unknown or out of range."""


class SolverError(SparsekitError):
    """A solver failed, or returned something that is not an answer."""


class PluginWarning(UserWarning):
    """A plugin, or a part of one, was left out."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest choice, or "" when none is near."""
    by_lower_case = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
