"""Show that a long step is still running, and let Ctrl-C end it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from sparsekit.cli.console import note, stderr
from sparsekit.cli.interrupt import interruptible
from sparsekit.core.solving import status_line
from sparsekit.core.solving.watch import Watch
from sparsekit.core.text import printable

LOG_SECONDS = 10.0
"""How often a line is written when stderr is not a terminal."""


@contextmanager
def activity(doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal, or a line now and then in a log. Yield a way to advance it."""
    with status_line.taken_over() as watches:
        yield from _activity(doing, total, _FitSoFar(watches))


class _FitSoFar:
    """A live view of the solve that is under way, if there is one."""

    def __init__(self, watches: list[Watch]) -> None:
        self._watches = watches

    def __str__(self) -> str:
        return "".join(each.fit_so_far for each in self._watches)

    def is_kept(self) -> bool:
        """Whether the solve has caught Ctrl-C, and is finishing with that fit."""
        return any(each.is_salvaging for each in self._watches)


def _activity(doing: str, total: int | None, fit: _FitSoFar) -> Iterator[Callable[[int], None]]:
    counter = [] if total is None else [MofNCompleteColumn()]
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        *counter,
        TimeElapsedColumn(),
        TextColumn("{task.fields[fit]}", markup=False),
        console=stderr,
        transient=True,
    )
    task = progress.add_task(printable(doing), total=total, fit=fit)
    finished = threading.Event()

    def log() -> None:
        state = progress.tasks[0]
        while not stderr.is_terminal and not finished.wait(LOG_SECONDS):
            share = "" if total is None else f", {state.completed:,.0f} of {total:,} done"
            note(f"{doing}: {state.elapsed:.0f} s so far{share}{f'; {fit}' if str(fit) else ''}.")

    logger = threading.Thread(target=log, daemon=True)
    logger.start()
    try:
        with (
            progress if stderr.is_terminal else nullcontext(),
            interruptible(progress.live.stop, fit.is_kept),
        ):
            yield lambda count: progress.advance(task, count)
    finally:
        finished.set()
        logger.join()
