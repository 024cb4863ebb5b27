"""`sparsekit list`."""

from sparsekit.cli.console import stdout, table
from sparsekit.registry import DISTRIBUTION, default_registry


def listing() -> None:
    """List the installed solvers, designs, signals, noises and metrics."""
    console = stdout()
    for catalog in filter(None, default_registry().catalogs):
        rows = []
        for name, component in catalog.items():
            owner = catalog.owners[name]
            origin = "" if owner == DISTRIBUTION else f" (from {owner})"
            rows.append((name, component.summary() + origin))
        console.print(table([catalog.kind, "what it is"], rows, text_columns=2))
        console.print()
