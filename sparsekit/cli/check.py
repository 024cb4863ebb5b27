"""`sparsekit check`."""

from typing import Annotated

import typer

from sparsekit.cli.console import note, stdout, table


def check(name: Annotated[str, typer.Argument(help="A solver, with options if wanted.")]) -> None:
    """Run the conformance suite that a solver's declared capabilities select."""
    from sparsekit.testing import run_checks

    outcomes = list(run_checks(name))
    rows = [(each.name, "FAILED" if each.fault else "ok", each.fault or "") for each in outcomes]
    stdout().print(table(["check", "result", ""], rows, text_columns=3))
    failed = sum(each.fault is not None for each in outcomes)
    note(f"{name}: {len(outcomes) - failed} of {len(outcomes)} checks passed.")
    if failed:
        raise typer.Exit(1)
