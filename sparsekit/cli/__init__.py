"""The `sparsekit` command. Each command has its own module, which imports heavy things late."""

import io
import logging
import sys
import warnings
from collections.abc import Iterable
from importlib import import_module
from typing import Annotated

import typer

import sparsekit as sk
from sparsekit.cli.command import Command
from sparsekit.cli.console import note
from sparsekit.core.startup import spare_the_collector

COMMANDS = (
    *("compare", "solve", "predict", "locate", "diagnose", "threshold", "leaderboard", "report"),
    *("reproduce", "generate", "list", "describe", "check"),
)


def make_app(commands: Iterable[str] = COMMANDS) -> typer.Typer:
    """Return the application with these commands. Each is a function in a module of its name."""
    app = typer.Typer(
        help="Find which entries of θ are not zero in y = Xθ + noise.",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for command in commands:
        name = "listing" if command == "list" else command
        app.command(command, cls=Command)(getattr(import_module(f"{__name__}.{name}"), name))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"sparsekit {sk.__version__}")
        raise typer.Exit


def _options(
    debug: Annotated[bool, typer.Option("--debug", help="Show the traceback of an error.")] = False,
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Declare the options that `main` handles for every command."""


class _NoteHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(record.getMessage())


def main(arguments: list[str] | None = None) -> None:
    """Run a command. Exit with 0 on success, 2 on bad usage or input, and 1 on a failure."""
    if arguments is None:
        spare_the_collector()
        arguments = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # Pipes and files get UTF-8 whatever the locale.
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    logger, handler = logging.getLogger("sparsekit"), _NoteHandler()
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: note(f"Warning: {message}")
            words = [word for word in arguments if word != "--debug"]
            # Setting up the commands that are not run would only slow the start.
            app = make_app(words[:1] if words and words[0] in COMMANDS else COMMANDS)
            app(words, prog_name="sparsekit")
    except Exception as error:
        if "--debug" in arguments:
            raise
        if isinstance(error, sk.SparsekitError | OSError):
            note(f"Error: {error}")
        else:
            note(f"Error: {type(error).__name__}: {error} (--debug shows the traceback)")
        sys.exit(2 if isinstance(error, sk.InvalidProblem | sk.InvalidOption) else 1)
    finally:
        logger.removeHandler(handler)
