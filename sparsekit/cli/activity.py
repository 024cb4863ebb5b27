"""Show that a long step is still running."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from sparsekit.cli.console import note, stderr
from sparsekit.core.text import printable

LOG_SECONDS = 10.0
"""How often a line is written when stderr is not a terminal."""


@contextmanager
def activity(doing: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal, or a line now and then in a log. Yield a way to advance it."""
    counter = [] if total is None else [MofNCompleteColumn()]
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        *counter,
        TimeElapsedColumn(),
        console=stderr,
        transient=True,
        disable=not stderr.is_terminal,
    )
    task = progress.add_task(printable(doing), total=total)
    finished = threading.Event()

    def log() -> None:
        state = progress.tasks[0]
        while not stderr.is_terminal and not finished.wait(LOG_SECONDS):
            share = "" if total is None else f", {state.completed:,.0f} of {total:,} done"
            note(f"{doing}: {state.elapsed:.0f} s so far{share}.")

    logger = threading.Thread(target=log, daemon=True)
    logger.start()
    try:
        with progress:
            yield lambda count: progress.advance(task, count)
    finally:
        finished.set()
        logger.join()
