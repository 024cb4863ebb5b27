"""Say what was done to an input, and report all that is wrong with it at once."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from sparsekit.core.errors import InvalidProblem
from sparsekit.core.text import printable

_MOST_SHOWN = 30


def note(message: str) -> None:
    """Tell the user what was done to their data. It shows on stderr unless logging is set up."""
    logging.getLogger("sparsekit").warning("%s", printable(message))


class _Several(InvalidProblem):
    messages: list[str]


class Faults:
    """Messages that wait until the whole input has been looked at."""

    def __init__(self, advice: str = "") -> None:
        self.advice = advice
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        """Keep a message for later, followed by the advice."""
        self.messages.append(message + self.advice)

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Keep the messages of a step that fails, and go on after it."""
        try:
            yield
        except InvalidProblem as error:
            self.messages += error.messages if isinstance(error, _Several) else [str(error)]

    def raise_any(self) -> None:
        """Raise one error that holds them all."""
        messages = list(dict.fromkeys(self.messages))
        if len(messages) == 1:
            raise InvalidProblem(messages[0])
        if messages:
            lines = [f"- {message}" for message in messages[:_MOST_SHOWN]]
            more = [f"- and {len(messages) - len(lines):,} more."] * (len(messages) > len(lines))
            error = _Several("\n".join([f"There are {len(messages):,} problems.", *lines, *more]))
            error.messages = messages
            raise error
