"""What every command checks before it starts."""

from typing import Any

from typer.core import TyperCommand

_OUTPUTS = ("out", "plot")
"""The options that name a file to write."""


class Command(TyperCommand):
    """A command that writes over none of its inputs."""

    def invoke(self, ctx: Any) -> Any:
        """Refuse an output that any other argument names, with --force too."""
        for output in filter(ctx.params.get, _OUTPUTS):
            from sparsekit.io.output import check_not_named_in

            others = [value for name, value in ctx.params.items() if name not in _OUTPUTS]
            lists = [each if isinstance(each, list | tuple) else [each] for each in others]
            check_not_named_in(ctx.params[output], [str(each) for part in lists for each in part])
        return super().invoke(ctx)
