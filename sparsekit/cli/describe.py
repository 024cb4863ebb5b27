"""`sparsekit describe`."""

import inspect
from typing import Annotated

import typer

from sparsekit.cli.console import stdout, table
from sparsekit.core.errors import InvalidOption, did_you_mean
from sparsekit.core.solving.solver import Solver
from sparsekit.registry import default_registry


def describe(name: Annotated[str, typer.Argument(help="A name from `sparsekit list`.")]) -> None:
    """Show the method, options and capabilities of a solver, or of anything else in `list`."""
    catalogs = default_registry().catalogs
    holders = [catalog for catalog in catalogs if name in catalog]
    if not holders:
        hint = did_you_mean(name, (known for catalog in catalogs for known in catalog))
        raise InvalidOption(f"There is no solver, generator or metric called {name!r}.{hint}")
    console = stdout()
    for catalog in holders:
        component = catalog[name]
        console.print(f"{name}: a {catalog.kind} from {catalog.owners[name]}", style="bold")
        console.print(f"\n{inspect.getdoc(component)}\n")
        if issubclass(component, Solver):
            console.print(f"Handles: {component.capabilities}.\n")
        rows = [
            (field.name, field.default_text, field.allowed, field.option.help)
            for field in component.options().values()
        ]
        if rows:
            console.print(table(["option", "default", "takes", "meaning"], rows, text_columns=4))
            console.print()
