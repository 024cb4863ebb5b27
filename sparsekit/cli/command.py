"""What every command checks before it starts."""

from typing import Any

from typer.core import TyperCommand

from sparsekit.core.errors import InvalidOption

_OUTPUTS = ("out", "plot")
"""The options that name a file to write."""


class Command(TyperCommand):
    """A command that ignores none of its options and writes over none of its inputs."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one: only the last would count."""
        given: list[Any] = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not (option.multiple or option.is_flag):
                raise InvalidOption(f"{option.opts[0]} is given more than once. Give it once.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        """Refuse an output that any other argument names, with --force too."""
        for output in filter(ctx.params.get, _OUTPUTS):
            from sparsekit.io.output import check_not_named_in

            others = [value for name, value in ctx.params.items() if name != output]
            lists = [each if isinstance(each, list | tuple) else [each] for each in others]
            check_not_named_in(ctx.params[output], [str(each) for part in lists for each in part])
        return super().invoke(ctx)
