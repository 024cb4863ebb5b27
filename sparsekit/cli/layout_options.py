"""The options that settle how a table is read, which `solve` and `diagnose` share."""

from typing import Annotated, Any

import typer


def _layout(text: str, *flags: str, **settings: Any) -> Any:
    return typer.Option(*flags, help=text, rich_help_panel="Text layout", **settings)


Delimiter = Annotated[str | None, _layout("One character, or tab or space.")]
Decimal = Annotated[str | None, _layout("The decimal mark: . or ,")]
Header = Annotated[
    int | None, _layout("The row with the names, counted from 1; 0 for none.", metavar="ROW")
]
Encoding = Annotated[
    str | None, _layout("Such as cp1251. UTF-8, UTF-16 and Windows-1252 are recognised.")
]
AllRows = Annotated[
    bool, _layout("Read rows that look like totals or remarks as data.", "--all-rows")
]
