"""Options that several commands share, and ways to pass them on."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import fields
from functools import partial, wraps
from typing import Annotated, Any, TypeVar

import typer

from sparsekit.cli.console import Format
from sparsekit.io.formats.dialect import Dialect

T = TypeVar("T")

Transpose = Annotated[bool, typer.Option("--transpose", help="FILE has one row per feature.")]
Force = Annotated[bool, typer.Option("--force", help="Replace output files that exist.")]
OutputFormat = Annotated[Format, typer.Option(help="What to print.")]


def in_panel(title: str, text: str, *flags: str, **settings: Any) -> Any:
    """Return an option that `--help` shows under a title."""
    return typer.Option(*flags, help=text, rich_help_panel=title, **settings)


def from_options(kind: type[T], options: Mapping[str, Any]) -> T:
    """Return a dataclass whose fields are the options of the same names that were given."""
    names = (field.name for field in fields(kind))  # type: ignore[arg-type]
    return kind(**{name: options[name] for name in names if options.get(name) is not None})


_layout = partial(in_panel, "Text layout")


def _dialect(
    *,
    delimiter: Annotated[str | None, _layout("One character, or tab or space.")] = None,
    decimal: Annotated[str | None, _layout("The decimal mark: . or ,")] = None,
    header: Annotated[
        int | None, _layout("The row with the names, counted from 1; 0 for none.", metavar="ROW")
    ] = None,
    encoding: Annotated[
        str | None, _layout("Such as cp1251. UTF-8, UTF-16 and Windows-1252 are recognised.")
    ] = None,
    all_rows: Annotated[
        bool, _layout("Read rows that look like totals or remarks as data.", "--all-rows")
    ] = False,
) -> Dialect:
    return from_options(Dialect, locals())


def with_dialect(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options of `_dialect` in place of its parameter `dialect`."""
    layout = inspect.signature(_dialect).parameters
    parameters = {**inspect.signature(command).parameters, **layout}
    del parameters["dialect"]

    @wraps(command)
    def run(**options: Any) -> None:
        dialect = _dialect(**{name: options.pop(name) for name in layout})
        command(**options, dialect=dialect)

    run.__signature__ = inspect.Signature([*parameters.values()])  # type: ignore[attr-defined]
    run.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return run
